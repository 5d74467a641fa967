import { nameOf } from "../../cache/store.ts";
import type { Pass } from "../pass/pass.ts";
import type { Slowdown } from "../record.ts";
import type { Wiring } from "../wiring.ts";
import { Governor } from "./governor.ts";
import type { Series, Value } from "./registry.ts";
import type { Wake } from "./trails.ts";

/** Events expire, so a trouble that lasts is reported again. */
const REPORT_EVERY = 600_000;
const SWEEP_EVERY = 256;
const TYPES = ["loop", "fight"] as const;
const REASONS = { loop: "HotLoop", fight: "FieldFight" } as const;

interface Watched {
  readonly governor: Governor;
  reported?: { readonly type: Slowdown["type"]; readonly at: number };
  /** Releases the wakes that are held back. */
  timer?: NodeJS.Timeout;
}

/** Slows and reports one controller's hot loops and fights. */
export class Brakes {
  readonly #wiring: Wiring;
  readonly #release: (key: string) => void;
  readonly #watched = new Map<string, Watched>();
  readonly #found: Series<Value>;
  #begun = 0;

  /** `release` queues an object whose wait is over. */
  constructor(wiring: Wiring, release: (key: string) => void) {
    const { metrics, controller } = wiring;
    const labels = ["controller", "type"];
    this.#wiring = wiring;
    this.#release = release;
    this.#found = metrics.counter({
      name: "setpoint_slowdowns_total",
      help: "Hot loops and fights that were found.",
      labels,
    });
    const slowed = metrics.gauge({
      name: "setpoint_slowed_objects",
      help: "Objects that are slowed for a hot loop or a fight.",
      labels,
    });
    for (const type of TYPES) this.#found(controller.name, type);
    metrics.collect(() => {
      const now = performance.now();
      const types = [...this.#watched.values()].map(({ governor }) => governor.slowdown(now)?.type);
      for (const type of TYPES)
        slowed(controller.name, type).set(types.filter((each) => each === type).length);
    });
  }

  /** Whether the object is in a streak of rounds, slowed yet or not. */
  watches(key: string): boolean {
    return this.#watched.has(key);
  }

  /** Whether the wake is held back, and will be released later. */
  holds(key: string, wake: Wake): boolean {
    const watched = this.#watched.get(key);
    const wait = watched ? this.#waitFor(key, watched, wake) : 0;
    if (!watched || wait === 0) return false;
    const release = (): void => {
      this.started(key);
      this.#release(key);
    };
    const timer = (watched.timer ??= setTimeout(release, wait).unref());
    // The reply may show that the event was someone else's after all.
    void wake.doubt?.landed.then(() => {
      if (watched.timer === timer && this.#waitFor(key, watched, wake) === 0) release();
    });
    return true;
  }

  /** Call as a reconcile begins, since it serves the wakes that were held too. */
  started(key: string): void {
    const watched = this.#watched.get(key);
    if (!watched) return;
    clearTimeout(watched.timer);
    watched.timer = undefined;
  }

  forget(key: string): void {
    this.started(key);
    this.#watched.delete(key);
  }

  /** Takes note of a reconcile that has ended, and says whether its object is now slowed. */
  judge(pass: Pass, superseded: boolean): Slowdown | undefined {
    const round = pass.journal.round(this.#wiring.manager);
    const watched =
      this.#watched.get(pass.key) ?? (Governor.concerns(round) ? this.#watch(pass.key) : undefined);
    if (!watched) return undefined;
    if (!superseded) watched.governor.judge(round);
    const found = watched.governor.slowdown(round.now);
    if (!found) {
      watched.reported = undefined;
      if (watched.governor.isCalm(round.now)) this.#watched.delete(pass.key);
      return undefined;
    }
    const slowdown = pass.journal.presentable(found);
    const fresh = watched.reported?.type !== slowdown.type;
    if (fresh) this.#found(this.#wiring.controller.name, slowdown.type).add();
    if (fresh || round.now - (watched.reported?.at ?? 0) > REPORT_EVERY) {
      const { type, field, manager, message } = slowdown;
      watched.reported = { type, at: round.now };
      pass.log.warn(message, { reason: REASONS[type], field, manager });
      this.#wiring.events.record(pass.lastingClient, pass.parent, {
        type: "Warning",
        reason: REASONS[type],
        message,
      });
    }
    return slowdown;
  }

  #watch(key: string): Watched {
    if (++this.#begun % SWEEP_EVERY === 0) {
      for (const [other, { governor, timer }] of this.#watched) {
        if (!timer && governor.isCalm(performance.now())) this.#watched.delete(other);
      }
    }
    const watched: Watched = { governor: new Governor() };
    this.#watched.set(key, watched);
    return watched;
  }

  #waitFor(key: string, { governor }: Watched, wake: Wake): number {
    const { trails, controller } = this.#wiring;
    const now = performance.now();
    if (!wake.object || !governor.slowdown(now)) return 0;
    const self = { kind: controller.kind.kind, ...nameOf(key) };
    return governor.holds({ ...wake, trail: trails.presumed(wake) }, `${controller.name} ${key}`, self, now);
  }
}
