/** With fewer requests than this at the server, it could run out of work while we wait. */
const BUSY = 8;
const LONGEST_REST = 20;

/**
 * Decides how long to leave the socket unread. While the server is making our requests queue, a reply
 * gains nothing by being read at once, and reading many at a time takes far less CPU than waking for each.
 */
export class Pacing {
  #waiting = 0;
  /** Since the last rest. Just after a read, the requests that its replies lead to have yet to be sent. */
  #mostWaiting = 0;
  /** How long an answer takes with no queue before it, and how long they have taken lately. */
  #quickest = Infinity;
  #usual = 0;
  #lastRest = 0;

  sent(): void {
    this.#mostWaiting = Math.max(this.#mostWaiting, ++this.#waiting);
  }

  /** Call once for each request. One that was never answered has no time. */
  settled(milliseconds?: number): void {
    this.#waiting--;
    if (milliseconds === undefined) return;
    // It creeps up, so that a longer route is not taken for a queue for ever.
    this.#quickest = Math.min(this.#quickest * 1.0005, milliseconds);
    // Our own rest must not pass for the server's queue.
    this.#usual += (milliseconds - this.#lastRest / 2 - this.#usual) / 16;
  }

  /** In whole milliseconds; usually none. */
  nextRest(): number {
    const queued = this.#mostWaiting >= BUSY ? this.#usual - this.#quickest : 0;
    this.#mostWaiting = this.#waiting;
    this.#lastRest = Math.max(0, Math.min(Math.floor(queued / 2), LONGEST_REST));
    return this.#lastRest;
  }
}
