import type { Stage } from "../world/stage.ts";

/**
 * How a run waits. The "first" clean run knows nothing of the operator, and a later "clean" one has no state
 * to wait for. A "quick" trial can only raise a suspicion, which a "careful" one must bear out.
 */
export type Manner = "first" | "clean" | "quick" | "careful";

/** In milliseconds of silence. */
export interface Pace {
  /** After this long, a state that passes is taken as final. */
  readonly window: number;
  /** After this long, so is one that fails. */
  readonly patience: number;
  /** After this long, so is one for which Kubernetes has not done its part. */
  readonly cluster: number;
}

/** A runtime that says when it is idle needs only the time for an event to reach it. */
const WINDOWS = {
  native: { first: 250, clean: 120, quick: 40, careful: 400 },
  command: { first: 1500, clean: 500, quick: 150, careful: 1500 },
} as const;

/** How long the last state of a thorough run is watched for writes that come now and then. */
export const LINGER = 2500;

export function paceOf({ subject, habits, settings, hasNodes }: Stage, manner: Manner): Pace {
  const least = WINDOWS[subject.native ? "native" : "command"][manner];
  const full = manner === "careful" || (manner === "first" && !subject.native);
  const window = Math.max(least, Math.min(habits.gap * (manner === "quick" ? 1.25 : 2), settings.patience));
  const patience = Math.max(settings.patience * (full ? 1 : 0.25), 2 * window);
  return { window, patience, cluster: Math.max(hasNodes ? 120_000 : 20_000, 2 * settings.patience) };
}
