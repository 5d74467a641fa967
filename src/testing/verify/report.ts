import { stringifyJson } from "../../wire/json.ts";
import type { UnknownObject } from "../../wire/object.ts";
import type { Difference } from "./judge/violation.ts";
import type { UnusedPermission } from "./subject/permissions.ts";

/** A bug that replays bore out. */
export interface Finding {
  /** The name of a check, or of an invariant. */
  readonly check: string;
  readonly message: string;
  /** The id that replays it. "clean" means that it takes no fault. */
  readonly trial: string;
  /** The shortest scenario that was found to show it. */
  readonly scenario: readonly { readonly title: string; readonly objects: readonly UnknownObject[] }[];
  /** The steps and the fault, in the order in which they happened. */
  readonly steps: readonly string[];
  readonly diff: readonly Difference[];
  /** Other trials that failed in the same way. They were not replayed. */
  readonly alsoIn: readonly string[];
  /** How to see it again. */
  readonly replay: string;
  /** All of that, as text. */
  readonly story: string;
}

/** What became of one trial. */
export interface TrialResult {
  readonly id: string;
  /** "missed" means that the fault's moment never came; "unconfirmed", that a failure did not replay. */
  readonly outcome: "passed" | "failed" | "missed" | "unconfirmed" | "inconclusive";
  readonly detail?: string;
  readonly seconds: number;
}

/** What `verify` tried, and what it found. */
export interface VerifyReport {
  readonly operator: string;
  readonly seed: number;
  readonly findings: readonly Finding[];
  readonly trials: readonly TrialResult[];
  /** The ids of trials for which the budget left no time. */
  readonly untried: readonly string[];
  readonly waived: Readonly<Record<string, string>>;
  /** Absent without RBAC, or if a clean run could not be finished. */
  readonly unusedPermissions?: readonly UnusedPermission[];
  /** The fields that differed between clean runs, and so were not compared. */
  readonly masked: readonly string[];
  readonly workloads: "stand-in" | "nodes";
  /** What limits the result. */
  readonly notes: readonly string[];
  readonly seconds: number;
}

const MOST_LINES = 12;
const STATES = { missing: "is missing", unexpected: "should not exist", different: "differs" } as const;

function shown(value: unknown): string {
  const text = value === undefined ? "nothing" : stringifyJson(value);
  return text.length > 200 ? `${text.slice(0, 200)}…` : text;
}

function atMost(lines: readonly string[], indent: string): string[] {
  const rest = lines.length - MOST_LINES;
  return rest > 1 ? [...lines.slice(0, MOST_LINES), `${indent}… and ${rest} more`] : [...lines];
}

export function storyOf({ check, message, steps, diff, alsoIn, replay }: Omit<Finding, "story">): string {
  const [headline, ...more] = message.split("\n");
  const differences = diff.slice(0, MOST_LINES).flatMap(({ object, state, fields }) => [
    `  ${object} ${STATES[state]}`,
    ...atMost(
      fields.map(({ path, from, to }) => `    ${path}: expected ${shown(from)}, found ${shown(to)}`),
      "    ",
    ),
  ]);
  if (diff.length > MOST_LINES) differences.push(`  … and ${diff.length - MOST_LINES} more objects`);
  const blocks = [
    [`${check}: ${headline}`, ...more],
    steps.map((step, at) => `  ${at + 1}. ${step}`),
    differences,
    [
      ...(alsoIn.length > 0 ? [`  Other trials that failed likewise: ${alsoIn.length}`] : []),
      `  Replay: ${replay}`,
    ],
  ];
  return blocks
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}
