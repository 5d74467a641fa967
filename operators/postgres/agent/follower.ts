// A standby's duty: get a copy that fits the primary's history, stream, and bear witness if the primary is lost.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { PATHS, slotName } from "../names.ts";
import { offsetOf, standing } from "../positions.ts";
import { save } from "../server/data.ts";
import { messageOf } from "../server/programs.ts";
import { row } from "../server/sql.ts";
import type { Instance } from "./instance.ts";
import { tendSlots } from "./slots.ts";
import { detach, runStandby, Unusable } from "./standby.ts";
import { askPrimary, clone, rewind, type Upstream } from "./upstream.ts";

/** Names the timeline whose history this copy was found to fit. */
const FITS = join(PATHS.volume, "fits");
const RECEIVED = `select (select flushed_lsn from pg_stat_wal_receiver where status = 'streaming') as received`;
const [STEADY, EAGER, SLOTS_EVERY] = [2000, 150, 10_000];
const MOST_FAILED_STARTS = 3;

export class Follower {
  readonly #instance: Instance;
  readonly #signal: AbortSignal;
  readonly #began = performance.now();
  /** Where the primary was when this began to stream. It has caught up once it is there. */
  #goal: bigint | undefined;
  #slotsDue = 0;
  #admitsClients = false;
  #isCondemned = false;
  #failedStarts = 0;

  constructor(instance: Instance, signal: AbortSignal) {
    this.#instance = instance;
    this.#signal = signal;
  }

  /** Gives the time until the next turn. */
  async turn(): Promise<number> {
    const [instance, signal] = [this.#instance, this.#signal];
    if (instance.isRestartDue || instance.signs.delete("wrongBranch")) await instance.stop("fast");
    if (instance.signs.delete("walGone")) this.#isCondemned = true;
    if (instance.signs.delete("forked")) rmSync(FITS, { force: true });
    const isUsable = (await instance.hasData()) && !this.#isCondemned;
    if (isUsable) await this.#run();
    if (isUsable && this.#fits && (await this.#isStreaming()))
      return instance.standing.state === "streaming" ? STEADY : 2 * EAGER;

    const { primary, lost, problem } = await askPrimary(instance, signal);
    instance.say({ state: isUsable ? "catchingUp" : "empty", primaryLost: lost, problem });
    if (primary) this.#goal = offsetOf(primary.lsn);
    if (primary && !isUsable) await this.#clone();
    else if (primary && !this.#fits) await this.#join(primary);
    // Just after a handover, the new primary is moments away.
    else return performance.now() - this.#began < 5000 ? EAGER : 500;
    return 0;
  }

  get #fits(): boolean {
    return existsSync(FITS) && readFileSync(FITS, "utf8") === this.#line;
  }

  get #line(): string {
    return `${this.#instance.ledger.systemID} ${this.#instance.ledger.timeline}`;
  }

  /** It streams only from a primary whose history it fits, so it never acknowledges what it could not replay. */
  async #run(): Promise<void> {
    const instance = this.#instance;
    const wasRunning = instance.server?.isAccepting;
    this.#admitsClients = !instance.isJustDeposed;
    if (!wasRunning) instance.say({ state: "starting", primaryLost: undefined });
    try {
      await runStandby(instance, this.#fits ? instance.ledger.primary : undefined, this.#signal);
      this.#failedStarts = 0;
    } catch (error) {
      const hasDied = !wasRunning && messageOf(error).startsWith("PostgreSQL did not start");
      if (error instanceof Unusable || (hasDied && ++this.#failedStarts === MOST_FAILED_STARTS))
        this.#isCondemned = true;
      throw error;
    }
  }

  async #isStreaming(): Promise<boolean> {
    const [instance, signal] = [this.#instance, this.#signal];
    const { received } = await row<{ received: string | null }>(RECEIVED, { signal });
    if (!received) return false;
    if (this.#goal === undefined || performance.now() > this.#slotsDue) {
      this.#slotsDue = performance.now() + SLOTS_EVERY;
      const { primary } = await askPrimary(instance, signal);
      if (primary) {
        this.#goal ??= offsetOf(primary.lsn);
        await tendSlots(instance, signal, { ...primary.slots, ...this.#primarysSlot(primary) });
      }
    }
    const hasCaughtUp = this.#goal !== undefined && offsetOf(received) >= this.#goal && this.#admitsClients;
    instance.say({ state: hasCaughtUp ? "streaming" : "catchingUp", primaryLost: false, problem: undefined });
    return true;
  }

  /** Should it come back as a standby, it needs the WAL from its last checkpoint on. */
  #primarysSlot({ redo }: Upstream): Record<string, string> {
    return { [slotName(this.#instance.ledger.primary)]: redo };
  }

  async #join(primary: Upstream): Promise<void> {
    const [instance, signal] = [this.#instance, this.#signal];
    const verdict = standing(await detach(instance, signal), primary, primary.history);
    if (verdict === "ahead")
      throw new Error(
        "It has WAL that the primary lacks, on the primary's own timeline, so it is left as it is.",
      );
    if (verdict === "diverged") {
      console.error("agent: its log went past the fork, so it rewinds");
      instance.say({ state: "rewinding" });
      await rewind(instance, signal);
    }
    save(FITS, this.#line);
  }

  async #clone(): Promise<void> {
    console.error("agent: it has no copy that it can use, so it clones the primary");
    this.#instance.say({ state: "cloning" });
    await clone(this.#instance, this.#signal);
    save(FITS, this.#line);
    this.#instance.signs.clear();
    this.#isCondemned = false;
  }
}
