import { field, type ObjectOf, resource, z } from "setpoint";
import { s3Storage } from "setpoint/stateful";
import { clusterName } from "./database.ts";

export const backupFacts = z.object({
  completedAt: z.iso.datetime().describe("Any later time can be restored"),
  location: z.string(),
  s3: s3Storage(),
  folder: z.string(),
  name: z.string().describe("In the archive"),
  version: z.string(),
  size: z.int(),
  sha256: z.string(),
  oldestKept: z.iso.datetime().describe("Backups that were completed before this were deleted"),
});

export const PostgresBackup = resource({
  group: "postgres.setpoint.dev",
  version: "v1",
  kind: "PostgresBackup",
  description: "One base backup of a PostgresCluster, in its archive",
  spec: z.object({ cluster: field.immutable(clusterName) }),
  status: backupFacts,
  columns: [
    { name: "Cluster", jsonPath: ".spec.cluster" },
    { name: "Completed", jsonPath: ".status.completedAt" },
    { name: "Bytes", jsonPath: ".status.size" },
    { name: "Location", jsonPath: ".status.location", priority: 1 },
  ],
});

export type PostgresBackup = ObjectOf<typeof PostgresBackup>;
