// What passes between the operator and its agents, besides the ledger. Older agents stay in use, so fields are only added.
import { createHash } from "node:crypto";
import { z } from "setpoint";

export const BRIEF_KEY = "brief.json";
export const REPORT_KEY = "report.json";

export interface Database {
  readonly name: string;
  readonly owner: string;
  /** SCRAM verifiers, of the owner and of its second login. One with none cannot log in. */
  readonly verifiers: readonly [string | null, string | null];
  readonly extensions: readonly string[];
  readonly drop?: boolean;
}

/** In a Secret. Nothing in it bears on who is primary. */
export interface Brief {
  readonly tls: { readonly epoch: string; readonly ca: string; readonly cert: string; readonly key: string };
  readonly databases: readonly Database[];
}

/** What is true of one epoch and duty only. */
const standing = z.object({
  state: z.enum([
    "starting",
    "initialising",
    "restoring",
    "empty",
    "cloning",
    "rewinding",
    "catchingUp",
    "streaming",
    "detached",
    "primary",
    "stopped",
  ]),
  problem: z.string().optional(),
  /** Of a standby: it has tried to reach the primary, and failed. */
  primaryLost: z.boolean().optional(),
  /** Of a primary, and of one that is detached. */
  timeline: z.number().optional(),
  /** Of one that is detached: the end of its log, which can no longer move. */
  lsn: z.string().optional(),
  /** Of a primary that has drained: where its shutdown checkpoint begins. */
  shutdown: z.string().optional(),
  /** Of a primary: the standbys that it hears from. */
  attached: z.array(z.string()).optional(),
  /** Of a primary: the revision of `listed` that is in force, and whose standbys have all that came before it. */
  proven: z.number().optional(),
  /** Of a primary: by each database's digest, what is wrong, or "". */
  databases: z.record(z.string(), z.string()).optional(),
  lag: z.record(z.string(), z.object({ bytes: z.number(), seconds: z.number() })).optional(),
});

const lasting = z.object({
  /** The UID of its Pod. */
  pod: z.string(),
  epoch: z.number(),
  version: z.string().optional(),
  systemID: z.string().optional(),
  tls: z.string().optional(),
  restartedAt: z.number().optional(),
  parameters: z
    .object({
      digest: z.string(),
      /** Those that wait for a restart. */
      pending: z.array(z.string()),
      /** One of them is a limit that must be lowered on the primary first. */
      lowers: z.boolean(),
      problem: z.string().optional(),
    })
    .optional(),
  archive: z.object({ folder: z.string(), waiting: z.number(), problem: z.string().optional() }).optional(),
  usage: z
    .object({ connections: z.number(), most: z.number(), load: z.number(), bytes: z.number() })
    .optional(),
  disk: z.object({ used: z.number(), size: z.number() }).optional(),
});

const report = lasting.extend(standing.shape);

export type Standing = z.output<typeof standing>;
export type Lasting = z.output<typeof lasting>;
export type Report = z.output<typeof report>;

export function reportIn(text: string | undefined): Report | undefined {
  try {
    return report.parse(JSON.parse(text ?? ""));
  } catch {
    return undefined;
  }
}

/** The same for equal values, whatever the order of their keys. */
export function digestOf(value: unknown): string {
  const sorted = (_key: string, each: unknown): unknown =>
    each && typeof each === "object" && !Array.isArray(each)
      ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1)))
      : each;
  return createHash("sha256").update(JSON.stringify(value, sorted)).digest("hex").slice(0, 12);
}

/** The role that takes turns with an owner, so that a password can change with no gap. */
export function secondLogin(owner: string): string {
  return `${owner}~2`;
}
