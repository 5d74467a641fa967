import type { WatchOptions } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import { backoff, pause } from "../../wire/time.ts";
import { type Candidate, holderOf, Lease, type StoredLease } from "./lease.ts";

interface Sighting {
  readonly lease: StoredLease;
  /** When this process first saw the Lease's present renewal. */
  readonly at: number;
}

/**
 * Times other processes' Leases on this process's own clock, since theirs may differ.
 * Its watch only makes things prompt: each decision rests on a fresh read and a compare-and-swap.
 */
export class LeaseObserver {
  readonly #candidate: Candidate;
  readonly #sightings = new Map<string, Sighting>();
  #news = new AbortController();

  constructor(candidate: Candidate) {
    this.#candidate = candidate;
  }

  /** Runs until the signal aborts, and never rejects. */
  async watch(select: WatchOptions, signal: AbortSignal): Promise<void> {
    const { client, interval } = this.#candidate;
    let { resourceVersion } = select;
    signal.addEventListener("abort", () => this.wake(), { once: true });
    for (let failures = 1; !signal.aborted; failures++) {
      await client
        .watch(Lease, { ...select, resourceVersion, signal }, (event) => {
          failures = 1;
          resourceVersion =
            event.type === "BOOKMARK" ? event.resourceVersion : event.object.metadata.resourceVersion;
          if (event.type !== "BOOKMARK" && (this.note(event.object) || event.type === "DELETED")) this.wake();
        })
        // The reads beside it report whatever is wrong.
        .catch((error: unknown) => {
          if (isApiError(error)) resourceVersion = undefined;
        });
      await pause(backoff(failures, 100, interval), signal);
    }
  }

  /** Records a state of a Lease, and says whether more than its renewal has changed. */
  note(lease: StoredLease): boolean {
    const last = this.#sightings.get(lease.metadata.name);
    const sameHolder = last !== undefined && holderOf(last.lease) === holderOf(lease);
    const unrenewed = sameHolder && last.lease.spec?.renewTime === lease.spec?.renewTime;
    this.#sightings.set(lease.metadata.name, { lease, at: unrenewed ? last.at : performance.now() });
    const annotations = (each: StoredLease): string => JSON.stringify(each.metadata.annotations);
    return !sameHolder || annotations(last.lease) !== annotations(lease);
  }

  /** For how many milliseconds someone else may still hold the Lease. Deleting it does not stop its holder. */
  timeLeft(name: string): number {
    const sighting = this.#sightings.get(name);
    const holder = holderOf(sighting?.lease);
    if (!sighting || !holder || holder === this.#candidate.identity) return 0;
    const seconds = sighting.lease.spec?.leaseDurationSeconds;
    return Math.max(
      0,
      sighting.at + (seconds ? seconds * 1000 : this.#candidate.duration) - performance.now(),
    );
  }

  /** The Leases missing from a list whose holders may still be at work. The rest are forgotten. */
  vanished(listed: readonly StoredLease[]): StoredLease[] {
    const present = new Set(listed.map(({ metadata }) => metadata.name));
    const held: StoredLease[] = [];
    for (const [name, { lease }] of this.#sightings) {
      if (present.has(name)) continue;
      if (this.timeLeft(name) > 0) held.push(lease);
      else this.#sightings.delete(name);
    }
    return held;
  }

  /** Ends the present or the next `rest` at once. */
  wake(): void {
    this.#news.abort();
  }

  /** Waits until there is news, a Lease runs out, or it is time to look again. */
  async rest(): Promise<void> {
    const left = [...this.#sightings.keys()].map((name) => this.timeLeft(name)).filter((time) => time > 0);
    await pause(Math.ceil(Math.min(this.#candidate.interval, ...left)), this.#news.signal);
    this.#news = new AbortController();
  }
}
