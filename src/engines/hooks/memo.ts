import type { Waiting } from "../../runtime/context.ts";
import { backoff } from "../../wire/time.ts";

/** How often one object may be rewritten in a row before the hook is asked more slowly. */
const EAGER_ROUNDS = 5;

/** What one parent's reconciles remember. Losing it costs only calls and requests. */
export class Memo {
  /** By child: what was compared, and whether the child was as wanted. */
  readonly comparisons = new Map<string, { readonly of: string; readonly current: boolean }>();
  /** The last reconcile that had nothing to write: what it saw but for the parent's status, and how it ended. */
  rest: { readonly inputs: string; readonly until: number; readonly waiting?: Waiting } | undefined;
  readonly #rewrites = new Map<string, number>();
  #generation: number | undefined;

  /**
   * How soon to ask the hook again after these writes, if at all. It expects to see what it caused, but one
   * that never gives the same answer twice must not spin.
   */
  delayAfter(written: readonly string[], generation: number | undefined): number | undefined {
    if (written.length === 0 || generation !== this.#generation) this.#rewrites.clear();
    this.#generation = generation;
    if (written.length === 0) return undefined;
    let most = 0;
    for (const id of written) {
      const count = (this.#rewrites.get(id) ?? 0) + 1;
      this.#rewrites.set(id, count);
      most = Math.max(most, count);
    }
    return most <= EAGER_ROUNDS ? 0 : backoff(most - EAGER_ROUNDS, 100, 300_000);
  }
}
