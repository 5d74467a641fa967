import { SupersededError } from "../outcome.ts";

/** The right to write for some objects, during one unbroken term. Once it has lapsed it stays so. */
export interface Permit {
  /** Reads the clock, so it is right even in a process that has only just been thawed. */
  isValid(): boolean;
}

/** Picks objects by key. */
export type KeyFilter = (key: string) => boolean;

/** Decides which objects this replica acts on. */
export interface Authority {
  /** For sharded replicas: whether the caches keep this primary object and its children. */
  readonly caches?: KeyFilter;
  /** Absent if this replica may start nothing for the object. */
  permitFor(key: string): Permit | undefined;
  /** Call once the caches are synced. Rejects if the replicas cannot be coordinated. */
  start(workload: Workload): Promise<void>;
  /** Call once all work has ended. */
  leave(): Promise<void>;
}

/** The work that an authority turns on and off. */
export interface Workload {
  /** Resolves once the caches show all that happened before the call. */
  catchUp(signal: AbortSignal): Promise<void>;
  /** Queues these objects. */
  begin(which: KeyFilter): void;
  /** Lets their reconciles go on for the grace, aborts them, and resolves once they have ended. */
  end(which: KeyFilter, grace: number): Promise<void>;
  /** Drops from the caches what the authority no longer wants there. */
  evict(): void;
}

/** Whoever holds this key, which no object has, does the work that needs doing only once. */
export const CHORES = "/chores";

/** The replica may no longer act for the object. */
export class DeposedError extends SupersededError {
  override name = "DeposedError";
  override message = "This replica is no longer in charge of the object.";
}

export function demand(permit: Permit): void {
  if (!permit.isValid()) throw new DeposedError();
}

/** The authority of a replica that runs alone. */
export function soleAuthority(): Authority {
  const permit: Permit = { isValid: () => true };
  return {
    permitFor: () => permit,
    start: async (workload) => workload.begin(() => true),
    leave: async () => undefined,
  };
}
