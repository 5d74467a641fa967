// A primary's duty: come up as the ledger says, keep the quorum's list in force, and step down cleanly.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { dutyOf, type Ledger } from "../ledger.ts";
import { PATHS } from "../names.ts";
import { offsetOf } from "../positions.ts";
import { controlOf, majorsOnVolume, removeMajor } from "../server/data.ts";
import { run } from "../server/programs.ts";
import { sql } from "../server/sql.ts";
import { UNANALYSED } from "../tasks/upgrade.ts";
import { bootstrap } from "./bootstrap.ts";
import type { Instance } from "./instance.ts";
import { tendSlots } from "./slots.ts";
import { detach } from "./standby.ts";
import { dropTimeline, reserveTimeline } from "./timelines.ts";
import type { Watchdog } from "./watchdog.ts";

type Listed = Ledger["listed"];

/** pg_promote's own wait looks only ten times a second. */
const PROMOTE = `select pg_promote(false);
do $$ begin while pg_is_in_recovery() loop perform pg_sleep(0.01); end loop; end $$`;
const SLOTS_EVERY = 10_000;

export class Leader {
  readonly #instance: Instance;
  readonly #watchdog: Watchdog;
  readonly #signal: AbortSignal;
  /** What this run of the server was last given. */
  #inForce: Listed | undefined;
  #slots = { names: "", due: 0 };

  constructor(instance: Instance, watchdog: Watchdog, signal: AbortSignal) {
    this.#instance = instance;
    this.#watchdog = watchdog;
    this.#signal = signal;
  }

  /** Gives the time until the next turn. */
  async turn(): Promise<number> {
    const [instance, signal] = [this.#instance, this.#signal];
    if (!(await instance.hasData())) {
      if (instance.ledger.systemID) {
        instance.say({ state: "empty", attached: [] });
        return 1000;
      }
      await bootstrap(instance, signal);
    }
    const { listed, instances } = instance.ledger;
    // With no API server, it could not start again.
    if (instance.isPrimary && instance.isRestartDue && (await instance.link.fetchLedger()))
      await instance.stop("fast");
    if (!instance.server || !instance.isPrimary || !this.#inForce) await this.#comeUp(listed);
    await instance.configuration.apply({ standby: false, listed }, signal);
    await this.#enforce(listed);
    instance.say({ state: "primary", problem: undefined });
    const names = instances.map(({ name }) => name).join();
    if (names !== this.#slots.names || performance.now() > this.#slots.due) {
      await tendSlots(instance, signal);
      this.#slots = { names, due: performance.now() + SLOTS_EVERY };
    }
    return 2000;
  }

  async #comeUp(listed: Listed): Promise<void> {
    const [instance, signal] = [this.#instance, this.#signal];
    const { data, identity, lasting } = instance;
    this.#inForce = undefined;
    instance.say({ state: "starting", attached: [] });
    const now = await instance.link.fetchLedger();
    if (now?.epoch !== lasting.epoch || dutyOf(now, identity.name) !== "lead")
      throw new Error("It starts as a primary only once the API server confirms that it is one.");
    if ((await controlOf(data.path)).timeline < now.timeline) await this.#promote(now);
    else {
      await instance.stop("immediate");
      rmSync(join(data.path, "standby.signal"), { force: true });
      await instance.start({ standby: false, listed }, signal);
    }
    this.#inForce = { ...listed, revision: -1 };
    // An upgrade leaves the old version's folder, which is of no use once the new server has run.
    for (const major of majorsOnVolume()) if (major !== identity.major) await removeMajor(major);
    const timeline = await sql("select left(pg_walfile_name(pg_current_wal_lsn()), 8)", { signal });
    instance.say({ state: "primary", timeline: Number.parseInt(timeline, 16) });
    void this.#analyse().catch(() => {});
  }

  async #promote({ timeline, promotion }: Ledger): Promise<void> {
    const [instance, signal] = [this.#instance, this.#signal];
    if (instance.isPrimary) await instance.stop("immediate");
    if (!instance.server) dropTimeline(instance.data.path, timeline);
    const own = await detach(instance, signal);
    if (!promotion || offsetOf(own.lsn) < offsetOf(promotion.lsn))
      throw new Error("Its log is not the one that it was chosen for.");
    await tendSlots(instance, signal);
    reserveTimeline(instance.data.path, own.timeline, timeline);
    signal.throwIfAborted();
    instance.isPrimary = true;
    await sql(PROMOTE, { timeout: 0, signal });
    // For pg_rewind, and so that the archive soon has the new timeline. Writes need not wait for it.
    void sql("checkpoint; select pg_switch_wal()", { timeout: 0, signal }).catch(() => {});
  }

  /** Makes sure that no process still goes by an earlier list, and then tells the watchdog where the log stood. */
  async #enforce(listed: Listed): Promise<void> {
    const [earlier, signal] = [this.#inForce, this.#signal];
    if (!earlier || earlier.revision === listed.revision) return;
    // Sessions learn from the checkpointer that there is a list at all.
    if (earlier.acks === 0 && listed.acks > 0) await sql("checkpoint", { timeout: 0, signal });
    const stale =
      earlier.acks === 0
        ? []
        : earlier.names.filter((name) => earlier.acks < listed.acks || !listed.names.includes(name));
    const script = `select from pg_stat_replication where case when (:'stale')::jsonb ? application_name then pg_terminate_backend(pid, 5000) end;
      select pg_current_wal_flush_lsn()`;
    const lsn =
      (await sql(script, { values: { stale: JSON.stringify(stale) }, signal })).split("\n").at(-1) ?? "";
    this.#inForce = listed;
    this.#watchdog.expect(listed, offsetOf(lsn));
  }

  async #analyse(): Promise<void> {
    const mark = join(this.#instance.data.path, UNANALYSED);
    if (!existsSync(mark)) return;
    const env = { PGHOST: PATHS.run, PGUSER: "postgres", PGOPTIONS: "-c synchronous_commit=local" };
    await run("vacuumdb", ["--all", "--analyze-in-stages"], { env, signal: this.#signal });
    rmSync(mark);
  }
}

/** The duty before a switchover. Standbys stay attached, so they get the log to its very end. */
export async function drain(instance: Instance, signal: AbortSignal): Promise<number> {
  if (instance.standing.state === "stopped") return 60_000;
  if (instance.server && !instance.server.isStopping) {
    // The one at shutdown then has little to write, while clients wait.
    await sql("checkpoint", { timeout: 0, signal }).catch(() => signal.throwIfAborted());
  }
  const stopping = instance.stop("fast");
  while (instance.server && !(await controlOf(instance.data.path)).isShutDown)
    await Promise.race([stopping, sleep(100, undefined, { signal })]);
  // It may go on waiting for the archive, or for a standby that is away.
  await Promise.race([stopping, sleep(1000)]);
  const control = await controlOf(instance.data.path);
  signal.throwIfAborted();
  const isClean = control.isShutDown && control.timeline === instance.ledger.timeline;
  instance.say({ state: "stopped", shutdown: isClean ? control.checkpoint : undefined });
  return 60_000;
}
