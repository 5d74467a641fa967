// The ecosystem's kinds, and CRDs for the clusters that lack them.
import { fallback, type Kind, kind, type ObjectMeta, type Stored, type UnknownObject, z } from "setpoint";
import type { Read } from "./http.ts";
import { podMonitorSpec, ruleSpec, serviceMonitorSpec } from "./monitor-specs.ts";

const GROUP = "monitoring.coreos.com";

/** Upstream's shape, so that its CRD can replace ours. */
const binding = z.object({
  group: z.string(),
  resource: z.string(),
  namespace: z.string(),
  name: z.string(),
  conditions: z
    .array(
      z.object({
        type: z.string(),
        status: z.string(),
        reason: z.string().optional(),
        message: z.string().optional(),
        observedGeneration: z.int().optional(),
        lastTransitionTime: z.string(),
      }),
    )
    .optional(),
});

export type Binding = Read<z.output<typeof binding>>;

interface Monitoring {
  readonly apiVersion: "monitoring.coreos.com/v1";
  readonly kind: "ServiceMonitor" | "PodMonitor" | "PrometheusRule";
  readonly metadata?: ObjectMeta;
  /** Any release of the CRD may have let it in, so nothing is known until it is checked. */
  readonly spec?: unknown;
  readonly status?: { readonly bindings?: readonly Binding[] };
}

/** A ServiceMonitor, a PodMonitor or a PrometheusRule. */
export type Monitor = Stored<Monitoring>;
export type MonitorKind = Kind<Monitoring, Partial<Monitoring>>;

type Schema = z.core.JSONSchema.JSONSchema;

/** Types alone. Unknown fields are kept, since one that the server pruned could not be reported. */
function lenient({ type, anyOf, properties, required, items, additionalProperties }: Schema): object {
  if (anyOf) return { "x-kubernetes-int-or-string": true };
  if (type === "array") return { type, items: lenient(items as Schema) };
  if (type !== "object") return { type };
  if (!properties) return { type, additionalProperties: lenient(additionalProperties as Schema) };
  const fields = Object.entries(properties).map(([name, field]) => [name, lenient(field as Schema)] as const);
  return {
    type,
    properties: Object.fromEntries(fields),
    ...(required && { required }),
    "x-kubernetes-preserve-unknown-fields": true,
  };
}

function monitoring(
  name: Monitoring["kind"],
  shortName: string,
  spec: z.ZodType,
  description: string,
): MonitorKind {
  const plural = `${name.toLowerCase()}s`;
  const whole = z.object({ spec, status: z.object({ bindings: z.array(binding).optional() }).optional() });
  const crd = (): UnknownObject => ({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${GROUP}` },
    spec: {
      group: GROUP,
      scope: "Namespaced",
      names: { kind: name, plural, shortNames: [shortName], categories: ["prometheus-operator"] },
      versions: [
        {
          name: "v1",
          served: true,
          storage: true,
          subresources: { status: {} },
          additionalPrinterColumns: [
            { name: "Problem", type: "string", jsonPath: ".status.bindings[0].conditions[0].reason" },
            { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
          ],
          schema: { openAPIV3Schema: { description, ...lenient(z.toJSONSchema(whole)) } },
        },
      ],
    },
  });
  return fallback(kind<Monitoring>({ apiVersion: `${GROUP}/v1`, kind: name, plural, namespaced: true }), crd);
}

export const ServiceMonitor = monitoring(
  "ServiceMonitor",
  "smon",
  serviceMonitorSpec,
  "Has Prometheus scrape the endpoints of some Services",
);
export const PodMonitor = monitoring("PodMonitor", "pmon", podMonitorSpec, "Has Prometheus scrape some Pods");
export const PrometheusRule = monitoring(
  "PrometheusRule",
  "promrule",
  ruleSpec,
  "Alerting and recording rules for Prometheus",
);
