import type { Context, Waiting } from "../runtime/context.ts";
import { TerminalError } from "../runtime/outcome.ts";
import type { Duration } from "../wire/duration.ts";

/** What to do next, as plain data. With no acts, it says what is being waited for. */
export interface Step<Act> {
  /** One CamelCase word, for the conditions and the Event. */
  readonly reason: string;
  readonly message: string;
  /** Performed in order, until one fails. */
  readonly acts?: readonly Act[];
  /** "blocked" needs a person, and shows as `Stalled`. "routine" is upkeep, during which the object stays ready. */
  readonly manner?: "blocked" | "routine";
  /** Acts are told in an Event unless they are quiet. An object's Events are rationed, so spend them on what matters. */
  readonly quiet?: boolean;
}

/** A pure function from what was observed to a step, or to nothing if it has no concern. */
export type StepRule<State, Act> = (state: State) => Step<Act> | undefined;

/** The step of the first rule that has one. */
export function firstStep<State, Act>(
  rules: readonly StepRule<State, Act>[],
  state: State,
): Step<Act> | undefined {
  for (const rule of rules) {
    const step = rule(state);
    if (step) return step;
  }
  return undefined;
}

const AFTER_ACTING = 100;
const WHILE_WAITING = 1000;

/**
 * Performs a step's acts and ends the reconcile as the step says; return its result. The application is
 * observed again at once after an act, each second while waiting, and otherwise after `poll`.
 * `perform` returns text when the application says "not yet".
 */
export async function takeStep<Act>(
  ctx: Pick<Context, "event" | "requeueAfter" | "waiting">,
  step: Step<Act> | undefined,
  perform: (act: Act) => Promise<string | undefined>,
  poll: Duration = "10s",
): Promise<Waiting | undefined> {
  ctx.requeueAfter(poll);
  if (!step) return undefined;
  const { reason, message, acts = [], manner } = step;
  if (manner !== "blocked") ctx.requeueAfter(WHILE_WAITING);
  for (const act of acts) {
    const refusal = await perform(act);
    if (refusal !== undefined) return ctx.waiting(reason, `${message} Not yet: ${refusal}`);
  }
  if (acts.length > 0) {
    if (!step.quiet) ctx.event(reason, message, manner === "blocked" ? "Warning" : "Normal");
    ctx.requeueAfter(AFTER_ACTING);
  }
  if (manner === "blocked") throw new TerminalError(reason, message);
  return manner === "routine" ? undefined : ctx.waiting(reason, message);
}
