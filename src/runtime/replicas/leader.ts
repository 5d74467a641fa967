import { once } from "node:events";
import type { Authority, Permit, Workload } from "./authority.ts";
import { campaign, type Leadership } from "./election.ts";
import type { Meeting } from "./join.ts";
import { type Candidate, Setbacks } from "./lease.ts";
import { Roster } from "./roster.ts";

/** One replica works on everything, while the others keep their caches warm. */
export class LeaderAuthority implements Authority {
  readonly #candidate: Candidate;
  readonly #meeting: Meeting;
  readonly #roster: Roster;
  readonly #leaving = new AbortController();
  #campaign: Promise<void> | undefined;
  #term: Permit | undefined;
  #hasStarted = false;

  constructor(candidate: Candidate, meeting: Meeting) {
    this.#candidate = candidate;
    this.#meeting = meeting;
    this.#roster = new Roster(candidate, meeting.operator);
  }

  permitFor(): Permit | undefined {
    return this.#term?.isValid() ? this.#term : undefined;
  }

  start(workload: Workload): Promise<void> {
    const { operator: name, log } = this.#meeting;
    this.#show(0);
    return new Promise((started, failed) => {
      const settled = (): void => {
        this.#hasStarted = true;
        started();
      };
      const onStandby = (leader: string): void => {
        log.info("Standing by", { leader });
        settled();
      };
      const contest = { name, labels: this.#roster.labels, signal: this.#leaving.signal, onStandby };
      this.#campaign = campaign(this.#candidate, contest, (term) => this.#lead(term, workload, settled)).then(
        settled,
        failed,
      );
    });
  }

  async leave(): Promise<void> {
    this.#leaving.abort();
    await this.#campaign;
  }

  async #lead(
    term: Pick<Leadership, "signal" | "isValid">,
    workload: Workload,
    settled: () => void,
  ): Promise<void> {
    const { log } = this.#meeting;
    await this.#outlastShards(term.signal, settled);
    await workload.catchUp(term.signal);
    if (term.signal.aborted) return;
    const ended = once(term.signal, "abort");
    this.#term = term;
    this.#show(1);
    log.info("Leading", { identity: this.#candidate.identity });
    workload.begin(() => true);
    settled();
    await ended;
    this.#term = undefined;
    this.#show(0);
    if (!this.#leaving.signal.aborted) log.warn("Lost the lead, and will stand by");
    await workload.end(() => true, 0);
  }

  /** A rolling update that changes the mode has replicas of both modes for a while. */
  async #outlastShards(term: AbortSignal, settled: () => void): Promise<void> {
    const setbacks = new Setbacks(this.#candidate);
    // Only a start can fail. Giving up later would leave a healthy-looking replica that never leads.
    if (this.#hasStarted) setbacks.worked();
    const over = new AbortController();
    const signal = AbortSignal.any([term, over.signal]);
    for (let waits = 0; !signal.aborted; ) {
      try {
        if ((await this.#roster.read(signal)).claimed === 0n) return over.abort();
        setbacks.worked();
        if (waits++ === 0) this.#meeting.log.info("Waiting for sharded replicas to stop");
        settled();
        await this.#roster.rest(signal);
      } catch (error) {
        await setbacks.endure(error, signal);
      }
    }
  }

  #show(leading: 0 | 1): void {
    const { metrics, operator } = this.#meeting;
    const help = "1 if this replica is the leader, and 0 if it stands by.";
    metrics
      .gauge({ name: "leader_election_master_status", help, labels: ["name"] })(operator)
      .set(leading);
  }
}
