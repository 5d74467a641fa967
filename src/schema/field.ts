import * as z from "zod";
import type * as k8s from "../kinds/index.ts";
import { SetpointError } from "../wire/errors.ts";
import { isRecord } from "../wire/object.ts";
import { ANNOTATIONS, type Annotations, annotationsOf } from "./annotations.ts";
import { expandEmbedded, QUANTITY, QUANTITY_NODE } from "./embedded.ts";
import { type CelRule, defined, INT_OR_STRING, type Node } from "./node.ts";

type Schema = z.core.$ZodType;
/** A field that is written as it is read. */
type Field<T> = z.ZodType<T, T>;

const DURATION = /^(0|((\d+(\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h))+)$/;

function annotate<S extends Schema>(schema: S, annotations: Annotations): S {
  if (!(schema as Partial<Schema> | undefined)?._zod) {
    throw new SetpointError(
      "A field helper was given no zod schema: pass one first, as in field.immutable(z.string()).",
    );
  }
  const def = z.core.util.mergeDefs(schema._zod.def, {
    [ANNOTATIONS]: { ...annotationsOf(schema), ...annotations },
  });
  return z.core.clone(schema, def, { parent: true });
}

function custom<T>(node: Node, accepts: (value: unknown) => boolean, expected: string): Field<T> {
  return annotate(z.custom<T>(accepts, `Invalid input: expected ${expected}`), { node });
}

function builtIn<T>(name: string): Field<T> {
  return custom({ type: "object", embedded: { name, expand: expandEmbedded } }, isRecord, `a ${name}`);
}

function isWhole(value: unknown): value is number | bigint {
  return typeof value === "bigint" ? BigInt.asIntN(64, value) === value : Number.isInteger(value);
}

/** Adds CEL rules, which the server enforces. `self` is the field's value. */
export function rule<S extends Schema>(schema: S, ...rules: readonly [CelRule, ...CelRule[]]): S {
  const earlier = (schema as Partial<Schema> | undefined)?._zod && annotationsOf(schema).rules;
  return annotate(schema, { rules: [...(earlier ?? []), ...rules] });
}

/** A field that cannot be changed, added or removed once the object exists. */
export function immutable<S extends Schema>(schema: S): S {
  return annotate(schema, { immutable: true });
}

/** A list whose items are known by these fields: they are unique, and server-side apply merges them one by one. */
export function listMap<Item extends z.core.$ZodType<object>>(
  item: Item,
  keys: readonly (keyof z.output<Item> & string)[],
): z.ZodArray<Item> {
  if (!Array.isArray(keys))
    throw new SetpointError('field.listMap() needs a list of keys: pass one such as ["name"].');
  return annotate(z.array(item), { keys });
}

/** A list with no duplicates, which server-side apply merges item by item. */
export function set<Item extends Schema>(item: Item): z.ZodArray<Item> {
  return annotate(z.array(item), { set: true });
}

/** A Kubernetes quantity: an integer, or text such as "500m", "0.5" or "2Gi". */
export function quantity(): Field<string | number> {
  const accepts = (value: unknown): boolean =>
    typeof value === "string" ? QUANTITY.test(value) : isWhole(value);
  return custom(QUANTITY_NODE, accepts, 'a quantity such as "500m" or "2Gi"');
}

/** A Go duration that is not negative, such as "30s" or "1h30m". CEL rules see it as a duration. */
export function duration(): Field<string> {
  const node: Node = { type: "string", format: "duration", pattern: DURATION.source };
  return custom(
    node,
    (value) => typeof value === "string" && DURATION.test(value),
    'a duration such as "1h30m"',
  );
}

/** An integer or a string, such as a port's number or name. */
export function intOrString(): Field<string | number> {
  const node: Node = {
    [INT_OR_STRING]: true,
    minimum: Number.MIN_SAFE_INTEGER,
    maximum: Number.MAX_SAFE_INTEGER,
  };
  return custom(
    node,
    (value) => typeof value === "string" || Number.isSafeInteger(value),
    "an integer or a string",
  );
}

/** A 64-bit integer: a `number` up to 2^53, and a `bigint` beyond. */
export function int64({
  min,
  max,
}: {
  readonly min?: number;
  readonly max?: number;
} = {}): Field<number | bigint> {
  if (![min ?? 0, max ?? 0].every(Number.isSafeInteger)) {
    throw new SetpointError(
      "A CRD holds bounds exactly only up to 2^53: give field.int64() whole bounds below that, or use field.rule().",
    );
  }
  const accepts = (value: unknown): boolean =>
    isWhole(value) && value >= (min ?? value) && value <= (max ?? value);
  const range = `${min === undefined ? "" : ` from ${min}`}${max === undefined ? "" : ` up to ${max}`}`;
  return custom(
    defined({ type: "integer", format: "int64", minimum: min, maximum: max }),
    accepts,
    `a 64-bit integer${range}`,
  );
}

/** A container's requests and limits. */
export function resources(): Field<k8s.ResourceRequirements> {
  return builtIn("ResourceRequirements");
}

/** A pod's metadata and spec. */
export function podTemplate(): Field<k8s.PodTemplateSpec> {
  return builtIn("PodTemplateSpec");
}

/** A Job's metadata and spec. */
export function jobTemplate(): Field<k8s.JobTemplateSpec> {
  return builtIn("JobTemplateSpec");
}

/** A volume claim's metadata and spec. */
export function claimTemplate(): Field<k8s.PersistentVolumeClaimTemplate> {
  return builtIn("PersistentVolumeClaimTemplate");
}

/** A volume claim's spec. */
export function claimSpec(): Field<k8s.PersistentVolumeClaimSpec> {
  return builtIn("PersistentVolumeClaimSpec");
}

/** One container of a pod. */
export function container(): Field<k8s.Container> {
  return builtIn("Container");
}

/** A liveness, readiness or start-up probe. */
export function probe(): Field<k8s.Probe> {
  return builtIn("Probe");
}

/** A container's security settings. */
export function securityContext(): Field<k8s.SecurityContext> {
  return builtIn("SecurityContext");
}

/** A pod's security settings. */
export function podSecurityContext(): Field<k8s.PodSecurityContext> {
  return builtIn("PodSecurityContext");
}

/** A pod's node affinity, pod affinity and anti-affinity. */
export function affinity(): Field<k8s.Affinity> {
  return builtIn("Affinity");
}

/** `matchLabels` and `matchExpressions`. */
export function labelSelector(): Field<k8s.LabelSelector> {
  return builtIn("LabelSelector");
}

/** One key of a Secret. */
export function secretKeyRef(): Field<k8s.SecretKeySelector> {
  return builtIn("SecretKeySelector");
}

/** One key of a ConfigMap. */
export function configMapKeyRef(): Field<k8s.ConfigMapKeySelector> {
  return builtIn("ConfigMapKeySelector");
}

/** A pod's tolerations. */
export function tolerations(): z.ZodArray<Field<k8s.Toleration>> {
  return z.array(builtIn<k8s.Toleration>("Toleration"));
}

/** A pod's topology spread constraints. */
export function topologySpread(): z.ZodArray<Field<k8s.TopologySpreadConstraint>> {
  return z.array(builtIn<k8s.TopologySpreadConstraint>("TopologySpreadConstraint"));
}

/** A container's environment variables. */
export function env(): z.ZodArray<Field<k8s.EnvVar>> {
  return z.array(builtIn<k8s.EnvVar>("EnvVar"));
}

/** The ConfigMaps and Secrets that fill a container's environment. */
export function envFrom(): z.ZodArray<Field<k8s.EnvFromSource>> {
  return z.array(builtIn<k8s.EnvFromSource>("EnvFromSource"));
}

/** A pod's volumes. */
export function volumes(): z.ZodArray<Field<k8s.Volume>> {
  return z.array(builtIn<k8s.Volume>("Volume"));
}

/** A container's volume mounts. */
export function volumeMounts(): z.ZodArray<Field<k8s.VolumeMount>> {
  return z.array(builtIn<k8s.VolumeMount>("VolumeMount"));
}

/** The Secrets that a pod pulls images with. */
export function imagePullSecrets(): z.ZodArray<Field<k8s.LocalObjectReference>> {
  return z.array(builtIn<k8s.LocalObjectReference>("LocalObjectReference"));
}
