import { isApiError } from "../../client/errors.ts";
import type { Labels } from "../../wire/selector.ts";
import { briefly, type Candidate, holderOf, Lease, type StoredLease, vacate } from "./lease.ts";
import { LeaseObserver } from "./observer.ts";
import { ALL_SHARES, parseShares, type Shares } from "./shares.ts";

export const REPLICA_LABEL = "setpoint.dev/replica-of";
export const SHARES_ANNOTATION = "setpoint.dev/shares";

/** The other replicas, at one moment. */
export interface Peers {
  /** The identities of those that take shares. */
  readonly members: readonly string[];
  /** What any of them may be working on. A leader claims everything, so the two modes never overlap. */
  readonly claimed: Shares;
}

/** The Leases of one operator's replicas. */
export class Roster {
  readonly labels: Labels;
  readonly #observer: LeaseObserver;
  readonly #candidate: Candidate;
  #version: string | undefined;
  #watchingUntil: AbortSignal | undefined;

  constructor(candidate: Candidate, operator: string) {
    this.#candidate = candidate;
    this.labels = { [REPLICA_LABEL]: operator };
    this.#observer = new LeaseObserver(candidate);
  }

  /** Call after a `read`. Waits until another is due, and keeps watching until the signal aborts. */
  async rest(signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    if (this.#watchingUntil !== signal)
      void this.#observer.watch({ labels: this.labels, resourceVersion: this.#version }, signal);
    this.#watchingUntil = signal;
    await this.#observer.rest();
  }

  wake(): void {
    this.#observer.wake();
  }

  /** Reads the server's newest state, and retires the Leases that have run out. */
  async read(signal: AbortSignal): Promise<Peers> {
    const { items, resourceVersion } = await briefly(this.#candidate, signal).list(Lease, {
      labels: this.labels,
    });
    this.#version = resourceVersion;
    for (const lease of items) this.#observer.note(lease);
    const others = items.filter((lease) => holderOf(lease) !== this.#candidate.identity);
    const expired = others.filter(({ metadata }) => this.#observer.timeLeft(metadata.name) === 0);
    const live = others.filter((lease) => !expired.includes(lease));
    const claims = [...live, ...this.#observer.vanished(items)].map(claimOf);
    for (const lease of expired) await this.#retire(lease, signal);
    return {
      members: live.filter(isMember).flatMap((lease) => holderOf(lease) ?? []),
      claimed: claims.reduce((all, claim) => all | claim, 0n),
    };
  }

  /** The swap proves that no renewal has landed, and makes any later one fail. A 409 voids the reading. */
  async #retire(lease: StoredLease, signal: AbortSignal): Promise<void> {
    const client = briefly(this.#candidate, signal);
    const { name, resourceVersion } = (holderOf(lease) ? await vacate(client, lease) : lease).metadata;
    if (!isMember(lease)) return;
    await client.delete(Lease, name, { preconditions: { resourceVersion } }).catch((error: unknown) => {
      if (!isApiError(error, 404)) throw error;
    });
  }
}

function isMember({ metadata }: StoredLease): boolean {
  return metadata.annotations?.[SHARES_ANNOTATION] !== undefined;
}

function claimOf({ metadata }: StoredLease): Shares {
  const text = metadata.annotations?.[SHARES_ANNOTATION];
  return text === undefined ? ALL_SHARES : parseShares(text);
}
