import type { Cache } from "../../cache/cache.ts";
import { pause } from "../../wire/time.ts";
import type { ControllerLoop } from "../loop.ts";
import { type Authority, CHORES, type KeyFilter, type Permit, type Workload } from "./authority.ts";

/** Work that one replica does for all. It must not reject. */
export type Chores = (permit: Permit, signal: AbortSignal) => Promise<void>;

/** A running operator's reconciles and chores, as its authority sees them. */
export class OperatorWorkload implements Workload {
  readonly #authority: Authority;
  readonly #cache: Cache;
  readonly #loops: readonly ControllerLoop[];
  readonly #chores: Chores;
  #doingChores: { readonly abort: AbortController; readonly done: Promise<void> } | undefined;
  #closed = false;

  constructor(authority: Authority, cache: Cache, loops: readonly ControllerLoop[], chores: Chores) {
    this.#authority = authority;
    this.#cache = cache;
    this.#loops = loops;
    this.#chores = chores;
  }

  catchUp(signal: AbortSignal): Promise<void> {
    return this.#cache.catchUp(signal);
  }

  begin(which: KeyFilter): void {
    if (this.#closed) return;
    for (const loop of this.#loops) loop.enqueueAll({ type: "start" }, which);
    const permit = which(CHORES) && this.#authority.permitFor(CHORES);
    if (!permit) return;
    const abort = new AbortController();
    this.#doingChores = { abort, done: this.#chores(permit, abort.signal) };
  }

  async end(which: KeyFilter, grace: number): Promise<void> {
    const chores = which(CHORES) ? this.#doingChores : undefined;
    chores?.abort.abort();
    const ended = Promise.all([chores?.done, ...this.#loops.map((loop) => loop.ended(which))]);
    if (grace > 0) {
      const waited = new AbortController();
      await Promise.race([ended, pause(grace, waited.signal)]);
      waited.abort();
    }
    for (const loop of this.#loops) loop.abort(which);
    await ended;
    for (const loop of this.#loops) loop.forget(which);
  }

  evict(): void {
    this.#cache.evict();
  }

  /** Begins nothing more, and aborts the chores. */
  close(): void {
    this.#closed = true;
    this.#doingChores?.abort.abort();
  }
}
