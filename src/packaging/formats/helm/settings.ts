import type { Operator } from "../../../runtime/operator.ts";
import type { UnknownObject } from "../../../wire/object.ts";
import { Computed } from "./template.ts";

/** A value that goes straight into a field. Its default is what the manifests have there. */
export interface Setting {
  /** Its path in values.yaml. */
  readonly name: string;
  readonly description: string;
  readonly schema: {
    readonly type: "object" | "array" | "string" | "integer";
    readonly [key: string]: unknown;
  };
  /** The kind of object, and the path in it. */
  readonly field: readonly [kind: string, ...path: (string | number)[]];
  /** Whether it adds to what the manifests have there. It is then empty by default. */
  readonly adds?: boolean;
}

const POD = ["Deployment", "spec", "template", "spec"] as const;
const POD_METADATA = ["Deployment", "spec", "template", "metadata"] as const;
const CONTAINER = [...POD, "containers", 0] as const;
const TEXT = { type: "string" } as const;
const MAP = { type: "object" } as const;
const TEXT_MAP = { type: "object", additionalProperties: TEXT } as const;
const LIST = { type: "array", items: MAP } as const;
const NAMED_LIST = { type: "array", items: { ...MAP, required: ["name"] } } as const;
/** The selectors depend on these. */
const OUR_LABELS = ["app.kubernetes.io/name", "app.kubernetes.io/component", "setpoint.dev/why-port"];
const LABELS = { ...TEXT_MAP, propertyNames: { not: { enum: OUR_LABELS } } } as const;

function setting(
  name: string,
  field: Setting["field"],
  schema: Setting["schema"],
  description: string,
): Setting {
  return { name, field, schema, description };
}

function addition(...args: Parameters<typeof setting>): Setting {
  return { ...setting(...args), adds: true };
}

export const SETTINGS: readonly Setting[] = [
  setting(
    "image.pullPolicy",
    [...CONTAINER, "imagePullPolicy"],
    { ...TEXT, enum: ["", "Always", "IfNotPresent", "Never"] },
    "Empty leaves it to Kubernetes.",
  ),
  setting("imagePullSecrets", [...POD, "imagePullSecrets"], NAMED_LIST, "As in a Pod: [{name: registry}]."),
  setting(
    "replicas",
    ["Deployment", "spec", "replicas"],
    { type: "integer", minimum: 0, maximum: 256 },
    "How many Pods to run.",
  ),
  addition(
    "extraEnv",
    [...CONTAINER, "env"],
    NAMED_LIST,
    "More variables, as in a Pod, such as those with valueFrom.",
  ),
  setting("envFrom", [...CONTAINER, "envFrom"], LIST, "As in a Pod: [{secretRef: {name: credentials}}]."),
  addition(
    "extraArgs",
    [...CONTAINER, "args"],
    { type: "array", items: TEXT },
    'More flags of "setpoint run", such as --log-level=debug.',
  ),
  setting(
    "resources",
    [...CONTAINER, "resources"],
    MAP,
    "There is no memory limit, since the cache grows with the cluster.",
  ),
  addition("extraVolumes", [...POD, "volumes"], NAMED_LIST, "More volumes, as in a Pod."),
  addition("extraVolumeMounts", [...CONTAINER, "volumeMounts"], NAMED_LIST, "Where to mount them."),
  setting("nodeSelector", [...POD, "nodeSelector"], TEXT_MAP, "As in a Pod."),
  setting("tolerations", [...POD, "tolerations"], LIST, "As in a Pod."),
  setting("affinity", [...POD, "affinity"], MAP, "As in a Pod."),
  setting("topologySpreadConstraints", [...POD, "topologySpreadConstraints"], LIST, "As in a Pod."),
  setting("priorityClassName", [...POD, "priorityClassName"], TEXT, "As in a Pod."),
  setting(
    "podSecurityContext",
    [...POD, "securityContext"],
    MAP,
    "On OpenShift, set runAsUser and runAsGroup to null.",
  ),
  addition("podLabels", [...POD_METADATA, "labels"], LABELS, "More labels for the Pods."),
  setting("podAnnotations", [...POD_METADATA, "annotations"], TEXT_MAP, "Annotations for the Pods."),
  setting(
    "serviceAccount.annotations",
    ["ServiceAccount", "metadata", "annotations"],
    TEXT_MAP,
    "Such as those that give a cloud identity.",
  ),
  addition(
    "serviceMonitor.labels",
    ["ServiceMonitor", "metadata", "labels"],
    LABELS,
    "The labels by which your Prometheus picks ServiceMonitors.",
  ),
  setting(
    "serviceMonitor.interval",
    ["ServiceMonitor", "spec", "endpoints", 0, "interval"],
    TEXT,
    "Such as 30s. Empty leaves it to Prometheus.",
  ),
  setting(
    "networkPolicy.metricsFrom",
    ["NetworkPolicy", "spec", "ingress", 0, "from"],
    LIST,
    "Who may scrape. Empty means anyone.",
  ),
];

type Collection = Record<string | number, unknown>;

/** What the objects have in this field. */
export function valueAt(objects: readonly UnknownObject[], [kind, ...path]: Setting["field"]): unknown {
  const object = objects.find((each) => each.kind === kind);
  return path.reduce<unknown>((value, key) => (value as Collection | undefined)?.[key], object);
}

/** The object, with the chart's values in the fields that they set. */
export function withSettings(object: UnknownObject, { name }: Operator): object {
  const variables = new Computed(`include "${name}.env" $`, "lines");
  const changes = [
    { field: [...CONTAINER, "env"] as const, change: (old: unknown): unknown => extended(old, variables) },
    ...SETTINGS.map((each) => ({ field: each.field, change: (old: unknown): unknown => filled(each, old) })),
  ];
  return changes
    .filter(({ field }) => field[0] === object.kind)
    .reduce<unknown>((whole, { field, change }) => changed(whole, field.slice(1), change), object) as object;
}

function filled({ name, schema, adds }: Setting, old: unknown): unknown {
  const value = `$.Values.${name}`;
  if (adds) return extended(old, new Computed(value, "spread"));
  // Zero is a number to keep, where an empty text or list means "not set".
  return new Computed(value, schema.type === "integer" ? "scalar" : "optional");
}

function extended(collection: unknown, more: Computed): unknown {
  return Array.isArray(collection)
    ? [...(collection as unknown[]), more]
    : { ...(collection as object), more };
}

function changed(
  whole: unknown,
  [key, ...rest]: readonly (string | number)[],
  change: (old: unknown) => unknown,
): unknown {
  if (key === undefined) return change(whole);
  const part = changed((whole as Collection)[key], rest, change);
  return Array.isArray(whole) ? whole.with(Number(key), part) : { ...(whole as object), [key]: part };
}
