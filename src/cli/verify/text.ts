import type { TrialResult, VerifyReport } from "../../testing/verify/report.ts";
import { familyOf } from "../../testing/verify/trial/trial.ts";

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Such as "3 crash, 1 delay". */
function tally(ids: readonly string[]): string {
  const families = ids.map((id) => familyOf({ id }));
  return [...new Set(families)]
    .sort()
    .map((family) => `${families.filter((each) => each === family).length} ${family}`)
    .join(", ");
}

function section(heading: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? [heading, ...lines.map((line) => `  ${line}`), ""] : [];
}

/** The report for people. The verdict comes last, where a terminal leaves it in view. */
export function reportLines(report: VerifyReport): string[] {
  const { findings, trials, untried, waived, unusedPermissions = [], notes, seed, seconds } = report;
  const ended = (...outcomes: TrialResult["outcome"][]): TrialResult[] =>
    trials.filter(({ outcome }) => outcomes.includes(outcome));
  const [tried, missed] = [ended("passed", "failed", "unconfirmed"), ended("missed")];
  const told = ({ id, detail = "" }: TrialResult): string => `${id}: ${detail.split("\n")[0]}`;
  const verdict = findings.length > 0 ? counted(findings.length, "finding") : "No findings";
  const cutShort = untried.length > 0 ? ` The budget ran out with ${untried.length} untried.` : "";
  return [
    ...findings.flatMap(({ story }) => [...story.split("\n"), ""]),
    ...section(
      "Granted and never used:",
      unusedPermissions.map(({ resource, verbs }) => `${resource}: ${verbs.join(", ")}`),
    ),
    ...section(
      "Waived:",
      Object.entries(waived).map(([name, reason]) => `${name}: ${reason}`),
    ),
    ...section("Failed once, and not when replayed:", ended("unconfirmed").map(told)),
    ...section("Could not be judged:", ended("inconclusive").map(told)),
    ...section("Notes:", notes),
    ...(tried.length > 0 ? [`Tried: ${tally(tried.map(({ id }) => id))}.`] : []),
    ...(missed.length > 0 ? [`The fault's moment never came: ${tally(missed.map(({ id }) => id))}.`] : []),
    ...(untried.length > 0 ? [`Left untried: ${tally(untried)}. Raise --budget to try them.`] : []),
    `${verdict} in ${counted(tried.length, "trial")}, ${Math.round(seconds)} s, seed ${seed}.${cutShort}`,
  ];
}
