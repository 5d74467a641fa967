import type { Change } from "../cache/mirror.ts";
import { keyOf, nameOf } from "../cache/store.ts";
import type { Kind } from "../schema/kind.ts";
import { BusyMap } from "../wire/busy-map.ts";
import type { Stored } from "../wire/object.ts";
import { backoff } from "../wire/time.ts";
import { freshMemory, type Memory, takeEcho } from "./memory.ts";
import { SupersededError } from "./outcome.ts";
import { Pass } from "./pass/pass.ts";
import type { Conclusion } from "./pass/reconciliation.ts";
import { logConclusion, recordOf, runInTime } from "./pass/report.ts";
import { type Priority, WorkQueue } from "./queue.ts";
import { type Cause, objectName, type ReconcileRecord } from "./record.ts";
import type { KeyFilter } from "./replicas/authority.ts";
import { route } from "./routing.ts";
import { Brakes } from "./seeing/brakes.ts";
import { ControllerMetrics } from "./seeing/controller-metrics.ts";
import type { Tracing } from "./seeing/tracing.ts";
import type { Wake } from "./seeing/trails.ts";
import { type Wiring, wants } from "./wiring.ts";

const MAX_CAUSES = 8;

/** A reconcile under way, and the events that may yet turn out to be its own echoes. */
interface Running {
  readonly abort: AbortController;
  readonly unjudged: Change[];
  onEnd?: (() => void)[];
}

/** Who hears of reconciles. */
export interface Observer {
  readonly tracing?: Tracing;
  reconciled(kind: Kind, record: ReconcileRecord): void;
}

/** Whether it was made, edited or deleted while nobody reconciled it, so that someone is waiting. */
function isAwaited(
  object: (Stored & { readonly status?: { observedGeneration?: unknown } }) | undefined,
): boolean {
  const observed = object?.status?.observedGeneration;
  return (
    Boolean(object?.metadata.deletionTimestamp) ||
    (observed !== undefined && observed !== object?.metadata.generation)
  );
}

/** Decides when each object of one controller is reconciled. */
export class ControllerLoop {
  readonly wiring: Wiring;
  readonly queue: WorkQueue;
  readonly #memories = new Map<string, Memory>();
  readonly #wakes = new Map<string, Wake[]>();
  readonly #running = new BusyMap<string, Running>();
  readonly #observer: Observer;
  readonly #brakes: Brakes;
  readonly #metrics: ControllerMetrics;
  /** One change can wake many objects, and is compared once. */
  readonly #described = new WeakMap<Change, Wake>();
  #started = false;

  constructor(wiring: Wiring, observer: Observer) {
    this.wiring = wiring;
    this.#observer = observer;
    this.queue = new WorkQueue(wiring.controller.concurrency, (key, waited) => {
      this.#metrics.dequeued(waited);
      return this.#work(key).catch((error: unknown) => {
        wiring.log.error("The framework failed outside a reconcile", { key, error });
        this.queue.after(key, 5000, () => this.enqueue(key, { type: "retry" }));
      });
    });
    this.#brakes = new Brakes(wiring, (key) => this.queue.add(key));
    this.#metrics = new ControllerMetrics(wiring.metrics, wiring.controller, this.queue);
    route(wiring, {
      wake: (key, change) => this.#wake(key, change),
      servingChanged: () => this.enqueueAll({ type: "kinds" }),
      departed: (key, kind, { metadata }) => {
        const memory = this.#memories.get(key);
        if (memory) (memory.departed ??= []).push({ kind, metadata });
      },
    });
  }

  /** Call once the caches are synced. The replica's authority then queues what it is in charge of. */
  start(): void {
    this.#started = true;
    this.queue.open();
  }

  /** Aborts the reconciles under way, which then write nothing more. */
  abort(which: KeyFilter = () => true): void {
    for (const [key, { abort }] of this.#running) if (which(key)) abort.abort(new SupersededError());
  }

  /** Resolves once the reconciles of these objects that are now under way have ended. */
  async ended(which: KeyFilter): Promise<void> {
    const endOf = (running: Running): Promise<void> =>
      new Promise((resolve) => (running.onEnd ??= []).push(resolve));
    await Promise.all([...this.#running].filter(([key]) => which(key)).map(([, running]) => endOf(running)));
  }

  /** Closes what `ctx.hold` kept. */
  release(): void {
    for (const { held } of this.#memories.values()) held?.close();
  }

  /** Drops all that is remembered about objects that another replica now has. */
  forget(which: KeyFilter): void {
    for (const key of this.#memories.keys()) {
      if (!which(key)) continue;
      this.#drop(key);
      this.#wakes.delete(key);
      this.queue.cancelTimer(key);
      this.wiring.subscriptions.clear(key);
    }
  }

  enqueueAll(cause: Cause, which: KeyFilter = () => true): void {
    if (!this.#started) return;
    const { primary } = this.wiring;
    const settled: string[] = [];
    for (const key of primary.keys().filter(which)) {
      if (isAwaited(primary.get(nameOf(key)))) this.enqueue(key, cause, "backlog");
      else settled.push(key);
    }
    for (const key of settled) this.enqueue(key, cause, "backlog");
  }

  enqueue(key: string, wake: Wake, priority: Priority = "fresh"): void {
    if (!this.wiring.authority.permitFor(key)) return;
    const { trails } = this.wiring;
    const ours = trails.behind(wake) !== undefined;
    const wakes = this.#wakes.get(key);
    if (!wakes) this.#wakes.set(key, [wake]);
    else if (wakes.length < MAX_CAUSES) wakes.push(wake);
    // News from outside must stay in the list, or a busy object could pass for a hot loop.
    else if (!ours) wakes[MAX_CAUSES - 1] = wake;
    if (!this.#brakes.holds(key, wake)) this.queue.add(key, priority);
  }

  #wake(key: string, change: Change): void {
    if (!this.#started) return;
    // An event can come before the reply to the write that made it.
    const running = this.#running.get(key);
    if (running) {
      // By the end of a long reconcile, the write behind the event may be forgotten.
      if (this.#brakes.watches(key)) this.#describe(change);
      return void running.unjudged.push(change);
    }
    if (change.via === "watch" && change.type !== "deleted") {
      const memory = this.#memories.get(key);
      if (memory && takeEcho(memory, change.object)) return;
    }
    this.enqueue(key, this.#describe(change));
  }

  #describe(change: Change): Wake {
    const wake = this.#described.get(change) ?? this.wiring.trails.describe(change);
    this.#described.set(change, wake);
    return wake;
  }

  async #work(key: string): Promise<void> {
    const { primary, subscriptions, controller, authority } = this.wiring;
    const wakes = this.#wakes.get(key) ?? [];
    this.#wakes.delete(key);
    this.#brakes.started(key);
    subscriptions.clear(key);
    const object = primary.get(nameOf(key));
    const permit = authority.permitFor(key);
    if (!permit || !object || !wants(this.wiring, object)) return this.#drop(key);

    if (this.#memories.get(key)?.uid !== object.metadata.uid) this.#drop(key);
    const memory = this.#memories.get(key) ?? freshMemory(object.metadata.uid);
    this.#memories.set(key, memory);
    const running: Running = { abort: new AbortController(), unjudged: [] };
    const trace = this.#observer.tracing?.(controller.name, objectName(object));
    const pass = new Pass(this.wiring, object, {
      memory,
      signal: running.abort.signal,
      permit,
      wakes,
      trace,
    });
    this.#running.set(key, running);
    let record: ReconcileRecord | undefined;
    try {
      const run = (): Promise<Conclusion> => runInTime(pass, running.abort);
      const conclusion = await (trace ? trace.within(run) : run());
      const slowed = this.#brakes.judge(pass, conclusion.result === "superseded");
      const nextIn = this.#planNext(object, memory, conclusion);
      record = recordOf(pass, conclusion, { slowed, nextIn, traceId: trace?.traceId });
      this.#metrics.reconciled(record, pass.age, conclusion.error);
      logConclusion(pass, record, conclusion.error);
    } finally {
      trace?.end(record);
      this.#running.delete(key);
      for (const change of running.unjudged) this.#wake(key, change);
      for (const resolve of running.onEnd ?? []) resolve();
    }
    this.#observer.reconciled(controller.kind, record);
  }

  #drop(key: string): void {
    this.wiring.ownMetrics.release(this.#memories.get(key));
    this.#memories.get(key)?.held?.close();
    this.#memories.delete(key);
    this.#brakes.forget(key);
  }

  #planNext(
    object: Stored,
    memory: Memory,
    { result, incomplete, requeueAt, background }: Conclusion,
  ): number | undefined {
    const key = keyOf(object.metadata);
    if (!this.wiring.authority.permitFor(key)) return undefined;
    const retrying = result === "failed" || result === "superseded" || (incomplete && result !== "stalled");
    memory.failures = retrying ? memory.failures + 1 : 0;
    memory.waits = result === "waiting" ? memory.waits + 1 : 0;
    const asked = requeueAt === undefined ? Infinity : Math.max(0, Math.ceil(requeueAt - performance.now()));
    let delay = asked;
    // A short requeue must not defeat the backoff of a reconcile that keeps failing.
    if (retrying) delay = Math.min(backoff(memory.failures, 50, 300_000), Math.max(asked, 1000));
    else if (result === "waiting") delay = Math.min(backoff(memory.waits, 1000, 30_000), asked);
    if (delay === Infinity || result === "finalized") return undefined;
    const priority = background ? "backlog" : "fresh";
    this.queue.after(key, delay, () => this.enqueue(key, { type: retrying ? "retry" : "timer" }, priority));
    return delay;
  }
}
