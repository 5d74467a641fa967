// The operator's record of one cluster, from which each agent takes its orders. See docs/postgres-design.md.
import { z } from "setpoint";
import type { ResourceRequirements } from "setpoint/kinds";
import type { PodSettings, S3Storage } from "setpoint/stateful";

/** What takes a new Pod to change. */
const launch = z.object({
  version: z.string(),
  image: z.string(),
  resources: z.custom<ResourceRequirements>(),
  pod: z.custom<PodSettings>(),
  /** The ConfigMap with the authority of the S3 store. */
  authority: z.string().optional(),
});

const parameters = z.record(z.string(), z.string());

const entry = z.object({
  /** Also of its Pod and its claim. A name is never used twice. */
  name: z.string(),
  /** A reader takes load, but never counts toward a commit and is never promoted. */
  reader: z.boolean(),
  /** "joined" once it has caught up. One that is "setAside" keeps its volume. */
  phase: z.enum(["joining", "joined", "leaving", "setAside"]),
  launch,
  parameters,
  /** A new value has the agent restart the server. */
  restartedAt: z.number().optional(),
  /** The UID of the claim on which it last was caught up. */
  claim: z.string().optional(),
  node: z.string().optional(),
  /** Since when its node is lost. */
  lostSince: z.number().optional(),
});

/** A commit waits for `acks` of the `names`. */
const quorum = z.object({ names: z.array(z.string()), acks: z.number() });

const archive = z.object({ s3: z.custom<S3Storage>(), folder: z.string() });

export const ledgerSchema = z.object({
  format: z.literal(1),
  /** It names the archive, so it changes with a major upgrade. */
  lineage: z.string(),
  /** The number of the next instance. */
  next: z.number(),
  major: z.number(),
  locale: z.string(),
  /** Once it is set, no instance runs initdb or a restore. */
  systemID: z.string().optional(),
  /** What the first instance is restored from. */
  source: archive.extend({ backup: z.string().optional(), time: z.string().optional() }).optional(),
  instances: z.array(entry),

  /** Raised when an election begins and when it ends. A report counts only in its own epoch. */
  epoch: z.number(),
  primary: z.string(),
  /** The primary's. The operator hands them out, so none is used twice. */
  timeline: z.number(),
  /** Until the primary has been promoted: since when, and where it stood. */
  promotion: z.object({ since: z.number(), lsn: z.string() }).optional(),
  /** Since when enough standbys have not reached the primary. */
  suspectSince: z.number().optional(),
  handover: z
    .object({
      /** While "draining" the primary shuts down cleanly. While "electing" everyone stands still. */
      stage: z.enum(["draining", "electing"]),
      since: z.number(),
      why: z.string(),
      to: z.string().optional(),
      /** Where the primary's shutdown checkpoint begins. */
      shutdown: z.string().optional(),
    })
    .optional(),
  lastHandover: z.object({ time: z.string(), from: z.string(), to: z.string(), why: z.string() }).optional(),

  /** What the primary is to wait for. */
  listed: quorum.extend({ revision: z.number() }),
  /** What an election may assume of every acknowledged commit. It is never stronger than `listed`. */
  proof: quorum,
  /** Clients are sent to it only once it has first been as durable as the spec says. */
  open: z.boolean(),

  archive: archive.optional(),
  upgrade: z
    .object({ stage: z.enum(["preparing", "running"]), since: z.number(), launch, parameters })
    .optional(),
  /** It is not tried again until the spec changes. */
  failedUpgrade: z.object({ generation: z.number(), message: z.string() }).optional(),
  /** How many readers the load calls for, and since when fewer would do. */
  readers: z.object({ count: z.number(), spareSince: z.number().optional() }),
});

export type Ledger = z.output<typeof ledgerSchema>;
export type Entry = z.output<typeof entry>;
export type Launch = z.output<typeof launch>;
export type Parameters = z.output<typeof parameters>;
export type Quorum = z.output<typeof quorum>;
export type Archive = z.output<typeof archive>;
export type Source = NonNullable<Ledger["source"]>;

export type Duty = "lead" | "drain" | "stand" | "follow" | "rest";

/** What an instance's agent is to do. */
export function dutyOf({ instances, handover, primary, upgrade }: Ledger, name: string): Duty {
  if (!instances.some((each) => each.name === name && each.phase !== "setAside")) return "rest";
  if (handover?.stage === "electing") return "stand";
  if (name !== primary) return "follow";
  return upgrade?.stage === "running" ? "rest" : handover ? "drain" : "lead";
}

export function majorOf(version: string): number {
  return Number.parseInt(version, 10);
}
