// Watches a primary's standbys, whatever else the agent is busy with. It stops a primary that is cut off from everyone.
import { dutyOf, type Ledger } from "../ledger.ts";
import { offsetOf } from "../positions.ts";
import { row } from "../server/sql.ts";
import { Bell } from "./bell.ts";
import type { Instance } from "./instance.ts";
import { roughly } from "./measures.ts";

interface Sender {
  readonly name: string;
  readonly flushed: string;
  readonly replied: string;
  readonly bytes: number;
  readonly seconds: number;
}

const SENDERS = `select json_agg(json_build_object('name', application_name, 'flushed', flush_lsn, 'replied', reply_time,
  'bytes', coalesce(pg_current_wal_flush_lsn() - replay_lsn, 0), 'seconds', coalesce(extract(epoch from replay_lag), 0)) order by application_name) as senders
from pg_stat_replication where flush_lsn is not null and usename = 'postgres'`;
/** Standbys reply each second. */
const SILENCE = 5000;
const LAG_EVERY = 10_000;

export class Watchdog {
  readonly #instance: Instance;
  readonly #bell = new Bell();
  /** Each standby's last reply, and when by our own clock it was new. */
  readonly #heard = new Map<string, { replied: string; at: number }>();
  #expected: { listed: Ledger["listed"]; mark: bigint } | undefined;
  #lagDue = 0;

  constructor(instance: Instance) {
    this.#instance = instance;
  }

  /** The list is proven once enough of its standbys have the log up to the mark. */
  expect(listed: Ledger["listed"], mark: bigint): void {
    this.#expected = { listed, mark };
    this.#bell.ring();
  }

  async run(signal: AbortSignal): Promise<void> {
    const instance = this.#instance;
    while (!signal.aborted) {
      if (instance.isPrimary && instance.server) await this.#look(signal);
      await this.#bell.wait(this.#expected ? 250 : 1000, signal);
    }
  }

  async #look(signal: AbortSignal): Promise<void> {
    const instance = this.#instance;
    const found = await row<{ senders: Sender[] | null }>(SENDERS, { timeout: 2000, signal }).catch(
      () => undefined,
    );
    if (signal.aborted) return;
    const names = instance.ledger.instances.map(({ name }) => name);
    const senders = (found?.senders ?? []).filter(({ name }) => names.includes(name));
    const now = performance.now();
    for (const { name, replied } of senders)
      if (this.#heard.get(name)?.replied !== replied) this.#heard.set(name, { replied, at: now });
    // One look that fails says nothing of the standbys.
    const isThere = (name: string): boolean => !found || senders.some((each) => each.name === name);
    const attached = names.filter(
      (name) => isThere(name) && now - (this.#heard.get(name)?.at ?? -Infinity) < SILENCE,
    );
    instance.say({ attached });
    this.#prove(senders);
    if (found && now > this.#lagDue) {
      this.#lagDue = now + LAG_EVERY;
      const lag = senders.map(({ name, bytes, seconds }) => [
        name,
        { bytes: roughly(bytes), seconds: roughly(Math.round(seconds)) },
      ]);
      instance.say({ lag: Object.fromEntries(lag) });
    }

    const { names: listed, acks } = instance.ledger.listed;
    // With no quorum to hold it back, any standby that is missing may have been promoted.
    if (listed.filter((name) => attached.includes(name)).length >= (acks || listed.length)) return;
    const ledger = await instance.link.fetchLedger();
    if (signal.aborted || (ledger && ["lead", "drain"].includes(dutyOf(ledger, instance.identity.name))))
      return;
    console.error(
      "agent: this primary has neither its standbys nor the API server's word, so it stops at once",
    );
    await instance.stop("immediate");
  }

  #prove(senders: readonly Sender[]): void {
    if (!this.#expected) return;
    const { listed, mark } = this.#expected;
    const holders = listed.names.filter((name) =>
      senders.some((each) => each.name === name && offsetOf(each.flushed) >= mark),
    );
    if (holders.length < listed.acks) return;
    this.#expected = undefined;
    this.#instance.say({ proven: listed.revision });
  }
}
