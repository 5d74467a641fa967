import { digest } from "../../wire/names.ts";
import type { Authority, Permit, Workload } from "./authority.ts";
import { Holdings } from "./holdings.ts";
import type { Meeting } from "./join.ts";
import { briefly, type Candidate, Lease, Setbacks } from "./lease.ts";
import { Roster, SHARES_ANNOTATION } from "./roster.ts";
import { deal, formatShares, type Shares } from "./shares.ts";
import { Tenure } from "./tenure.ts";

/**
 * Each replica works on its own shares. It writes a claim into its own Lease, then reads all the Leases, and
 * takes a share only if no other claims it. Of two that claim one share, the later reader must see the other.
 */
export class ShardAuthority implements Authority {
  readonly #candidate: Candidate;
  readonly #meeting: Meeting;
  readonly #roster: Roster;
  readonly #setbacks: Setbacks;
  readonly #leaving = new AbortController();
  #running: Promise<void> | undefined;
  #holdings: Holdings | undefined;
  #dealt: { readonly among: string; readonly ours: Shares } | undefined;
  #shown = 0;

  constructor(candidate: Candidate, meeting: Meeting) {
    this.#candidate = candidate;
    this.#meeting = meeting;
    this.#roster = new Roster(candidate, meeting.operator);
    this.#setbacks = new Setbacks(candidate);
  }

  readonly caches = (key: string): boolean => this.#holdings?.caches(key) ?? false;

  permitFor(key: string): Permit | undefined {
    return this.#holdings?.permitFor(key);
  }

  start(workload: Workload): Promise<void> {
    this.#show();
    return new Promise((settled, failed) => {
      this.#running = this.#run(workload, settled).then(settled, failed);
    });
  }

  async leave(): Promise<void> {
    this.#leaving.abort();
    await this.#running;
  }

  async #run(workload: Workload, settled: () => void): Promise<void> {
    const { signal } = this.#leaving;
    const { identity } = this.#candidate;
    const metadata = {
      name: `${this.#meeting.operator}-shard-${digest(identity, 12)}`,
      labels: this.#roster.labels,
      annotations: { [SHARES_ANNOTATION]: formatShares(0n) },
    };
    while (!signal.aborted) {
      let tenure: Tenure;
      try {
        const former = await briefly(this.#candidate, signal).find(Lease, metadata.name);
        tenure = await Tenure.take(this.#candidate, metadata, former);
      } catch (error) {
        await this.#setbacks.endure(error, signal);
        continue;
      }
      const holdings = new Holdings(tenure.term, workload, () => {
        this.#show();
        this.#roster.wake();
      });
      this.#holdings = holdings;
      try {
        await this.#serve(tenure, holdings, settled);
        if (!signal.aborted) this.#meeting.log.warn("Lost its shares, and will join again");
      } finally {
        await holdings.abandon();
        await tenure.release({ remove: true });
      }
    }
  }

  async #serve(tenure: Tenure, holdings: Holdings, settled: () => void): Promise<void> {
    const signal = AbortSignal.any([tenure.term.signal, this.#leaving.signal]);
    // Absent when a write's outcome is unknown.
    let published: Shares | undefined = 0n;
    while (!signal.aborted) {
      try {
        const { members, claimed } = await this.#roster.read(signal);
        this.#setbacks.worked();
        const wanted = this.#due(members);
        void holdings.lose(holdings.shares & ~wanted);
        void holdings.gain(wanted & (published ?? 0n) & ~claimed & ~holdings.shares);
        const claim = wanted | holdings.shares;
        if (claim === published) {
          if (holdings.count("loading") === 0) settled();
          await this.#roster.rest(signal);
        } else {
          published = undefined;
          await tenure.publish({ [SHARES_ANNOTATION]: formatShares(claim) });
          published = claim;
        }
      } catch (error) {
        await this.#setbacks.endure(error, signal);
      }
    }
  }

  /** The shares that fall to this replica beside these others. */
  #due(others: readonly string[]): Shares {
    const { identity } = this.#candidate;
    const among = JSON.stringify(others.toSorted());
    if (this.#dealt?.among !== among)
      this.#dealt = { among, ours: deal([identity, ...others]).get(identity) ?? 0n };
    return this.#dealt.ours;
  }

  #show(): void {
    const { metrics, log } = this.#meeting;
    const shares = this.#holdings?.count("working") ?? 0;
    metrics
      .gauge({ name: "setpoint_shares", help: "The shares, of 256, on which this replica works." })()
      .set(shares);
    if (shares !== this.#shown) log.info("Shares changed", { shares, identity: this.#candidate.identity });
    this.#shown = shares;
  }
}
