import { isApiError } from "../../../client/errors.ts";
import { messageOf } from "../../../wire/errors.ts";
import type { UnknownObject } from "../../../wire/object.ts";
import { pause } from "../../../wire/time.ts";
import { ignore } from "../../crds.ts";
import type { FaultProxy } from "../../proxy/proxy.ts";
import { Restlessness } from "../judge/restless.ts";
import { type Sighting, titleOf } from "../judge/state.ts";
import { Inconclusive, Violation } from "../judge/violation.ts";
import { CannotVerifyError } from "../names.ts";
import type { Step } from "../scenario.ts";
import type { Life } from "../subject/subject.ts";
import type { Lane } from "../world/lanes.ts";
import { idOf } from "../world/observer.ts";
import type { Stage } from "../world/stage.ts";
import { applyAsUser } from "./apply.ts";
import type { Ledger } from "./ledger.ts";
import { type Manner, type Pace, paceOf } from "./pace.ts";
import { Traffic } from "./traffic.ts";

/** What to wait for, besides silence. */
export interface Expectation {
  /** What is wrong with the state. It is thrown if it lasts. */
  readonly goal?: () => Violation | undefined | Promise<Violation | undefined>;
  /** Whether there seems to be more to come. It is given up on if it lasts. */
  readonly unfinished?: () => boolean;
  /** The least silence. */
  readonly window?: number;
  /** A fault is in force, so no more can be asked than a lull. */
  readonly lull?: boolean;
}

const TICK = 10;
/** A stall of this process is not the operator's silence. */
const LONGEST_TICK = 50;
const START_LIMIT = 60_000;
const LULL_LIMIT = 1500;
const MOST_WRITES = 5000;
const UNHEARD = /(failed calling|conversion) webhook.*(connection refused|connection reset|EOF|x509)/;

/** One run in one lane: the operator's lives, the user's acts, and the waiting between them. */
export class Run {
  readonly stage: Stage;
  readonly lane: Lane;
  readonly manner: Manner;
  readonly proxy: FaultProxy;
  readonly traffic: Traffic;
  readonly ledger: Ledger;
  readonly story: string[] = [];
  /** The resourceVersion of the user's latest write. */
  version = "0";
  readonly #applied = new Map<string, UnknownObject>();
  #life: Life | undefined;
  #death: string | undefined;
  /** Work that a fault began by itself, such as a restart. */
  #background: Promise<unknown> | undefined;
  #failure: { readonly error: unknown } | undefined;

  constructor(stage: Stage, lane: Lane, manner: Manner) {
    this.stage = stage;
    this.lane = lane;
    this.manner = manner;
    this.proxy = lane.proxy;
    this.traffic = new Traffic(stage, lane, manner === "first");
    this.ledger = this.traffic.ledger;
    lane.tap = this.traffic;
  }

  get pace(): Pace {
    return paceOf(this.stage, this.manner);
  }

  get isUp(): boolean {
    return this.#life !== undefined;
  }

  /** Resolves once the operator has opened its watches. */
  async start(): Promise<void> {
    const { traffic, stage } = this;
    traffic.requests = 0;
    const life = this.lane.launcher.launch();
    this.#life = life;
    void life.died.then((cause) => {
      if (this.#life === life) this.#death = cause;
    });
    const began = performance.now();
    while (traffic.requests === 0 || traffic.watches < stage.habits.watches || (await life.isBusy())) {
      await this.#tick();
      if (performance.now() - began < START_LIMIT) continue;
      if (traffic.requests > 0) break;
      throw new Violation(
        "survives",
        "",
        "The operator sent no request in 60 s, so it may not read KUBECONFIG.",
      );
    }
    traffic.stir();
  }

  async kill(): Promise<void> {
    const life = this.#life;
    this.#life = undefined;
    await life?.kill();
    await this.#expireLeases();
  }

  /** Lets work go on beside the run, which is not quiet until it is done. */
  meanwhile(work: Promise<unknown>): void {
    this.#background = work
      .catch((error: unknown) => {
        this.#failure = { error };
      })
      .finally(() => {
        this.#background = undefined;
      });
  }

  /** Starts the operator, if a fault has left it down. */
  async wake(): Promise<void> {
    if (this.isUp) return;
    this.story.push("The operator is started again.");
    await this.start();
  }

  /** A request that needs a webhook cannot pass while the operator is down, so the user waits for that to end. */
  async #asUser<T>(request: () => Promise<T>): Promise<T> {
    for (const until = performance.now() + this.pace.cluster; ; await this.#tick()) {
      try {
        return await request();
      } catch (error) {
        const unheard = isApiError(error, 500) && UNHEARD.test(error.message);
        if (!unheard || !this.lane.confinement || performance.now() > until) throw error;
        if (!this.#background) await this.wake();
      }
    }
  }

  async apply({ objects, title, generated }: Step): Promise<void> {
    const { stage, lane, ledger } = this;
    for (const object of objects) {
      const kind = await stage.kindOf(object);
      const { name: written = "", namespace: given = "default" } = object.metadata ?? {};
      const name = lane.isOfScenario && !kind.namespaced ? lane.namespace : written;
      const namespace = !kind.namespaced ? undefined : given === lane.standsFor ? lane.namespace : given;
      const address = { kind, namespace, name };
      await stage.observer.follow(kind);
      if (!ledger.has(address) && stage.observer.get(address)) {
        throw new CannotVerifyError(
          `The ${titleOf(address, "")} of ${title} exists already, and would be deleted: rename it, or use another cluster.`,
        );
      }
      ledger.note(address, "scenario", stage.isParentKind(object));
      const earlier = this.#applied.get(idOf(address));
      try {
        const stored = await this.#asUser(() => applyAsUser(stage.client, address, object, earlier));
        this.#applied.set(idOf(address), object);
        ledger.expect(kind, stored.metadata);
        this.version = String(Math.max(Number(this.version), Number(stored.metadata.resourceVersion)));
      } catch (error) {
        if (!isApiError(error)) throw error;
        const problem = `The server rejects ${title}: ${messageOf(error)}`;
        throw generated || this.manner !== "first"
          ? new Inconclusive(problem)
          : new CannotVerifyError(problem);
      }
    }
    this.traffic.stir();
  }

  /** The scenario's objects that the operator reconciles; all of them, if it is not known to reconcile any. */
  parents(): Sighting[] {
    const given = this.ledger.sightings().filter(({ origin }) => origin === "scenario");
    const parents = given.filter(({ object }) => this.stage.isParentKind(object));
    return parents.length > 0 ? parents : given;
  }

  /** Deletes objects as a user would, the newest first. */
  async remove(sightings: readonly Sighting[]): Promise<void> {
    for (const { address, object } of sightings.toReversed()) {
      this.ledger.excuse(object);
      const held = await this.#asUser(() =>
        this.stage.client.delete(address.kind, address.name, { namespace: address.namespace }),
      )
        .catch(ignore(404, 409))
        .catch((error: unknown) => {
          throw isApiError(error)
            ? new Inconclusive(`The server refuses a deletion: ${messageOf(error)}`)
            : error;
        });
      if (held?.metadata.finalizers?.length) this.version = held.metadata.resourceVersion;
    }
    this.traffic.stir();
  }

  /** Waits until the operator is quiet and the state is as expected. A wrong state is given time to mend. */
  async settle({ goal, unfinished, window = 0, lull }: Expectation = {}): Promise<void> {
    const { traffic, ledger, stage } = this;
    const restless = new Restlessness(stage.settings.patience);
    const [began, firstWrite] = [performance.now(), traffic.writes.length];
    let [read, stirs, silent] = [firstWrite, traffic.stirs, 0];
    let judged: { readonly stirs: number; readonly problem: Violation | undefined } | undefined;
    for (;;) {
      silent += await this.#tick();
      const [pace, now] = [this.pace, performance.now()];
      if (lull && now - began > LULL_LIMIT * (ledger.owed() ? 4 : 1) + pace.window) return;
      for (const write of traffic.writes.slice(read)) {
        const endless = restless.note(write, now, ledger.owed()?.work === "rollout");
        if (endless && !lull && !stage.muted.has(endless.check)) throw endless;
      }
      read = traffic.writes.length;
      if (read - firstWrite > MOST_WRITES || now - began > 5 * Math.max(pace.cluster, pace.patience))
        throw this.#endless(read - firstWrite, now - began);
      if (stirs !== traffic.stirs || traffic.isBusy || this.#background) [stirs, silent] = [traffic.stirs, 0];
      if (silent < Math.max(window, pace.window, stage.muted.has("writes-stop") ? 0 : restless.window))
        continue;
      if (lull && unfinished?.()) continue;
      if (lull) return;
      if (silent < pace.cluster && (await this.#life?.isBusy())) continue;

      const owed = ledger.owed();
      if (owed && silent < pace.cluster * (owed.work === "removal" ? 3 : 1)) continue;
      if (owed?.work === "removal") throw new Inconclusive(`Kubernetes did not remove ${owed.title}.`);
      if (judged?.stirs !== stirs) judged = { stirs, problem: await goal?.() };
      const deaf = this.isUp && traffic.watches < stage.habits.watches;
      if ((judged.problem || deaf || unfinished?.()) && silent < pace.patience) continue;
      if (stirs !== traffic.stirs || traffic.isBusy) continue;
      if (judged.problem) throw judged.problem;
      return;
    }
  }

  async finish(): Promise<void> {
    this.traffic.beforeWrite = undefined;
    this.traffic.afterWrite = undefined;
    await this.#background;
    const life = this.#life;
    this.#life = undefined;
    await life?.stop();
    await this.lane.confinement?.clear();
    this.proxy.releaseAll();
    this.proxy.resetConnections();
    // A write that was on its way may yet land, and must be swept too.
    for (let ticks = 0; this.traffic.isBusy && ticks < 3000; ticks++) await pause(TICK);
    await Promise.all([this.ledger.sweep(), this.#expireLeases()]);
    this.proxy.clearLog();
  }

  /** A successor would otherwise wait out the dead leader's term. */
  async #expireLeases(): Promise<void> {
    for (const { kind, name, namespace } of this.traffic.leases.values())
      await this.stage.client.delete(kind, name, { namespace }).catch(ignore(404));
    this.traffic.leases.clear();
  }

  #endless(writes: number, lasted: number): Error {
    const message = `The operator was still at work after ${writes} writes in ${Math.round(lasted / 1000)} s.`;
    const isFinding = writes > 0 && !this.stage.muted.has("writes-stop");
    return isFinding
      ? new Violation("writes-stop", this.traffic.writes.at(-1)?.kind ?? "", message)
      : new Inconclusive(message);
  }

  /** Waits a moment, and throws what cannot mend with time. Gives the time that counts as having passed. */
  async #tick(): Promise<number> {
    const { stage, traffic, lane } = this;
    const before = performance.now();
    await pause(TICK);
    stage.signal.throwIfAborted();
    if (this.#failure) throw this.#failure.error;
    if (traffic.strayed && this.manner === "first" && lane.namespace !== lane.standsFor)
      throw new Inconclusive(traffic.strayed);
    if (traffic.forbidden && !stage.muted.has("forbidden")) {
      const { about, message } = traffic.forbidden;
      throw new Violation("forbidden", about, `The operator may not ${about}. The server said: ${message}`);
    }
    const death = this.#death;
    if (death !== undefined) {
      if (!stage.muted.has("survives") || this.ledger.step < 0)
        throw new Violation("survives", "", `The operator died: ${death}`);
      // As the kubelet would.
      this.#death = undefined;
      this.meanwhile(this.kill().then(() => this.start()));
    }
    return Math.min(performance.now() - before, LONGEST_TICK);
  }
}
