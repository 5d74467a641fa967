import { field, type ObjectOf, resource, z } from "setpoint";
import { REPLICA_LABEL } from "../names.ts";
import { httpFields } from "./http.ts";
import { relabeling } from "./monitor-specs.ts";
import { monitorStatusFields, selectionFields } from "./selection.ts";
import { SERVER_COLUMNS, SERVER_RULES, serverFields, serverStatusFields, versionField } from "./server.ts";

const interval = z
  .string()
  .min(2)
  .max(16)
  .regex(/^([1-9]\d?h)?([1-9]\d{0,2}m)?([1-9]\d{0,3}s)?$/);
const url = z
  .string()
  .max(2000)
  .regex(/^https?:\/\/[^\s/]\S*$/);
const name = z
  .string()
  .max(63)
  .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/);
const count = z.int32().min(1).optional();

const remoteWrite = z.object({
  name,
  url,
  remoteTimeout: interval.optional(),
  headers: z.record(z.string(), z.string()).optional(),
  writeRelabelConfigs: z.array(relabeling).max(200).optional(),
  queueConfig: z
    .object({
      capacity: count,
      minShards: count,
      maxShards: count,
      maxSamplesPerSend: count,
      batchSendDeadline: interval.optional(),
      retryOnRateLimit: z.boolean().optional(),
    })
    .optional(),
  ...httpFields,
});

const spec = z.object({
  version: versionField("2.53.3"),
  ...serverFields({ replicas: 1, storage: "10Gi" }),
  shards: z.int().min(1).max(32).default(1).describe("Targets are divided among this many sets of replicas"),
  retention: z
    .string()
    .min(2)
    .max(24)
    .regex(/^([1-9]\d?y)?([1-9]\d{0,2}w)?([1-9]\d{0,3}d)?([1-9]\d{0,4}h)?$/)
    .default("15d")
    .describe("How long samples are kept"),
  retentionSize: z
    .string()
    .max(16)
    .regex(/^[1-9]\d{0,5}[MGT]i?B$/)
    .optional()
    .describe("Past this, the oldest samples go early"),
  scrapeInterval: interval.default("30s").describe("For monitors that give none"),
  evaluationInterval: interval.default("30s").describe("For rule groups that give none"),
  externalLabels: field
    .rule(z.record(z.string(), z.string().max(1000)).meta({ maxProperties: 50 }), {
      rule: `self.all(label, label.matches('^[a-zA-Z_][a-zA-Z0-9_]{0,99}$') && label != '${REPLICA_LABEL}')`,
      message: `a label's name has letters, digits and underscores, and ${REPLICA_LABEL} is the operator's`,
    })
    .default({})
    .describe("Added to alerts and to remote writes"),
  externalUrl: url.optional().describe("Where people reach it, for the links in alerts"),
  alertmanagers: z
    .array(z.object({ name, namespace: name.optional() }))
    .max(10)
    .default([])
    .describe("The Alertmanager resources that get its alerts"),
  remoteWrite: field.listMap(remoteWrite, ["name"]).max(20).default([]),
  kubelets: z
    .object({
      scrape: z.boolean().default(true),
      verifyCertificate: z
        .boolean()
        .default(false)
        .describe("Against the cluster's authority, which in many clusters did not sign it"),
    })
    .prefault({}),
  seriesGrowth: z
    .object({
      percent: z.int().min(1).max(10_000).default(50),
      minimum: z.int32().min(1).default(10_000).describe("Fewer new series are never a sudden growth"),
      window: interval.default("10m"),
    })
    .prefault({})
    .describe("What makes the condition SeriesSteady false"),
  ...selectionFields,
});

const part = (at: number): string => `int(self.spec.version.split('.')[${at}])`;
const atLeast = (minor: number): string => `${part(0)} > 2 || ${part(0)} == 2 && ${part(1)} >= ${minor}`;

export const Prometheus = resource({
  group: "prometheus.setpoint.dev",
  version: "v1",
  kind: "Prometheus",
  plural: "prometheuses",
  description: "Prometheus servers, configured by the monitors and rules that they select",
  spec,
  status: z.object({
    ...serverStatusFields,
    ...monitorStatusFields,
    targets: z.int(),
    targetsDown: z.int(),
    series: z.int().describe("In memory, to within a tenth"),
  }),
  rules: [
    ...SERVER_RULES,
    {
      rule: atLeast(42),
      message: "the oldest Prometheus that the operator runs is 2.42",
      fieldPath: ".spec.version",
    },
    {
      rule: `self.spec.version == oldSelf.spec.version || !has(self.status) || !has(self.status.version) || self.status.version.startsWith('2.') || ${atLeast(55)}`,
      message: "no Prometheus before 2.55 can read the data of version 3",
      fieldPath: ".spec.version",
    },
  ],
  scale: true,
  columns: [
    ...SERVER_COLUMNS,
    { name: "Targets", jsonPath: ".status.targets" },
    { name: "Down", jsonPath: ".status.targetsDown" },
    { name: "Refused", jsonPath: ".status.monitors.refused" },
  ],
});

export type Prometheus = ObjectOf<typeof Prometheus>;
