import type { Snapshot } from "../judge/state.ts";
import type { Violation } from "../judge/violation.ts";

/** A write that the server answered. */
export interface Write {
  /** -1 before the first step; the number of steps while all is being deleted. */
  readonly step: number;
  readonly verb: string;
  readonly kind: string;
  /** Such as "Deployment web". */
  readonly title: string;
  readonly subresource?: string;
  readonly code: number;
  /** Whether it left the object as it was. */
  readonly idle: boolean;
  /** What was sent, if it was JSON. */
  readonly body?: unknown;
}

export interface LostClaim {
  readonly title: string;
  readonly step: number;
}

/** What happened in one run. */
export interface Recording {
  /** After each step that was reached. */
  readonly states: readonly Snapshot[];
  /** For each of those, why the operator seems not to have done what was asked, if it does. */
  readonly complaints: readonly (string | undefined)[];
  readonly writes: readonly Write[];
  readonly lostClaims: readonly LostClaim[];
  /** For each step, the watched resources that changed. */
  readonly stirred: readonly ReadonlySet<string>[];
  /** Whether the operator read in a way that lets a server answer from an old cache. */
  readonly mayReadStale: boolean;
  /** Why copies of the operator would get in each other's way, if they would. */
  readonly strayed?: string;
  /** The steps and the fault, as they happened. */
  readonly story: readonly string[];
  /** Whether the fault came about. */
  readonly fired: boolean;
  /** The step in which it ended. */
  readonly step: number;
  readonly violation?: Violation;
  readonly inconclusive?: string;
}

export function describeWrite({
  verb,
  title,
  subresource,
}: Pick<Write, "verb" | "title" | "subresource">): string {
  return `${verb} of ${title}${subresource ? ` (${subresource})` : ""}`;
}
