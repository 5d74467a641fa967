// The meter's beat: sample, work out what is owed, store it.
import type { Client } from "setpoint/client";
import type { Grain } from "../store/model.ts";
import { FRESH } from "../store/reports.ts";
import { Overtaken, type Store } from "../store/store.ts";
import { Owners } from "./owners.ts";
import { Recorder } from "./recorder.ts";
import type { Sample } from "./use.ts";
import { clock, Watches } from "./watches.ts";

/** From the Meter resource. Times are seconds. */
export interface Settings {
  readonly name: string;
  readonly interval: number;
  readonly keep: Readonly<Record<Grain, number>>;
  readonly prometheus?: string;
  readonly verifyKubelets: boolean;
}

export interface Health {
  readonly since: number;
  /** Why nothing is being stored, and why use is not known. */
  readonly recording?: string;
  readonly sampling?: string;
}

export class Metering {
  readonly store: Store;
  readonly watches: Watches;
  readonly #settings: Settings;
  readonly #recorder = new Recorder();
  readonly #owners: Owners;
  #sample: Sample & { readonly time: number } = { pods: new Map(), time: 0 };
  #problem: string | undefined = "It is starting.";
  /** How many lists there had been at the last batch. */
  #lists = 0;
  #storing: Promise<void> | undefined;

  constructor(client: Client, store: Store, settings: Settings) {
    this.store = store;
    this.#settings = settings;
    this.#owners = new Owners(store.progress.operators);
    this.watches = new Watches(client, this.#recorder, this.#owners);
  }

  get health(): Health {
    return { since: this.store.progress.since, recording: this.#problem, sampling: this.#sample.problem };
  }

  async beat(sample: () => Promise<Sample>): Promise<void> {
    const taken = await sample().catch(
      (error: Error): Sample => ({ pods: new Map(), problem: error.message }),
    );
    this.#sample = { ...taken, time: clock() };
    await this.flush();
  }

  /** So that a report ends now. However many ask, it stores no more often than this. */
  async freshen(): Promise<void> {
    if (clock() - this.store.progress.until >= FRESH) await this.flush();
  }

  /** A failure is tried again at the next beat, with nothing lost. It throws only if this meter must start afresh. */
  flush(): Promise<void> {
    this.#storing ??= this.#store()
      .then(
        () => undefined,
        (error: Error) => (error instanceof Overtaken ? Promise.reject(error) : error.message),
      )
      .then((problem) => {
        if (problem && problem !== this.#problem) console.error(problem);
        this.#problem = problem;
      })
      .finally(() => (this.#storing = undefined));
    return this.#storing;
  }

  async #store(): Promise<void> {
    const [{ broken, lists }, { progress }, { interval, keep }] = [this.watches, this.store, this.#settings];
    const [[kind, why] = []] = broken;
    if (kind) throw new Error(`It is not following ${kind}: ${why}`);
    const now = Math.max(clock(), progress.until);
    const { pods, time } = this.#sample;
    const batch = this.#recorder.batch(progress, {
      now,
      owners: this.#owners,
      useOf: ({ lineage }) =>
        now - time <= 2 * interval + FRESH ? pods.get(`${lineage.namespace}/${lineage.name}`) : undefined,
      sampledFrom: time - 2 * interval,
    });
    const isGap = lists !== this.#lists && now > progress.until;
    await this.store.record({ ...batch, gap: isGap ? [progress.until, now] : undefined });
    batch.confirm();
    this.#lists = lists;
    await this.store.tidy(keep);
  }
}
