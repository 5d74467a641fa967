// The parts of a Prometheus that are about monitors and rules.
import { field, type ObjectMeta, z } from "setpoint";
import type { Read } from "./http.ts";

const objects = (what: string): z.ZodOptional<ReturnType<typeof field.labelSelector>> =>
  field.labelSelector().optional().describe(`The ${what} to load: {} for all, and none if absent`);
const namespaces = (what: string): z.ZodOptional<ReturnType<typeof field.labelSelector>> =>
  field.labelSelector().optional().describe(`Where to find ${what}: {} for everywhere, and here if absent`);
const most = z.int().min(1).optional();

const tenancy = z.object({
  trustedNamespaces: z
    .array(z.string().max(63))
    .default([])
    .describe('Their monitors may reach any target, and their rules see every series. "*" is all'),
  enforceNamespaceLabel: z
    .boolean()
    .default(true)
    .describe("Objects of other, untrusted namespaces read and write only series with their namespace label"),
  tokenUrls: z
    .array(z.string())
    .default([])
    .describe("The OAuth 2 token URLs that untrusted monitors may use"),
  limits: z
    .object({
      sampleLimit: most,
      targetLimit: most,
      labelLimit: most,
      labelNameLengthLimit: most,
      labelValueLengthLimit: most,
      bodySizeLimit: z
        .string()
        .regex(/^[1-9][0-9]{0,5}[KMG]?B$/)
        .optional(),
      minIntervalSeconds: z.int().min(1).max(3600).default(1),
    })
    .prefault({})
    .describe("Ceilings for each job and rule group of an untrusted namespace"),
});

const selection = z.object({
  serviceMonitorSelector: objects("ServiceMonitors"),
  serviceMonitorNamespaceSelector: namespaces("ServiceMonitors"),
  podMonitorSelector: objects("PodMonitors"),
  podMonitorNamespaceSelector: namespaces("PodMonitors"),
  ruleSelector: objects("PrometheusRules"),
  ruleNamespaceSelector: namespaces("PrometheusRules"),
  tenancy: tenancy.prefault({}),
});

export const selectionFields = selection.shape;

export const monitorStatusFields = {
  monitors: z
    .object({ selected: z.int(), accepted: z.int(), refused: z.int() })
    .describe("How many monitors and PrometheusRules"),
  problems: z
    .array(z.object({ object: z.string(), refused: z.boolean(), reason: z.string(), message: z.string() }))
    .describe("The first 50 that are refused, or loaded with a warning"),
};

export type Tenancy = Read<z.output<typeof tenancy>>;

/** What selection needs of a Prometheus. */
export interface Selecting {
  readonly metadata: ObjectMeta & { readonly name: string };
  readonly spec: Read<z.output<typeof selection>>;
}
