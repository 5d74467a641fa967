import { field, type ObjectOf, resource, z } from "setpoint";
import {
  durationWithin,
  imageOverride,
  podSettings,
  retainedVolumes,
  s3Storage,
  tlsSettings,
  volumeSettings,
} from "setpoint/stateful";
import { clusterName, databaseFields, databaseName, ownerName } from "./database.ts";
import { CLUSTER_RULES, PARAMETER_RULES, RESTORE_RULE } from "./rules.ts";

const schedule = z.string().max(100).optional();

const restore = z.object({
  cluster: clusterName.optional().describe("A PostgresCluster in this namespace, whose archive is read"),
  backup: z.string().min(1).max(253).optional().describe("A PostgresBackup in this namespace"),
  s3: s3Storage().optional().describe("With folder, an archive that no resource describes"),
  folder: z
    .string()
    .max(700)
    .regex(/^\w[-\w./]*$/)
    .optional(),
  time: z.iso
    .datetime({ offset: true })
    .optional()
    .describe(
      "Keeps what was committed before it. By default the archive's end, or that of the backup named",
    ),
});

const spec = z.object({
  replicas: z
    .int()
    .min(1)
    .max(9)
    .default(3)
    .describe("How many instances: the primary and the standbys that can replace it"),
  version: z
    .string()
    .max(8)
    .regex(/^(1[6-9]|[2-9]\d)(\.\d{1,3})?$/)
    .default("18.6"),
  image: imageOverride(),
  durability: z
    .enum(["Quorum", "Asynchronous"])
    .default("Quorum")
    .describe("With Asynchronous, commits wait for no standby, and a failover can lose some"),
  database: z
    .object({ name: databaseName.default("app"), owner: ownerName.default("app"), ...databaseFields })
    .prefault({})
    .describe("The first database. Others are PostgresDatabases"),
  locale: z
    .string()
    .max(60)
    .regex(/^\w[-\w.@]*$/)
    .default("C.UTF-8"),
  parameters: field
    .rule(z.record(z.string(), field.intOrString()).meta({ maxProperties: 200 }), ...PARAMETER_RULES)
    .default({})
    .describe("Settings of postgresql.conf"),
  storage: z
    .object({
      ...volumeSettings({ least: "256Mi", usual: "10Gi" }),
      ...retainedVolumes(),
    })
    .prefault({}),
  resources: field.resources().optional(),
  pod: podSettings().optional(),
  tls: tlsSettings(),
  failover: z
    .object({
      after: durationWithin("0s", "8760h")
        .default("2s")
        .describe("How long the standbys must have failed to reach the primary"),
      acceptDataLossOnTimeline: z
        .int()
        .min(1)
        .optional()
        .describe("Set it to status.timeline to promote the best instance that is left, once, without proof"),
    })
    .prefault({}),
  backup: z
    .object({
      s3: s3Storage(),
      schedule: schedule.describe("A cron expression, for base backups"),
      drill: schedule.describe("A cron expression, for restoring the newest backup as a test"),
      timeZone: z.string().min(1).max(100).default("UTC"),
      keep: z
        .int()
        .min(1)
        .max(1000)
        .default(7)
        .describe("How many base backups, with the WAL since the oldest"),
    })
    .optional(),
  upgradeWithoutBackup: z
    .boolean()
    .default(false)
    .describe("Allows a major upgrade of a cluster that has no backup.s3"),
  restore: field.rule(restore, RESTORE_RULE).optional().describe("What a new cluster starts from"),
  autopilot: z
    .object({
      replaceAfter: durationWithin("5s", "8760h")
        .default("5m")
        .describe("How long an instance's node may be lost"),
      maxReaders: z.int().min(0).max(10).default(0).describe("How many more standbys may be added for load"),
      queriesPerStandby: z
        .int()
        .min(1)
        .default(4)
        .describe("The running queries that each standby should have, on average"),
      removeReadersAfter: durationWithin("5s", "8760h").default("10m"),
    })
    .prefault({}),
});

const status = z.object({
  primary: z.string().describe("The primary's Pod"),
  replicas: z.int(),
  readyReplicas: z.int(),
  selector: z.string(),
  members: z.array(
    z.object({
      name: z.string(),
      role: z.enum(["Primary", "Standby", "Reader", "Leaving"]),
      healthy: z.boolean(),
      version: z.string(),
      node: z.string().optional(),
      connections: z.int().optional(),
      lagBytes: z.int().optional(),
      lagSeconds: z.int().optional(),
      problem: z.string().optional(),
    }),
  ),
  quorum: z.string().describe("What a commit waits for"),
  version: z.string().describe("The primary's"),
  image: z.string().describe("The primary's"),
  major: z.int(),
  systemID: z.string(),
  timeline: z.int(),
  endpoint: z.string(),
  secret: z.string().describe("What clients connect with"),
  volumeSize: z.string().max(24).describe("The largest that a volume has been granted"),
  lastHandover: z.object({ time: z.iso.datetime(), from: z.string(), to: z.string(), why: z.string() }),
  archive: z.object({ s3: s3Storage(), folder: z.string() }),
  restorableFrom: z.iso.datetime(),
  lastBackup: z.object({ name: z.string(), time: z.iso.datetime() }),
  lastScheduleTime: z.iso.datetime(),
  lastDrill: z.object({ time: z.iso.datetime(), passed: z.boolean(), message: z.string() }),
  databases: z.array(
    z.object({
      uid: z.string().describe("Of the PostgresDatabase, or of this resource"),
      generation: z.int(),
      state: z.enum(["Pending", "Ready", "Failed", "Conflict", "Dropped"]),
      message: z.string().optional(),
    }),
  ),
});

export const PostgresCluster = resource({
  group: "postgres.setpoint.dev",
  version: "v1",
  kind: "PostgresCluster",
  shortNames: ["pg"],
  description: "A PostgreSQL primary and its standbys, on persistent volumes",
  spec,
  status,
  rules: CLUSTER_RULES,
  scale: true,
  columns: [
    { name: "Replicas", jsonPath: ".spec.replicas" },
    { name: "Healthy", jsonPath: ".status.readyReplicas" },
    { name: "Primary", jsonPath: ".status.primary" },
    { name: "Version", jsonPath: ".status.version" },
    { name: "Archiving", jsonPath: '.status.conditions[?(@.type=="Archiving")].status', type: "string" },
    { name: "Last backup", jsonPath: ".status.lastBackup.time", type: "date" },
  ],
});

export type PostgresCluster = ObjectOf<typeof PostgresCluster>;
