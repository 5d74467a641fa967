import { field, type ObjectOf, resource, z } from "setpoint";
import { s3Storage } from "setpoint/stateful";

export const backupFacts = z.object({
  completedAt: z.iso.datetime(),
  location: z.string(),
  s3: s3Storage(),
  key: z.string(),
  claim: z.string(),
  revision: z.string().describe("It holds every write up to this revision"),
  version: z.string().describe("Of the etcd that made it"),
  size: z.int(),
  sha256: z.string(),
  lineage: z.string(),
  oldestKeptKey: z.string().describe("Earlier keys of its series were deleted"),
});

export const EtcdBackup = resource({
  group: "etcd.setpoint.dev",
  version: "v1",
  kind: "EtcdBackup",
  description: "One verified snapshot of an EtcdCluster",
  spec: z.object({
    cluster: field.immutable(
      z
        .string()
        .max(40)
        .regex(/^[a-z][-a-z0-9]*$/),
    ),
    s3: s3Storage().optional().describe("By default the cluster's; with neither, a volume of its own"),
    retention: field
      .immutable(z.object({ series: z.string().regex(/^[a-z][-a-z0-9]{0,29}$/), keep: z.int().min(1) }))
      .optional()
      .describe("Once this one is verified, all but the newest of its series are deleted"),
  }),
  status: backupFacts,
  columns: [
    { name: "Cluster", jsonPath: ".spec.cluster" },
    { name: "Completed", jsonPath: ".status.completedAt" },
    { name: "Revision", jsonPath: ".status.revision" },
    { name: "Bytes", jsonPath: ".status.size" },
    { name: "Location", jsonPath: ".status.location", priority: 1 },
  ],
});

export type EtcdBackup = ObjectOf<typeof EtcdBackup>;
