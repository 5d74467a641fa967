import { isApiError } from "../../client/errors.ts";
import { messageOf } from "../../wire/errors.ts";
import type { ObjectMeta } from "../../wire/object.ts";
import { pause } from "../../wire/time.ts";
import { briefly, type Candidate, holderOf, Lease, microTime, type StoredLease, vacate } from "./lease.ts";
import { now, Term } from "./term.ts";

/** A stop must not wait long for a server that is gone: the Lease then lapses by itself. */
const RELEASE_LIMIT = 2000;

/** A Lease that this process holds, and renews until it is lost or released. */
export class Tenure {
  readonly term: Term;
  readonly #candidate: Candidate;
  #lease: StoredLease;
  #annotations: ObjectMeta["annotations"];
  #lastRenewal: Promise<unknown> = Promise.resolve();

  private constructor(candidate: Candidate, lease: StoredLease, term: Term) {
    this.#candidate = candidate;
    this.#lease = lease;
    this.term = term;
    void this.#keepRenewing();
  }

  /** Creates the Lease, or takes over `previous`. Rejects with a 409 if someone else got there first. */
  static async take(
    candidate: Candidate,
    { name, labels, annotations }: ObjectMeta,
    previous: StoredLease | undefined,
  ): Promise<Tenure> {
    const { identity, duration, validity } = candidate;
    const time = microTime();
    const changesHands = previous !== undefined && holderOf(previous) !== identity;
    const wanted = {
      metadata: {
        ...previous?.metadata,
        name,
        labels: { ...previous?.metadata.labels, ...labels },
        annotations: { ...previous?.metadata.annotations, ...annotations },
      },
      spec: {
        holderIdentity: identity,
        leaseDurationSeconds: duration / 1000,
        acquireTime: time,
        renewTime: time,
        leaseTransitions: (previous?.spec?.leaseTransitions ?? 0) + Number(changesHands),
      },
    };
    const sentAt = now();
    const client = briefly(candidate);
    const lease = await (previous ? client.update(Lease, wanted) : client.create(Lease, wanted));
    return new Tenure(candidate, lease, new Term(validity, sentAt));
  }

  /** Renews at once, with these annotations from now on. */
  publish(annotations: ObjectMeta["annotations"]): Promise<void> {
    this.#annotations = annotations;
    return this.#renew();
  }

  /** Ends the term, and frees the Lease if it can. Call it only once all work under the term has ended. */
  async release({ remove = false } = {}): Promise<void> {
    this.term.end();
    await this.#lastRenewal;
    const client = this.#candidate.client.derive({ signal: AbortSignal.timeout(RELEASE_LIMIT) });
    const { name } = this.#lease.metadata;
    // A renewal that was cut off can land between the read and the write, once.
    for (let attempt = 0; attempt < 2; attempt++) {
      try {
        const live = await client.find(Lease, name);
        if (!live || holderOf(live) !== this.#candidate.identity) return;
        const { resourceVersion } = (await vacate(client, live)).metadata;
        if (remove) await client.delete(Lease, name, { preconditions: { resourceVersion } });
        return;
      } catch (error) {
        if (isApiError(error, 404, 409)) continue;
        return this.#candidate.log?.warn("Could not release the Lease", { error: messageOf(error) });
      }
    }
  }

  async #keepRenewing(): Promise<void> {
    const { interval, log } = this.#candidate;
    for (let wait = interval; this.term.isValid(); ) {
      await pause(wait, this.term.signal);
      try {
        await this.#renew();
        wait = interval;
      } catch (error) {
        if (this.term.isValid()) log?.warn("Could not renew the Lease", { error: messageOf(error) });
        wait = interval / 4;
      }
    }
  }

  #renew(): Promise<void> {
    const renewal = this.#lastRenewal.then(() => this.#send());
    this.#lastRenewal = renewal.catch(() => undefined);
    return renewal;
  }

  async #send(again = true): Promise<void> {
    if (!this.term.isValid()) throw this.term.signal.reason;
    const client = briefly(this.#candidate, this.term.signal);
    const { metadata, spec } = this.#lease;
    const sentAt = now();
    try {
      this.#lease = await client.update(Lease, {
        metadata: { ...metadata, annotations: { ...metadata.annotations, ...this.#annotations } },
        spec: { ...spec, renewTime: microTime() },
      });
      this.term.extend(sentAt);
    } catch (error) {
      if (!isApiError(error, 404, 409) || !again) throw error;
      // The change may be our own renewal, whose reply was lost, or someone's label.
      const live = await client.find(Lease, metadata.name);
      if (live?.metadata.uid === metadata.uid && holderOf(live) === this.#candidate.identity)
        this.#lease = live;
      else this.term.end();
      return this.#send(false);
    }
  }
}
