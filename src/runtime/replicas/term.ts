import { DeposedError, type Permit } from "./authority.ts";

/** A reading of both clocks. The monotonic one stands still while a machine sleeps; the other can be set back. */
export interface Moment {
  readonly monotonic: number;
  readonly wall: number;
}

export function now(): Moment {
  return { monotonic: performance.now(), wall: Date.now() };
}

/** An unbroken stretch of holding a Lease. */
export class Term implements Permit {
  readonly #validity: number;
  readonly #ended = new AbortController();
  #renewed: Moment;
  #timer: NodeJS.Timeout | undefined;

  /** `sentAt` is when the request that took the Lease left: nobody can have seen its effect earlier. */
  constructor(validity: number, sentAt: Moment) {
    this.#validity = validity;
    this.#renewed = sentAt;
    this.#arm();
  }

  /** Aborts when the term ends. After a freeze that can be a moment later than `isValid` says so. */
  get signal(): AbortSignal {
    return this.#ended.signal;
  }

  isValid(): boolean {
    if (this.#left() <= 0) this.end();
    return !this.signal.aborted;
  }

  /** Takes a renewal that landed. One that comes too late revives nothing. */
  extend(sentAt: Moment): void {
    if (this.isValid()) this.#renewed = sentAt;
  }

  end(): void {
    clearTimeout(this.#timer);
    if (!this.signal.aborted) this.#ended.abort(new DeposedError());
  }

  #left(): number {
    const { monotonic, wall } = this.#renewed;
    return this.#validity - Math.max(performance.now() - monotonic, Date.now() - wall);
  }

  #arm(): void {
    if (this.isValid()) this.#timer = setTimeout(() => this.#arm(), this.#left());
  }
}
