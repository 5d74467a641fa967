import { SetpointError } from "../wire/errors.ts";

/** Undoes steps in reverse order, once. A step that fails does not hold up the rest. */
export class Cleanup {
  readonly #steps: (() => unknown)[] = [];
  readonly #pending = new Set<Promise<unknown>>();
  readonly #ending = new AbortController();
  readonly #what: string;
  #done: Promise<void> | undefined;

  constructor(what: string) {
    this.#what = what;
  }

  /** Aborted when cleaning up begins. */
  get signal(): AbortSignal {
    return this.#ending.signal;
  }

  add(step: () => unknown): void {
    this.#steps.push(step);
  }

  /** Does work that may add steps. Cleaning up waits for it, so what a timed-out test began is undone too. */
  async during<T>(work: () => Promise<T>): Promise<T> {
    this.signal.throwIfAborted();
    const pending = work();
    this.#pending.add(pending);
    try {
      return await pending;
    } finally {
      this.#pending.delete(pending);
    }
  }

  run(): Promise<void> {
    this.#done ??= this.#undo();
    return this.#done;
  }

  async #undo(): Promise<void> {
    this.#ending.abort(new SetpointError(`The ${this.#what} has been stopped: make another.`));
    await Promise.allSettled(this.#pending);
    const failures: unknown[] = [];
    for (const step of this.#steps.toReversed()) {
      try {
        await step();
      } catch (error) {
        failures.push(error);
      }
    }
    if (failures.length > 0) throw failures[0];
  }
}
