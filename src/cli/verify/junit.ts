import type { TrialResult, VerifyReport } from "../../testing/verify/report.ts";
import { familyOf } from "../../testing/verify/trial/trial.ts";

/** XML 1.0 cannot hold most control characters, even escaped. */
function xml(text: string): string {
  return text
    .toWellFormed()
    .replace(/[^\P{Cc}\t\n]|[\ufffe\uffff]/gu, "\ufffd")
    .replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function testCase(id: string, seconds: number, inside = ""): string {
  return `    <testcase classname="${xml(familyOf({ id }))}" name="${xml(id)}" time="${seconds}">${inside}</testcase>`;
}

function skipped(why: string): string {
  return `<skipped message="${xml(why)}"/>`;
}

function verdictOf({ id, outcome, detail = "" }: TrialResult, { findings }: VerifyReport): string {
  if (outcome === "passed") return "";
  if (outcome === "missed") return skipped("The fault's moment never came.");
  if (outcome !== "failed") return skipped(`${outcome}: ${detail}`);
  const shown = findings.filter(({ trial, alsoIn }) => trial === id || alsoIn.includes(id));
  return shown
    .map(
      ({ check, message, story }) =>
        `<failure type="${xml(check)}" message="${xml(message)}">${xml(story)}</failure>`,
    )
    .join("");
}

/** One test case for each trial. Those that were not tried or judged are skipped ones. */
export function junitOf(report: VerifyReport): string {
  const { operator, trials, untried, seed, seconds, notes } = report;
  const failures = trials.filter(({ outcome }) => outcome === "failed").length;
  const passes = trials.filter(({ outcome }) => outcome === "passed").length;
  const tests = trials.length + untried.length;
  const counts = `tests="${tests}" failures="${failures}" errors="0" skipped="${tests - passes - failures}" time="${seconds}"`;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites name="setpoint verify" ${counts}>`,
    `  <testsuite name="${xml(operator)}" ${counts}>`,
    `    <properties><property name="seed" value="${seed}"/></properties>`,
    ...trials.map((trial) => testCase(trial.id, trial.seconds, verdictOf(trial, report))),
    ...untried.map((id) => testCase(id, 0, skipped("The budget ran out."))),
    `    <system-out>${xml(notes.join("\n"))}</system-out>`,
    "  </testsuite>",
    "</testsuites>",
    "",
  ].join("\n");
}
