import { field, type ObjectOf, resource, z } from "setpoint";
import { durationWithin, nameRule, podSettings, sizeFrom } from "setpoint/stateful";

const GROUP = { group: "metering.setpoint.dev", version: "v1" } as const;

export const Meter = resource({
  ...GROUP,
  kind: "Meter",
  description: "Records what every Pod and volume claim of the cluster takes. A cluster has one",
  spec: z.object({
    interval: durationWithin("1s", "10m").default("1m").describe("How often use is sampled and stored"),
    storage: z
      .object({
        size: sizeFrom("256Mi").default("10Gi").describe("Of the embedded database's volume. It can grow"),
        className: field.immutable(z.string().max(253)).optional(),
      })
      .prefault({}),
    postgres: z
      .object({ secret: z.string().min(1).max(253), key: z.string().min(1).max(253).default("uri") })
      .optional()
      .describe("A Secret with a PostgreSQL URL, in place of the embedded database"),
    prometheus: z
      .object({
        url: z
          .string()
          .max(500)
          .regex(/^https?:\/\/[^\s?#]+$/),
      })
      .optional()
      .describe("Where to read use, in place of the kubelets"),
    kubelets: z
      .object({
        verifyCertificate: z
          .boolean()
          .default(false)
          .describe("Against the cluster's authority, which in many clusters did not sign it"),
      })
      .prefault({}),
    keep: z
      .object({
        minutes: durationWithin("2h", "8760h").default("6h"),
        hours: durationWithin("48h", "87600h").default("1080h"),
        days: durationWithin("48h", "876000h").default("26280h"),
      })
      .prefault({})
      .describe("How long each grain of data is kept"),
    resources: field.resources().optional(),
    pod: podSettings().optional(),
  }),
  rules: [
    nameRule(40),
    {
      rule: "self.spec.keep.minutes <= self.spec.keep.hours && self.spec.keep.hours <= self.spec.keep.days",
      message: "finer data cannot be kept for longer than coarser",
      fieldPath: ".spec.keep",
    },
  ],
  status: z.object({
    since: z.iso.datetime().describe("When recording began"),
    volumeSize: z.string().max(24).describe("What the volume has been granted"),
  }),
  columns: [{ name: "Since", jsonPath: ".status.since" }],
});

export type Meter = ObjectOf<typeof Meter>;

/** It is never stored. */
export const MeterAccess = resource({
  ...GROUP,
  kind: "MeterAccess",
  plural: "meteraccesses",
  scope: "Cluster",
  description: "Created as a dry run, it comes back with the caller's ticket for the meter",
  spec: z.object({ namespace: z.string(), service: z.string(), ticket: z.string() }).partial(),
  status: false,
});

const amounts = field.rule(z.record(z.string(), z.int().min(0)).meta({ maxProperties: 20 }), {
  rule: "self.all(name, name.matches('^[a-zA-Z][-a-zA-Z0-9]{0,62}$'))",
  message: "a unit's name is letters, digits and dashes, such as backupBytes",
});

export const UsageRecord = resource({
  ...GROUP,
  kind: "UsageRecord",
  description: "An operator's own units, which are billed to this record's owner",
  status: false,
  spec: field.rule(
    z.object({
      counts: amounts.default({}).describe("Running totals. Each rise is billed once"),
      levels: amounts.default({}).describe("What is held now. It is billed by the hour"),
    }),
    { rule: "self.counts.all(name, !(name in self.levels))", message: "a unit is either a count or a level" },
  ),
});

export type UsageRecord = ObjectOf<typeof UsageRecord>;
