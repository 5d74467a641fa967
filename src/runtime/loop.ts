import type { Change } from "../cache/mirror.ts";
import { keyOf, nameOf } from "../cache/store.ts";
import { messageOf, SetpointError } from "../wire/errors.ts";
import type { Stored } from "../wire/object.ts";
import { satisfies } from "../wire/selector.ts";
import { backoff } from "../wire/time.ts";
import { freshMemory, type Memory, takeEcho } from "./memory.ts";
import { ReconcileError, SupersededError, TerminalError } from "./outcome.ts";
import { objectName, Pass } from "./pass/pass.ts";
import { type Conclusion, Reconciliation } from "./pass/reconciliation.ts";
import { type Priority, WorkQueue } from "./queue.ts";
import type { Cause, ReconcileRecord } from "./record.ts";
import type { KeyFilter } from "./replicas/authority.ts";
import { route } from "./routing.ts";
import type { Wiring } from "./wiring.ts";

const MAX_CAUSES = 8;

/** A reconcile under way, and the events that may yet turn out to be its own echoes. */
interface Running {
  readonly abort: AbortController;
  readonly unjudged: Change[];
  onEnd?: (() => void)[];
}

/** Decides when each object of one controller is reconciled. */
export class ControllerLoop {
  readonly wiring: Wiring;
  readonly queue: WorkQueue;
  readonly #memories = new Map<string, Memory>();
  readonly #causes = new Map<string, Cause[]>();
  readonly #running = new Map<string, Running>();
  readonly #onReconcile: (record: ReconcileRecord) => void;
  #started = false;

  constructor(wiring: Wiring, onReconcile: (record: ReconcileRecord) => void) {
    this.wiring = wiring;
    this.#onReconcile = onReconcile;
    this.queue = new WorkQueue(wiring.controller.concurrency, (key) =>
      this.#work(key).catch((error: unknown) => {
        wiring.log.error("The framework failed outside a reconcile", { key, error });
        this.queue.after(key, 5000, () => this.enqueue(key, { type: "retry" }));
      }),
    );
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

  /** Drops all that is remembered about objects that another replica now has. */
  forget(which: KeyFilter): void {
    for (const key of this.#memories.keys()) {
      if (!which(key)) continue;
      this.#memories.delete(key);
      this.queue.cancelTimer(key);
      this.wiring.subscriptions.clear(key);
    }
  }

  enqueueAll(cause: Cause, which: KeyFilter = () => true): void {
    if (!this.#started) return;
    for (const key of this.wiring.primary.keys()) if (which(key)) this.enqueue(key, cause, "backlog");
  }

  enqueue(key: string, cause: Cause, priority: Priority = "fresh"): void {
    if (!this.wiring.authority.permitFor(key)) return;
    const causes = this.#causes.get(key);
    if (!causes) this.#causes.set(key, [cause]);
    else if (causes.length < MAX_CAUSES) causes.push(cause);
    this.queue.add(key, priority);
  }

  #wake(key: string, change: Change): void {
    if (!this.#started) return;
    if (change.via === "watch" && change.type !== "deleted") {
      // An event can come before the reply to the write that made it.
      const running = this.#running.get(key);
      if (running) return void running.unjudged.push(change);
      const memory = this.#memories.get(key);
      if (memory && takeEcho(memory, change.object)) return;
    }
    this.enqueue(key, { type: change.type, object: objectName(change.object) });
  }

  #wants({ metadata: { deletionTimestamp, finalizers, labels } }: Stored): boolean {
    if (deletionTimestamp) return finalizers?.includes(this.wiring.finalizer) ?? false;
    return satisfies(labels, this.wiring.controller.selector);
  }

  async #work(key: string): Promise<void> {
    const { primary, subscriptions, controller, authority } = this.wiring;
    const causes = this.#causes.get(key) ?? [];
    this.#causes.delete(key);
    subscriptions.clear(key);
    const object = primary.get(nameOf(key));
    const permit = authority.permitFor(key);
    if (!permit || !object || !this.#wants(object)) return void this.#memories.delete(key);

    const known = this.#memories.get(key);
    const memory = known?.uid === object.metadata.uid ? known : freshMemory(object.metadata.uid);
    this.#memories.set(key, memory);
    const running: Running = { abort: new AbortController(), unjudged: [] };
    const pass = new Pass(this.wiring, object, memory, running.abort.signal, permit);
    const startedAt = new Date().toISOString();
    const start = performance.now();
    const deadline = setTimeout(() => running.abort.abort(overdue(controller.timeout)), controller.timeout);
    this.#running.set(key, running);
    let conclusion: Conclusion;
    try {
      conclusion = await new Reconciliation(pass).run();
    } finally {
      clearTimeout(deadline);
      this.#running.delete(key);
      for (const change of running.unjudged) this.#wake(key, change);
      for (const resolve of running.onEnd ?? []) resolve();
    }

    const { result, reason, message } = conclusion;
    const record: ReconcileRecord = {
      controller: controller.name,
      object: objectName(object),
      startedAt,
      milliseconds: Math.round(performance.now() - start),
      causes,
      writes: pass.writes,
      effects: pass.effects.map((each) => ({ ...each, description: pass.redact(each.description) })),
      result,
      reason,
      message,
      nextIn: this.#planNext(object, memory, conclusion),
    };
    logConclusion(pass, record, conclusion.error);
    this.#onReconcile(record);
  }

  #planNext(
    object: Stored,
    memory: Memory,
    { result, incomplete, requeueAt }: Conclusion,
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
    this.queue.after(key, delay, () => this.enqueue(key, { type: retrying ? "retry" : "timer" }));
    return delay;
  }
}

function overdue(timeout: number): ReconcileError {
  return new ReconcileError("DeadlineExceeded", `The reconcile did not finish within ${timeout / 1000} s.`);
}

function logConclusion({ log }: Pass, record: ReconcileRecord, error: unknown): void {
  const { result, reason, milliseconds, nextIn, writes } = record;
  const fields = { result, reason, milliseconds, nextIn, writes: writes.length };
  if (error === undefined && result !== "failed") return log.debug("Reconciled", fields);
  const expected =
    error instanceof SetpointError || error instanceof TerminalError || !(error instanceof Error);
  log.error("Reconcile failed", { ...fields, error: messageOf(error), stack: expected ? undefined : error });
}
