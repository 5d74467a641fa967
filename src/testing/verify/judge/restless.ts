import { describeWrite, type Write } from "../trial/recording.ts";
import { Violation } from "./violation.ts";

interface Streak {
  count: number;
  readonly began: number;
  /** When it became a burst. */
  burst?: number;
}

/** More writes to one object than any orderly step needs. */
const BURST = 15;
const DRIP = 5;

/** Tells writes that will never stop from a flurry that will. It is fed one step's writes. */
export class Restlessness {
  readonly #streaks = new Map<string, Streak>();
  readonly #patience: number;

  constructor(patience: number) {
    this.#patience = patience;
  }

  /** The silence that it takes to believe that the writes have stopped: a hot loop may be backing off. */
  get window(): number {
    return [...this.#streaks.values()].some(({ burst }) => burst !== undefined) ? this.#patience / 2 : 0;
  }

  /** `rollingOut` says that workloads are coming up, which a status may follow for as long as it takes. */
  note(write: Write, now: number, rollingOut: boolean): Violation | undefined {
    if (write.code >= 300 || (rollingOut && write.subresource === "status")) return undefined;
    const key = describeWrite(write);
    const streak = this.#streaks.get(key) ?? { count: 0, began: now };
    this.#streaks.set(key, streak);
    if (++streak.count === BURST) streak.burst = now;
    const raging = now - (streak.burst ?? now) > this.#patience / 2;
    const dripping = !rollingOut && streak.count >= DRIP && now - streak.began > this.#patience;
    if (!raging && !dripping) return undefined;
    const seconds = Math.round((now - streak.began) / 1000);
    const effect = write.idle ? ", changing nothing" : "";
    return new Violation(
      "writes-stop",
      write.kind,
      `The ${key} was sent ${streak.count} times in ${seconds} s${effect}, and went on.`,
    );
  }
}
