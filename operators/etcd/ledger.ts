// The operator's record of one cluster. It is stored beside the volumes: see docs/etcd.md.
import { z } from "setpoint";
import type { ResourceRequirements } from "setpoint/kinds";
import type { PodSettings, S3Storage } from "setpoint/stateful";

/** Everything that takes a restart to change. */
const settings = z.object({
  version: z.string(),
  image: z.string(),
  options: z.record(z.string(), z.string()),
  quota: z.number(),
  history: z.string(),
  resources: z.custom<ResourceRequirements>(),
  pod: z.custom<PodSettings>(),
  trust: z.object({ client: z.string(), peer: z.string() }),
});

/** What a first member's data is made from: another member's volume, or a snapshot in S3 or on a volume. */
const source = z.object({
  title: z.string(),
  survivor: z.string().optional(),
  s3: z.custom<S3Storage>().optional(),
  key: z.string().optional(),
  claim: z.string().optional(),
  sha256: z.string().optional(),
});

const entry = z.object({
  /** Also of its Pod and its claim. A name is never used twice. */
  name: z.string(),
  /** A first member is "seeding", and any other "joining" and then "learner", before it is a "voter". */
  phase: z.enum(["seeding", "joining", "learner", "voter", "removed", "setAside"]),
  settings,
  /** It has been healthy with these settings. */
  proven: z.boolean(),
  source: source.optional(),
  /** The size and class that the spec gave when it was added. */
  asked: z.string().optional(),
  id: z.string().optional(),
  /** Where it last ran. */
  node: z.string().optional(),
  restarts: z.number().optional(),
  /** Counts only while the others have quorum. */
  downSince: z.number().optional(),
  slowSince: z.number().optional(),
  outages: z.array(z.number()).optional(),
  /** The revision at which it was last defragmented. */
  defragmented: z.string().optional(),
});

export const ledgerSchema = z.object({
  format: z.literal(1),
  lineage: z.string(),
  /** It is part of every member's address, so the volumes work nowhere else. */
  namespace: z.string(),
  /** The number of the next member. */
  next: z.number(),
  members: z.array(entry),
  /** Once true, no member is ever started with a new, empty cluster. */
  formed: z.boolean(),
  clusterID: z.string().optional(),
  clusterVersion: z.string().optional(),
  /** The last settings that every member ran. */
  settled: settings.optional(),
  /** The backup that an upgrade is waiting for. */
  snapshot: z.string().optional(),
  /** The revision at which the last restore or recovery began to serve. An older backup must be bumped past it. */
  floor: z.string().optional(),
  defaultQuota: z.number(),
  grownQuota: z.number().optional(),
  grownVolume: z.number().optional(),
  /** Under NOSPACE: the last compaction, after which each member is defragmented once. */
  compaction: z.object({ revision: z.string(), time: z.number() }).optional(),
  /** When most volumes were first seen to be lost. */
  doomedSince: z.number().optional(),
  /** During a recovery: the survivors, which are stopped. */
  recovering: z.array(z.string()).optional(),
  recovery: z.object({ time: z.string(), message: z.string() }).optional(),
});

export type Ledger = z.output<typeof ledgerSchema>;
export type Entry = z.output<typeof entry>;
export type Settings = z.output<typeof settings>;
export type Source = z.output<typeof source>;
