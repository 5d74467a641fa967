import type { Controller } from "../controller.ts";
import { ReconcileError } from "../outcome.ts";
import type { WorkQueue } from "../queue.ts";
import type { ReconcileRecord } from "../record.ts";
import type { Distribution, Registry, Value } from "./registry.ts";

// Names, labels and buckets are controller-runtime's, so that its dashboards and alerts work.
const RECONCILE_BUCKETS = [
  0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.25, 1.5,
  1.75, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9, 10, 15, 20, 25, 30, 40, 50, 60,
];
const PRIORITIES = { fresh: "0", backlog: "-100" } as const;
const RESULTS = ["success", "error", "requeue", "requeue_after"] as const;

/** By repeated multiplication, whose rounding shows in Go's `le` labels. */
function queueBuckets(): number[] {
  const bounds = [1e-8];
  while (bounds.length < 12) bounds.push((bounds.at(-1) ?? 0) * 10);
  return bounds;
}

/** What in Go would be a panic: a mistake in the code, and not an error that it meant to throw. */
function isBug(error: unknown): boolean {
  // fetch reports a network fault as a TypeError that has a cause.
  const mistyped = error instanceof TypeError && error.cause === undefined;
  return mistyped || error instanceof ReferenceError || error instanceof RangeError;
}

/** The metrics of one controller and its queue. Every series exists from the start, so that rates work. */
export class ControllerMetrics {
  readonly #results: Readonly<Record<string, Value>>;
  readonly #errors: Value;
  readonly #terminal: Value;
  readonly #panics: Value;
  readonly #timeouts: Value;
  readonly #retries: Value;
  readonly #time: Distribution;
  readonly #work: Distribution;
  readonly #queued: Distribution;

  constructor(registry: Registry, { name, concurrency }: Controller, queue: WorkQueue) {
    const own = (suffix: string, help: string, ...more: string[]) =>
      ({ name: `controller_runtime_${suffix}`, help, labels: ["controller", ...more] }) as const;
    const queued = (suffix: string, help: string, ...more: string[]) =>
      ({ name: `workqueue_${suffix}`, help, labels: ["controller", "name", ...more] }) as const;
    const count = (suffix: string, help: string): Value => registry.counter(own(suffix, help))(name);
    const timing = (suffix: string, help: string): Distribution =>
      registry.histogram(queued(suffix, help), queueBuckets())(name, name);
    const level = (suffix: string, help: string): Value => registry.gauge(queued(suffix, help))(name, name);

    const total = registry.counter(own("reconcile_total", "Reconciles, by how they ended.", "result"));
    this.#results = Object.fromEntries(RESULTS.map((result) => [result, total(name, result)]));
    this.#errors = count("reconcile_errors_total", "Reconciles that failed or stalled.");
    this.#terminal = count("terminal_reconcile_errors_total", "Reconciles that stalled.");
    this.#panics = count(
      "reconcile_panics_total",
      "Reconciles that threw a TypeError, ReferenceError or RangeError.",
    );
    this.#timeouts = count("reconcile_timeouts_total", "Reconciles that passed their deadline.");
    this.#time = registry.histogram(
      own("reconcile_time_seconds", "How long reconciles took."),
      RECONCILE_BUCKETS,
    )(name);
    registry
      .gauge(own("max_concurrent_reconciles", "The most reconciles that may run at once."))(name)
      .set(concurrency);
    const active = registry.gauge(own("active_workers", "Reconciles under way."))(name);

    this.#retries = registry.counter(queued("retries_total", "Runs that were planned for later."))(
      name,
      name,
    );
    this.#queued = timing("queue_duration_seconds", "How long objects waited in the queue.");
    this.#work = timing("work_duration_seconds", "How long objects took once they left the queue.");
    const adds = registry.counter(queued("adds_total", "Objects that joined the queue."))(name, name);
    const depth = registry.gauge(queued("depth", "Objects that wait in the queue.", "priority"));
    const unfinished = level("unfinished_work_seconds", "The ages of the reconciles under way, added up.");
    const longest = level("longest_running_processor_seconds", "The age of the oldest reconcile under way.");
    registry.collect(() => {
      const { ages, added } = queue;
      active.set(ages.length);
      adds.set(added);
      unfinished.set(ages.reduce((sum, age) => sum + age, 0) / 1000);
      longest.set((ages[0] ?? 0) / 1000);
      for (const lane of ["fresh", "backlog"] as const)
        depth(name, name, PRIORITIES[lane]).set(queue.depthOf(lane));
    });
  }

  dequeued(waitedMilliseconds: number): void {
    this.#queued.observe(waitedMilliseconds / 1000);
  }

  reconciled({ result, nextIn }: ReconcileRecord, milliseconds: number, error: unknown): void {
    const failed = result === "failed" || result === "stalled";
    const again = result === "superseded" ? "requeue" : nextIn === undefined ? "success" : "requeue_after";
    this.#results[failed ? "error" : again]?.add();
    this.#time.observe(milliseconds / 1000);
    this.#work.observe(milliseconds / 1000);
    if (nextIn !== undefined) this.#retries.add();
    if (!failed) return;
    this.#errors.add();
    if (result === "stalled") this.#terminal.add();
    if (isBug(error)) this.#panics.add();
    if (error instanceof ReconcileError && error.reason === "DeadlineExceeded") this.#timeouts.add();
  }
}
