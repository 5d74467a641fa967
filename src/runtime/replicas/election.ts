import type { Client } from "../../client/api.ts";
import type { Duration } from "../../wire/duration.ts";
import { SetpointError } from "../../wire/errors.ts";
import { isDnsSubdomain } from "../../wire/names.ts";
import type { Labels } from "../../wire/selector.ts";
import type { Logger } from "../log.ts";
import { demand } from "./authority.ts";
import { briefly, type Candidate, candidateOf, holderOf, Lease, Setbacks } from "./lease.ts";
import { LeaseObserver } from "./observer.ts";
import { Tenure } from "./tenure.ts";

/** Which election to stand in. */
export interface ElectionOptions {
  /** It needs get, list, watch, create and update on Leases. */
  readonly client: Client;
  /** The Lease's name. */
  readonly name: string;
  /** The client's by default. */
  readonly namespace?: string;
  /** Names this process in the Lease; the host's name by default. A random suffix is added. */
  readonly identity?: string;
  /** How long a silent leader keeps the lead: whole seconds, 15 s by default. */
  readonly leaseDuration?: Duration;
  /** Withdraws from the election. */
  readonly signal?: AbortSignal;
  readonly log?: Logger;
}

/** One unbroken term as the leader. */
export interface Leadership {
  readonly identity: string;
  /** Aborts when the lead is lost, or the election's own signal aborts. */
  readonly signal: AbortSignal;
  /** Whether the Lease is certainly still held. Ask just before each act: a signal can be late after a freeze. */
  isValid(): boolean;
  /** The election's client, refusing every request once the Lease may have lapsed. */
  readonly client: Client;
}

/**
 * Calls `work` whenever this process is elected. If the lead is lost, it waits for `work` to end and stands
 * again. Otherwise it releases the Lease when `work` ends, and ends as `work` did.
 */
export async function whileLeader(
  options: ElectionOptions,
  work: (leadership: Leadership) => Promise<void> | void,
): Promise<void> {
  const { client, name, namespace, signal = new AbortController().signal } = options;
  if (!isDnsSubdomain(name)) {
    throw new SetpointError(
      `${JSON.stringify(name)} cannot name a Lease: use lower-case letters, digits and dashes.`,
    );
  }
  const candidate = candidateOf(client.derive({ namespace }), options);
  await campaign(candidate, { name, signal }, (term) =>
    work({
      ...term,
      identity: candidate.identity,
      client: client.derive({ beforeSend: () => demand(term) }),
    }),
  );
}

export interface Campaign {
  readonly name: string;
  readonly labels?: Labels;
  readonly signal: AbortSignal;
  /** Called when another process is first seen to lead. */
  onStandby?(leader: string): void;
}

export async function campaign(
  candidate: Candidate,
  contest: Campaign,
  work: (term: Pick<Leadership, "signal" | "isValid">) => Promise<void> | void,
): Promise<void> {
  const setbacks = new Setbacks(candidate);
  for (;;) {
    const tenure = await win(candidate, contest, setbacks);
    if (!tenure) return;
    const { term } = tenure;
    const signal = AbortSignal.any([term.signal, contest.signal]);
    try {
      if (!signal.aborted) await work({ signal, isValid: () => term.isValid() });
      if (term.isValid()) return;
    } catch (error) {
      // Work that is cut short usually ends by throwing.
      if (term.isValid() && !signal.aborted) throw error;
    } finally {
      await tenure.release();
    }
  }
}

/** Resolves once the Lease is ours, or to `undefined` if the campaign is called off. */
async function win(candidate: Candidate, contest: Campaign, setbacks: Setbacks): Promise<Tenure | undefined> {
  const { name, labels, signal } = contest;
  const observer = new LeaseObserver(candidate);
  const over = new AbortController();
  const watching = observer.watch(
    { fields: `metadata.name=${name}` },
    AbortSignal.any([signal, over.signal]),
  );
  let leader: string | undefined;
  try {
    while (!signal.aborted) {
      try {
        const lease = await briefly(candidate, signal).find(Lease, name);
        if (lease) observer.note(lease);
        if (observer.timeLeft(name) === 0) {
          const tenure = await Tenure.take(candidate, { name, labels }, lease);
          setbacks.worked();
          return tenure;
        }
        setbacks.worked();
        const holder = holderOf(lease);
        if (holder && holder !== leader) contest.onStandby?.(holder);
        leader = holder;
        await observer.rest();
      } catch (error) {
        await setbacks.endure(error, signal);
      }
    }
    return undefined;
  } finally {
    over.abort();
    await watching;
  }
}
