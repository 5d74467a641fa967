import type { core } from "zod";
import { SetpointError } from "../wire/errors.ts";
import type { Condition, Frozen, ObjectMeta } from "../wire/object.ts";
import { converterOf } from "./conversion/convert.ts";
import { extended, LINEAGE, type Lineage, needsWebhook } from "./conversion/lineage.ts";
import { crdOf, type NameOptions, namesOf, requireLabel } from "./crd.ts";
import type { Definition, Kind } from "./kind.ts";
import { Refusal, refuse } from "./node.ts";
import { type VersionOptions, versionOf } from "./version.ts";

/** What every status has. */
export interface StandardStatus {
  /** The generation that the controller last reconciled; -1 until it has seen the object. */
  readonly observedGeneration?: number;
  readonly conditions?: readonly Condition[];
}

/** An object of a kind made by `resource()`, as it is read. */
export interface CustomObject<ApiVersion extends string, Name extends string, Spec, Status> {
  readonly apiVersion: ApiVersion;
  readonly kind: Name;
  readonly metadata?: ObjectMeta;
  readonly spec: Spec;
  readonly status?: Status & StandardStatus;
}

/** An object of a kind made by `resource()`, as it is written. */
export type CustomInput<ApiVersion extends string, Name extends string, Spec, Status> = Partial<
  CustomObject<ApiVersion, Name, Spec, Status>
> &
  (Record<never, never> extends Spec ? unknown : { readonly spec: Spec });

type Schema = core.$ZodType;
type Read<S> = S extends Schema ? Frozen<core.output<S>> : unknown;
type Written<S> = S extends Schema ? Frozen<core.input<S>> : unknown;

/** A kind made by `resource()`. */
export interface Resource<ApiVersion extends string, Name extends string, Spec, Status>
  extends Kind<
    CustomObject<ApiVersion, Name, Read<Spec>, Partial<Read<Status>>>,
    CustomInput<ApiVersion, Name, Written<Spec>, Partial<Written<Status>>>
  > {
  readonly definition: Definition;
}

/** Turns one version's spec and status into another's. A status that is left out is copied field by field. */
export type Conversion<FromSpec, FromStatus, ToSpec, ToStatus> = (object: {
  readonly metadata: ObjectMeta;
  readonly spec: FromSpec;
  readonly status: FromStatus;
}) => { readonly spec: ToSpec; readonly status?: ToStatus };

type SpecOf<T> = T extends { readonly spec?: infer Spec } ? NonNullable<Spec> : never;
type StatusOf<T> = T extends { readonly status?: infer Status } ? NonNullable<Status> : never;
type Types<K extends Kind> = NonNullable<K["types"]>;

/** The version before this one. Without `up` and `down`, fields are copied by name. */
export interface Previous<Old extends Kind, Spec, Status> {
  readonly resource: Old;
  /** From the previous version to this one. */
  readonly up?: NoInfer<
    Conversion<
      SpecOf<Types<Old>["object"]>,
      StatusOf<Types<Old>["object"]>,
      Written<Spec>,
      Partial<Written<Status>>
    >
  >;
  /** From this version to the previous one. What that cannot hold is kept in an annotation. */
  readonly down?: NoInfer<
    Conversion<Read<Spec>, Partial<Read<Status>>, SpecOf<Types<Old>["input"]>, StatusOf<Types<Old>["input"]>>
  >;
}

/** The declaration of a custom resource. */
export interface ResourceOptions<
  Group extends string = string,
  Version extends string = string,
  Name extends string = string,
  Spec extends Schema = Schema,
  Status extends Schema | undefined = Schema | undefined,
  Old extends Kind = Kind,
> extends NameOptions<Group, Name>,
    VersionOptions<Version, Spec, Status> {
  /** The version before this one, and the conversions to and from it. */
  readonly previous?: Previous<Old, Spec, Status>;
  /** The version that objects are stored in; this one by default. Name the previous one to allow a rollback. */
  readonly storage?: string;
}

const LISTS = ["shortNames", "categories", "columns", "rules", "selectable"] as const;
const OPTIONS = [
  "group",
  "version",
  "kind",
  "spec",
  "status",
  "plural",
  "scope",
  "description",
  "scale",
  "deprecated",
  "served",
  "previous",
  "storage",
  ...LISTS,
];

// Operators are run without a type check, so mistakes that the compiler would catch are caught here too.
function checkOptions(options: ResourceOptions): void {
  const unknown = Object.keys(options).find((option) => !OPTIONS.includes(option));
  if (unknown) refuse(JSON.stringify(unknown), `is not an option: use ${OPTIONS.join(", ")}`);
  for (const list of LISTS) if (!Array.isArray(options[list] ?? [])) refuse(list, "must be an array");
  requireLabel("version", options.version);
}

function storageOf({ versions }: Lineage, { version, storage = version }: ResourceOptions): string {
  const names = versions.map(({ name }) => name);
  if (!names.includes(storage)) refuse("storage", `is ${JSON.stringify(storage)}: use ${names.join(" or ")}`);
  return storage;
}

function declare(options: ResourceOptions): Kind {
  checkOptions(options);
  const names = namesOf(options);
  const version = versionOf(options);
  const lineage = extended(names, version, options.previous);
  const storage = storageOf(lineage, options);
  const definition: Definition = Object.freeze({
    [LINEAGE]: lineage,
    versions: Object.freeze(lineage.versions.map(({ name }) => name)),
    storage,
    hasStatus: version.hasStatus,
    ...(needsWebhook(lineage) && { convert: converterOf(names.group, lineage.steps) }),
    crd: () => crdOf(lineage.names, lineage.versions, storage),
    withDefaults: version.withDefaults,
    problems: version.problems,
  });
  return Object.freeze({
    group: names.group,
    version: version.name,
    apiVersion: `${names.group}/${version.name}`,
    kind: names.kind,
    plural: names.plural,
    namespaced: names.scope === "Namespaced",
    definition,
  });
}

/**
 * Declares a custom resource: its types and its CRD, from zod schemas.
 * A rule that a CRD cannot hold is either checked before each reconcile, or refused here with its path.
 */
export function resource<
  const Group extends string,
  const Version extends string,
  const Name extends string,
  Spec extends core.$ZodType<object>,
  Status extends core.$ZodType<object> | undefined = undefined,
  Old extends Kind = Kind,
>(
  options: ResourceOptions<Group, Version, Name, Spec, Status, Old>,
): Resource<`${Group}/${Version}`, Name, Spec, Status> {
  try {
    return declare(options as unknown as ResourceOptions) as Resource<
      `${Group}/${Version}`,
      Name,
      Spec,
      Status
    >;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    throw new SetpointError(`The resource ${JSON.stringify(options.kind)} is invalid: ${error.message}.`);
  }
}
