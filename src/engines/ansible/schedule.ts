// When a role runs. A run takes seconds, so a reconcile that finds nothing new starts none.
import * as z from "zod";
import { TerminalError } from "../../runtime/outcome.ts";
import type { Kind } from "../../schema/kind.ts";
import { milliseconds } from "../../wire/duration.ts";
import { messageOf } from "../../wire/errors.ts";
import type { Stored } from "../../wire/object.ts";
import { digestOf, stateOf } from "./dependents.ts";
import type { Watch } from "./watch.ts";

const PERIOD = "ansible.sdk.operatorframework.io/reconcile-period";
const SHORTEST_PERIOD = 1000;

/** It is stored in users' clusters: see docs/ansible.md. */
export const LAST_RUN = z
  .object({
    inputs: z.string().describe("A hash of the object, its children and the operator's files"),
    time: z.string(),
    requeueAfter: z.number().optional().describe("The milliseconds that the role asked for"),
  })
  .describe("The last run, if it succeeded");

export type LastRun = z.output<typeof LAST_RUN>;

/** Changes when the object does in a way that runs the role. */
export function triggerOf(kind: Kind, object: Stored, { watchAnnotationsChanges }: Watch): string {
  const { uid, generation, annotations } = object.metadata;
  if (generation === undefined) return stateOf(kind, object);
  return digestOf([uid, generation, watchAnnotationsChanges && annotations]);
}

/** The milliseconds between runs while nothing changes. An annotation of zero asks for none. */
export function periodOf({ metadata }: Stored, { reconcilePeriod }: Watch): number {
  const text = metadata.annotations?.[PERIOD];
  try {
    const period = text === undefined ? reconcilePeriod : milliseconds(text);
    return period > 0 ? period : Infinity;
  } catch (error) {
    throw new TerminalError(
      "InvalidAnnotation",
      `${PERIOD}: ${messageOf(error).replace("milliseconds, or ", "")}`,
    );
  }
}

/** The milliseconds until the next periodic run. */
export function dueIn({ time, requeueAfter }: LastRun, period: number, now: number): number {
  const wait = Math.max(requeueAfter || period, SHORTEST_PERIOD);
  // Another replica's clock may be ahead.
  return Math.min(wait, Date.parse(time) + wait - now) || 0;
}
