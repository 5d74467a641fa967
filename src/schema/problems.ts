import { type core, safeParse } from "zod";
import { messageOf } from "../wire/errors.ts";
import { pathTo } from "./node.ts";

const MOST_PROBLEMS = 20;

function wording(issue: core.$ZodRawIssue): string | undefined {
  if (issue.code === "invalid_type" && issue.expected === "number" && typeof issue.input === "bigint") {
    return `${issue.input} is beyond 2^53, where a JavaScript number is no longer exact`;
  }
  return issue.code === "invalid_union" && issue.errors.length > 0
    ? "Matches none of its alternatives"
    : undefined;
}

function describe(issue: core.$ZodIssue): string {
  const detail = issue.code === "invalid_key" && issue.issues[0] ? ` (${issue.issues[0].message})` : "";
  return `${issue.path.reduce<string>(pathTo, "spec")}: ${issue.message}${detail}`;
}

/** What the schema finds wrong with a spec, one "path: problem" each. It never throws. */
export function problemsOf(schema: core.$ZodType, spec: unknown): string[] {
  try {
    const issues = safeParse(schema, spec, { error: wording }).error?.issues ?? [];
    const problems = issues.slice(0, MOST_PROBLEMS).map(describe);
    const more = issues.length - problems.length;
    return more > 0 ? [...problems, `spec: ${more} more problems`] : problems;
  } catch (error) {
    return [`spec: A check threw: ${messageOf(error)}`];
  }
}
