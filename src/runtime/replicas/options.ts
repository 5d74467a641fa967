import type { Duration } from "../../wire/duration.ts";

/** How the replicas of an operator share its work. */
export interface ReplicaOptions {
  /** "leader": one works while the others stand by. "sharded": each works on its own share. */
  readonly mode: "leader" | "sharded";
  /** Names this replica in Leases; the host's name by default. A random suffix is added. */
  readonly identity?: string;
  /** How long a silent replica keeps its work: whole seconds, 15 s by default. */
  readonly leaseDuration?: Duration;
}
