import { field, type ObjectOf, resource, z } from "setpoint";
import {
  durationWithin,
  imageOverride,
  podSettings,
  retainedVolumes,
  s3Storage,
  sizeFrom,
  tlsSettings,
  volumeSettings,
} from "setpoint/stateful";
import { CLUSTER_RULES, OPTION_RULES } from "./rules.ts";

const restore = field.rule(
  z.object({
    backup: z.string().min(1).max(253).optional().describe("An EtcdBackup in this namespace"),
    s3: s3Storage().optional().describe("With key, a snapshot that no EtcdBackup describes"),
    key: z.string().min(1).max(1024).optional().describe("The snapshot's whole key in the bucket"),
  }),
  {
    rule: "has(self.backup) ? !has(self.s3) && !has(self.key) : has(self.s3) && has(self.key)",
    message: "give either backup, or s3 and key",
  },
);

const spec = z.object({
  replicas: z
    .int()
    .min(1)
    .max(7)
    .default(3)
    .describe("How many members. An odd number makes the most of them"),
  version: z
    .string()
    .max(12)
    .regex(/^3\.[4-7]\.\d{1,3}$/)
    .default("3.5.16"),
  image: imageOverride(),
  storage: z
    .object({
      ...volumeSettings({ least: "1Gi", usual: "8Gi" }),
      ...retainedVolumes(),
    })
    .prefault({}),
  quota: sizeFrom("4Mi")
    .optional()
    .describe("The most that the database may hold; 2Gi, or what the first volume allowed"),
  options: field
    .rule(z.record(z.string(), field.intOrString()).meta({ maxProperties: 50 }), ...OPTION_RULES)
    .default({})
    .describe("More flags for etcd, without their dashes"),
  resources: field.resources().optional(),
  pod: podSettings().optional(),
  tls: tlsSettings(),
  backup: z
    .object({
      s3: s3Storage(),
      schedule: z.string().max(100).optional().describe("A cron expression"),
      timeZone: z.string().min(1).max(100).default("UTC"),
      keep: z.int().min(1).max(1000).default(7).describe("How many scheduled backups"),
    })
    .optional(),
  upgradeBackups: z
    .int()
    .min(0)
    .max(100)
    .default(2)
    .describe("How many backups from before upgrades to keep. With 0, none is taken"),
  restore: restore.optional().describe("What a new cluster starts from"),
  revisionBump: z
    .int()
    .min(1)
    .max(1e15)
    .default(1e9)
    .describe("Added to the revision by a restore or a recovery"),
  recovery: z
    .object({
      from: field
        .set(z.enum(["Survivor", "Backup"]))
        .max(2)
        .default([])
        .describe("What may be used once most volumes are lost. Either can lose acknowledged writes"),
      after: durationWithin("5s", "720h").default("10m").describe("How long they must have been lost"),
    })
    .prefault({}),
  autopilot: z
    .object({
      replaceAfter: durationWithin("5s", "8760h").default("5m").describe("How long a member may be down"),
      history: durationWithin("10s", "8760h").default("1h").describe("Older revisions are compacted"),
      defragment: z.boolean().default(true),
      maxQuota: sizeFrom("4Mi").optional().describe("Lets the quota grow to this"),
    })
    .prefault({}),
});

const status = z.object({
  replicas: z.int().describe("Voting members"),
  readyReplicas: z.int(),
  selector: z.string(),
  members: z.array(
    z.object({
      name: z.string(),
      id: z.string().optional(),
      role: z.enum(["Leader", "Follower", "Learner", "Starting", "Leaving"]),
      healthy: z.boolean(),
      version: z.string(),
      node: z.string().optional(),
      problem: z.string().optional(),
    }),
  ),
  leader: z.string(),
  version: z.string().describe("The oldest that a member runs"),
  clusterVersion: z.string().max(8).describe("The minor version that etcd has agreed on"),
  clusterID: z.string(),
  lineage: z.string().describe("Tells this cluster's backups from a namesake's"),
  endpoint: z.string(),
  secret: z.string().describe("What clients connect with"),
  databaseSize: z.string(),
  quota: z.string(),
  volumeSize: z.string().max(24).describe("The largest that a volume has been granted"),
  lastBackup: z.object({ name: z.string(), time: z.iso.datetime() }),
  lastScheduleTime: z.iso.datetime(),
  lastRecovery: z
    .object({ time: z.iso.datetime(), message: z.string() })
    .describe("The last recovery, and what it cost"),
});

export const EtcdCluster = resource({
  group: "etcd.setpoint.dev",
  version: "v1",
  kind: "EtcdCluster",
  shortNames: ["etcd"],
  description: "An etcd cluster on persistent volumes",
  spec,
  status,
  rules: CLUSTER_RULES,
  scale: true,
  columns: [
    { name: "Replicas", jsonPath: ".spec.replicas" },
    { name: "Healthy", jsonPath: ".status.readyReplicas" },
    { name: "Leader", jsonPath: ".status.leader" },
    { name: "Version", jsonPath: ".status.version" },
    { name: "Database", jsonPath: ".status.databaseSize" },
    { name: "Last backup", jsonPath: ".status.lastBackup.time", type: "date" },
  ],
});

export type EtcdCluster = ObjectOf<typeof EtcdCluster>;
