import { type Kind, resourceName } from "../../schema/kind.ts";
import { type Duration, milliseconds } from "../../wire/duration.ts";
import { SetpointError } from "../../wire/errors.ts";
import { isDnsLabel } from "../../wire/names.ts";
import type { UnknownObject } from "../../wire/object.ts";
import { type Requirement, requirementsOf, type Selector } from "../../wire/selector.ts";
import type { AdmissionContext, Draft, Incoming, Operation } from "./context.ts";

/** The subresources whose requests carry the whole object. */
const SUBRESOURCES = ["status", "ephemeralcontainers", "resize", "finalize", "approval"] as const;

/** Which requests a webhook sees, and what it may read. */
export interface WebhookOptions<Reads extends Kind = Kind> {
  /** Tells apart two webhooks of one kind. The kind in lower case by default. */
  readonly name?: string;
  /** Creates and updates by default. A Pod is mutated only on create, since its spec is then fixed. */
  readonly operations?: readonly Operation[];
  /** Updates through these count too. By default, those that add containers to a Pod or resize them. */
  readonly subresources?: readonly (typeof SUBRESOURCES)[number][];
  /** Only requests in namespaces with these labels. */
  readonly namespaceSelector?: Selector;
  /** Only objects with these labels. Their writer chooses them, so do not use it for policy. */
  readonly selector?: Selector;
  /** Whether a request is refused ("Fail", the default) or let through when the webhook is down or throws. */
  readonly failurePolicy?: "Fail" | "Ignore";
  /** Whole seconds from 1 to 30; 10 s by default. */
  readonly timeout?: Duration;
  /** Kinds for `ctx.get` and `ctx.list`. */
  readonly reads?: readonly Reads[];
  /** Namespaces that it may read besides the request's own. */
  readonly otherNamespaces?: "all" | readonly string[];
  /** Lets it call `ctx.userMay`. */
  readonly authorizes?: boolean;
}

type Handler<T, C> = (object: T, ctx: C) => Promise<void> | void;

/** The options of `validation`. */
export interface ValidationOptions<K extends Kind, Reads extends Kind> extends WebhookOptions<Reads> {
  /** Calls `ctx.deny` for each problem. On a delete, the object is the stored one. */
  readonly validate?: NoInfer<Handler<Incoming<K>, AdmissionContext<K, Reads>>>;
}

/** The options of `mutation`. */
export interface MutationOptions<K extends Kind, Reads extends Kind> extends WebhookOptions<Reads> {
  /** Changes the draft in place. It may be given its own result again, so a second run must change nothing. */
  readonly mutate: NoInfer<Handler<Draft<Incoming<K>>, AdmissionContext<K, Reads>>>;
}

/** A webhook's declaration, checked, with defaults filled in. */
export interface Webhook {
  readonly type: "validate" | "mutate";
  readonly name: string;
  readonly kind: Kind;
  readonly operations: readonly Operation[];
  readonly subresources: readonly string[];
  readonly namespaceSelector: readonly Requirement[];
  readonly selector: readonly Requirement[];
  readonly failurePolicy: "Fail" | "Ignore";
  readonly timeout: number;
  readonly reads: readonly Kind[];
  readonly otherNamespaces: "all" | readonly string[];
  readonly authorizes: boolean;
  readonly handle: (object: UnknownObject, ctx: AdmissionContext) => unknown;
}

/**
 * Declares a check that the API server makes before it stores an object. For a kind made by `resource()`
 * it also enforces the schema's refinements, so there `validate` may be left out.
 */
export function validation<K extends Kind, Reads extends Kind = never>(
  kind: K,
  { validate, ...options }: ValidationOptions<K, Reads> = {},
): Webhook {
  return declare("validate", kind, options, validate ?? (kind?.definition && ((): void => {})));
}

/** Declares a change that the API server makes before it validates an object: defaults, or anything else. */
export function mutation<K extends Kind, Reads extends Kind = never>(
  kind: K,
  options: MutationOptions<K, Reads>,
): Webhook {
  const { mutate, ...rest }: Partial<typeof options> = options ?? {};
  return declare("mutate", kind, rest, mutate);
}

function declare(type: Webhook["type"], kind: Kind, options: WebhookOptions, handle: unknown): Webhook {
  const what = type === "validate" ? "validation" : "mutation";
  if (typeof kind?.plural !== "string") {
    throw new SetpointError(`${what}() needs a kind first: one from resource() or "setpoint/kinds".`);
  }
  const isPod = resourceName(kind) === "pods";
  const operations = options.operations ?? (isPod && type === "mutate" ? ["create"] : ["create", "update"]);
  const guardsPods = isPod && type === "validate" && operations.includes("update");
  const declared: Webhook = {
    type,
    name: options.name ?? kind.kind.toLowerCase(),
    kind,
    operations,
    subresources: options.subresources ?? (guardsPods ? ["ephemeralcontainers", "resize"] : []),
    namespaceSelector: requirementsOf(options.namespaceSelector),
    selector: requirementsOf(options.selector),
    failurePolicy: options.failurePolicy ?? "Fail",
    timeout: milliseconds(options.timeout ?? "10s"),
    reads: options.reads ?? [],
    otherNamespaces: options.otherNamespaces ?? [],
    authorizes: options.authorizes ?? false,
    handle: handle as Webhook["handle"],
  };
  const problem = problemOf(declared, Object.keys(options));
  if (problem) throw new SetpointError(`The ${what} of ${kind.kind} is invalid: ${problem}.`);
  return Object.freeze(declared);
}

function listsOnly(list: unknown, isAllowed: (item: string) => boolean): boolean {
  return Array.isArray(list) && list.every(isAllowed);
}

// Operators are run without a type check, so mistakes that the compiler would catch are caught here too.
function problemOf(declared: Webhook, given: readonly string[]): string | undefined {
  const { type, kind, name, operations, subresources, timeout, reads, otherNamespaces } = declared;
  const stray = given.find((option) => !(option in declared) || ["type", "kind", "handle"].includes(option));
  if (stray) return `it has no option "${stray}"`;
  if (typeof declared.handle !== "function") return `it needs a ${type} function`;
  if (!isDnsLabel(name))
    return `"${name}" cannot name it; use at most 63 lower-case letters, digits and dashes`;
  if ([kind, reads].flat().some((each) => each?.fields))
    return "only() is for controllers; name the kind itself";
  if (kind.group === "admissionregistration.k8s.io") return "the API server calls no webhook for that kind";
  const possible = ["create", "update", ...(type === "validate" ? ["delete"] : [])];
  if (!listsOnly(operations, (each) => possible.includes(each)) || operations.length === 0) {
    return `"operations" must list some of ${possible.join(", ")}`;
  }
  if (!listsOnly(subresources, (each) => SUBRESOURCES.some((known) => known === each))) {
    return `"subresources" can list only ${SUBRESOURCES.join(", ")}`;
  }
  if (subresources.length > 0 && !operations.includes("update")) return '"subresources" needs "update"';
  if (!["Fail", "Ignore"].includes(declared.failurePolicy)) return 'failurePolicy must be "Fail" or "Ignore"';
  if (timeout % 1000 !== 0 || timeout < 1000 || timeout > 30_000) {
    return 'timeout must be whole seconds from "1s" to "30s"';
  }
  if (!Array.isArray(reads) || reads.some((each) => !each?.plural)) return '"reads" must list kinds';
  if (otherNamespaces !== "all" && !listsOnly(otherNamespaces, isDnsLabel)) {
    return '"otherNamespaces" must list namespaces, or be "all"';
  }
  return undefined;
}

/** The path at which a webhook is served. */
export function pathOf({ type, name }: Webhook): string {
  return `/${type}/${name}`;
}
