import type { Kind, ObjectOf } from "../schema/kind.ts";
import { type Duration, milliseconds } from "../wire/duration.ts";
import { SetpointError } from "../wire/errors.ts";
import { isDnsLabel, isLabelKey } from "../wire/names.ts";
import type { Stored, StoredMeta } from "../wire/object.ts";
import { type Requirement, requirementsOf, type Selector } from "../wire/selector.ts";
import type { Context, Waiting } from "./context.ts";
import type { Logger } from "./log.ts";
import type { Measure } from "./seeing/metric.ts";

/** Access beyond what `owns`, `reads` and `writes` imply, used through `ctx.client` or granted onwards. */
export interface Permission {
  readonly kind: Pick<Kind, "group" | "plural" | "namespaced">;
  readonly subresource?: string;
  readonly verbs: readonly string[];
  /** Limits the permission to objects with these names. */
  readonly names?: readonly string[];
}

/** What a trigger can do. */
export interface TriggerContext {
  /** Queues one object. An object that does not exist is ignored. */
  readonly wake: (object: { readonly name: string; readonly namespace?: string }) => void;
  readonly wakeAll: () => void;
  /** Aborts when the operator stops. */
  readonly signal: AbortSignal;
  readonly log: Logger;
  /** Like `ctx.metric`, for series that belong to no object. */
  readonly metric: Measure;
}

/** A source of changes outside Kubernetes. It starts with the operator, and again after a throw. */
export type Trigger = (context: TriggerContext) => void | Promise<void>;

type Step<T, C> = (object: T, ctx: C) => Promise<Waiting | void> | Waiting | void;

/** The declaration of a controller, from which its types, watches and RBAC follow. */
export interface ControllerOptions<
  Primary extends Kind,
  Owns extends Kind,
  Reads extends Kind,
  Writes extends Kind,
  Deletes extends Kind,
> {
  /** Part of the finalizer's and the field manager's names, so it must not change. The kind in lower case by default. */
  readonly name?: string;
  /** Kinds of children. */
  readonly owns?: readonly Owns[];
  /** Kinds for `ctx.get` and `ctx.list`. With `only(kind, ...paths)`, just some of their fields are cached. */
  readonly reads?: readonly Reads[];
  /** Kinds of other people's objects that `ctx.patch` changes. */
  readonly writes?: readonly Writes[];
  /** Kinds of other people's objects that `ctx.delete` removes. */
  readonly deletes?: readonly Deletes[];
  readonly permissions?: readonly Permission[];
  /** Allows `ctx.as`, for any ServiceAccount or for those named. */
  readonly impersonates?: true | readonly string[];
  /** Namespaces that a namespaced object's reconcile may reach besides its own. */
  readonly otherNamespaces?: "all" | readonly string[];
  /** Reconcile only the objects with these labels. */
  readonly selector?: Selector;
  /** Reconcile only the objects whose metadata passes. One that ceases to pass is finalized at once. */
  readonly when?: (metadata: StoredMeta) => boolean;
  /**
   * "standard" adds `observedGeneration` and the kstatus conditions, and is the default for kinds made by
   * `resource()`. "fields" writes only what the reconcile sets. "none" is the default for other kinds.
   */
  readonly status?: "standard" | "fields" | "none";
  /** Reconciles at once; 16 by default. */
  readonly concurrency?: number;
  /** The deadline of each reconcile; two minutes by default. */
  readonly timeout?: Duration;
  readonly triggers?: readonly Trigger[];
  /** The finalizer's name, in place of the generated one, such as that of an operator which this one replaces. */
  readonly finalizer?: string;
  /** Runs before the operator starts. A throw, as for a program that is missing, ends the start. */
  readonly check?: () => unknown;
  /** Brings the world in line with the object. */
  readonly reconcile: NoInfer<Step<ObjectOf<Primary>, Context<Primary, Owns, Reads, Writes, Deletes>>>;
  /** Cleans up before the object goes. A finalizer holds the object until this neither throws nor waits. */
  readonly finalize?: NoInfer<Step<ObjectOf<Primary>, Context<Primary, Owns, Reads, Writes, Deletes>>>;
}

/** A controller's declaration, checked, with defaults filled in. */
export interface Controller {
  readonly name: string;
  readonly kind: Kind;
  readonly owns: readonly Kind[];
  readonly reads: readonly Kind[];
  readonly writes: readonly Kind[];
  readonly deletes: readonly Kind[];
  readonly permissions: readonly Permission[];
  readonly impersonates: boolean | readonly string[];
  readonly otherNamespaces: "all" | readonly string[];
  readonly selector: readonly Requirement[];
  readonly when?: (metadata: StoredMeta) => boolean;
  readonly status: "standard" | "fields" | "none";
  readonly concurrency: number;
  readonly timeout: number;
  readonly triggers: readonly Trigger[];
  readonly finalizer?: string;
  readonly check?: () => unknown;
  readonly reconcile: Step<Stored, Context>;
  readonly finalize?: Step<Stored, Context>;
}

/** Declares what keeps the objects of one kind in the state that they ask for. */
export function controller<
  Primary extends Kind,
  Owns extends Kind = never,
  Reads extends Kind = never,
  Writes extends Kind = never,
  Deletes extends Kind = never,
>(kind: Primary, options: ControllerOptions<Primary, Owns, Reads, Writes, Deletes>): Controller {
  if (!isKind(kind)) {
    throw new SetpointError('controller() needs a kind first: one from resource() or "setpoint/kinds".');
  }
  const declared: Controller = {
    name: options.name ?? kind.kind.toLowerCase(),
    kind,
    owns: options.owns ?? [],
    reads: options.reads ?? [],
    writes: options.writes ?? [],
    deletes: options.deletes ?? [],
    permissions: options.permissions ?? [],
    impersonates: options.impersonates ?? false,
    otherNamespaces: options.otherNamespaces ?? [],
    selector: requirementsOf(options.selector),
    when: options.when,
    status: options.status ?? (kind.definition && kind.definition.hasStatus !== false ? "standard" : "none"),
    concurrency: options.concurrency ?? 16,
    timeout: milliseconds(options.timeout ?? "2m"),
    triggers: options.triggers ?? [],
    finalizer: options.finalizer,
    check: options.check,
    reconcile: options.reconcile as unknown as Controller["reconcile"],
    finalize: options.finalize as unknown as Controller["finalize"],
  };
  const problem = problemOf(declared, Object.keys(options));
  if (problem) throw new SetpointError(`The controller of ${kind.kind} is invalid: ${problem}.`);
  return Object.freeze(declared);
}

function isKind(value: Partial<Kind> | undefined): boolean {
  return typeof value?.plural === "string" && typeof value.kind === "string";
}

// Operators are run without a type check, so mistakes that the compiler would catch are caught here too.
function problemOf(declared: Controller, given: readonly string[]): string | undefined {
  const { name, concurrency, timeout, otherNamespaces, impersonates, status } = declared;
  const unknown = given.find((option) => !(option in declared));
  if (unknown) return `it has no option "${unknown}"`;
  if (typeof declared.reconcile !== "function") return "it needs a reconcile function";
  for (const option of ["when", "check"] as const) {
    if (declared[option] !== undefined && typeof declared[option] !== "function")
      return `"${option}" must be a function`;
  }
  if (!isDnsLabel(name)) return `its name "${name}" must be at most 63 lower-case letters, digits and dashes`;
  if (status !== "none" && declared.kind.definition?.hasStatus === false)
    return "it reports a status, but its kind is declared with status: false";
  for (const list of ["owns", "reads", "writes", "deletes"] as const) {
    if (!Array.isArray(declared[list]) || !declared[list].every(isKind)) return `"${list}" must list kinds`;
  }
  const projected = [declared.kind, ...declared.owns, ...declared.writes, ...declared.deletes].find(
    ({ fields }) => fields,
  );
  if (projected)
    return `only(${projected.kind}) belongs in "reads"; everywhere else the whole object is needed`;
  const twice = declared.reads.find((one) =>
    declared.reads.some(
      (other) =>
        other !== one && one.fields && other.apiVersion === one.apiVersion && other.kind === one.kind,
    ),
  );
  if (twice) return `"reads" has ${twice.kind} twice; name it once, with all the fields that are read`;
  if (!Number.isInteger(concurrency) || concurrency < 1) return "concurrency must be a whole number from 1";
  if (declared.finalizer !== undefined && !isLabelKey(declared.finalizer))
    return `its finalizer "${declared.finalizer}" must be a name such as example.com/cleanup`;
  if (timeout <= 0) return "timeout must be more than zero";
  if (!["standard", "fields", "none"].includes(status))
    return 'status must be "standard", "fields" or "none"';
  if (otherNamespaces !== "all" && !(Array.isArray(otherNamespaces) && otherNamespaces.every(isDnsLabel))) {
    return 'otherNamespaces must be "all" or a list of namespaces';
  }
  // RBAC reads an empty list of names as every name.
  if (Array.isArray(impersonates) && impersonates.length === 0) return "impersonates names no ServiceAccount";
  for (const { kind, verbs, subresource, names } of declared.permissions) {
    if (typeof kind?.plural !== "string" || !verbs?.length) return "each permission needs a kind and verbs";
    if (names?.length === 0) return `the permission on ${kind.plural} has an empty list of names`;
    if ([kind.group, kind.plural, subresource, ...verbs].includes("*")) {
      return "a permission holds a wildcard; name each kind and verb";
    }
  }
  return undefined;
}

/** Whether the controller can have children that an owner reference cannot reach. */
function hasDistantChildren({ kind, owns, otherNamespaces }: Controller): boolean {
  return kind.namespaced && owns.some((child) => !child.namespaced || otherNamespaces.length > 0);
}

export function mayUseFinalizer(declared: Controller): boolean {
  return declared.finalize !== undefined || hasDistantChildren(declared);
}
