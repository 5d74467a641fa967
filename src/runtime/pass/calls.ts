import { ReconcileError } from "../outcome.ts";

/** A promise that knows whether anyone waited for it: `await` calls `then` on a subclass. */
class Watched<T> extends Promise<T> {
  awaited = false;

  static override get [Symbol.species](): PromiseConstructor {
    return Promise;
  }

  override then<A = T, B = never>(
    fulfilled?: ((value: T) => A | PromiseLike<A>) | null,
    rejected?: ((reason: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.awaited = true;
    return super.then(fulfilled, rejected);
  }
}

/** Follows the calls that a reconcile makes on `ctx`, to tell whether it really declared all that it meant to. */
export class Calls {
  /** Whether a write failed, even if the reconcile caught the error. */
  failed = false;
  readonly #inFlight = new Map<Promise<void>, string>();
  readonly #writes: { readonly name: string; readonly promise: Watched<unknown> }[] = [];
  #returned = false;
  #stray: string | undefined;

  /** What "acts" must be awaited like a write, but the reconcile may catch its failure and carry on. */
  follow<T>(name: string, effect: "reads" | "writes" | "acts", run: () => Promise<T>): Promise<T> {
    if (this.#returned) this.#stray ??= name;
    const work = run();
    const finished: Promise<void> = work.then(
      () => void this.#inFlight.delete(finished),
      () => {
        this.#inFlight.delete(finished);
        if (effect === "writes") this.failed = true;
      },
    );
    this.#inFlight.set(finished, name);
    const promise = new Watched<T>((resolve, reject) => void work.then(resolve, reject));
    // One that nobody awaits must not end the process when it fails.
    void Promise.prototype.then.call(promise, undefined, () => undefined);
    if (effect !== "reads") this.#writes.push({ name, promise });
    return promise;
  }

  /** Call when the reconcile has returned or thrown. Waits out what it left behind, and names the mistake. */
  async finish(): Promise<ReconcileError | undefined> {
    this.#returned = true;
    this.#stray ??=
      this.#inFlight.values().next().value ?? this.#writes.find(({ promise }) => !promise.awaited)?.name;
    // A loop that was left running may be between two calls.
    do {
      await Promise.all(this.#inFlight.keys());
      await new Promise((resolve) => setImmediate(resolve));
    } while (this.#inFlight.size > 0);
    if (!this.#stray) return undefined;
    const message = `The reconcile returned without awaiting ctx.${this.#stray}, so nothing was pruned. Add "await".`;
    return new ReconcileError("NotAwaited", message);
  }
}
