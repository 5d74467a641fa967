// What zod finds, worded as the rest of a sentence that starts with the key.
import type { core } from "zod";
import { isRecord } from "../../wire/object.ts";
import { oneLine } from "../../wire/text.ts";
import type { FieldPath } from "../../wire/yaml-places.ts";

const TYPES: Readonly<Record<string, string>> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a mapping",
  record: "a mapping",
};
const MISSING = "is missing: add it";

function shown(value: unknown): string {
  if (value === null) return "empty";
  if (typeof value === "object") return Array.isArray(value) ? "a list" : "a mapping";
  return typeof value === "string" ? JSON.stringify(oneLine(value, 60)) : String(value as number);
}

/** The message of an issue whose schema gave none. */
export function wording(issue: core.$ZodRawIssue): string | undefined {
  const { input } = issue;
  if (input === undefined) return MISSING;
  switch (issue.code) {
    case "unrecognized_keys": {
      const known = Object.keys((issue.inst as core.$ZodObject | undefined)?._zod.def.shape ?? {});
      const meant = known.find((key) => key.toLowerCase() === issue.keys[0]?.toLowerCase());
      if (meant) return `is not supported: write ${meant}`;
      return `is not supported: remove it${known.length > 0 ? `, or use one of ${known.join(", ")}` : ""}`;
    }
    case "invalid_type": {
      const quotable = issue.expected === "string" && typeof input !== "object";
      return `is ${shown(input)}: ${quotable ? "put it in quotes" : `give ${TYPES[issue.expected] ?? issue.expected}`}`;
    }
    case "invalid_value":
      return `is ${shown(input)}: use ${issue.values.map(String).join(" or ")}`;
    case "too_small":
      if (issue.origin === "number")
        return `is ${shown(input)}: give ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}`;
      return issue.minimum === 1 ? "is empty: fill it in" : `is too short: give at least ${issue.minimum}`;
    case "too_big":
      return `is too ${issue.origin === "number" ? "large" : "long"}: give at most ${issue.maximum}`;
    case "invalid_union": {
      const { discriminator, options } = issue as { discriminator?: string; options?: unknown[] };
      if (!discriminator || !isRecord(input))
        return `is ${shown(input)}, which is none of the forms it takes`;
      if (input[discriminator] === undefined) return MISSING;
      return `is ${shown(input[discriminator])}: use ${options?.join(" or ") ?? "a supported one"}`;
    }
    default:
      return undefined;
  }
}

/** The one issue to report. An unsupported key goes first, since a misspelt key is also a missing one. */
export function complaintOf(issues: readonly core.$ZodIssue[]): { path: FieldPath; problem: string } {
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? (issues[0] as core.$ZodIssue);
  const path = issue.path.map((step) => (typeof step === "number" ? step : String(step)));
  if (issue.code === "unrecognized_keys") path.push(issue.keys[0] ?? "");
  // Of a union's forms, the one that has the value's type is the one that was meant.
  const meant =
    issue.code === "invalid_union" &&
    issue.errors.filter((form) =>
      form.some((each) => each.path.length > 0 || each.code === "unrecognized_keys"),
    );
  const inner = issue.code === "invalid_key" ? issue.issues : meant && meant.length === 1 && meant[0];
  if (inner) {
    const found = complaintOf(inner);
    return { path: [...path, ...found.path], problem: found.problem };
  }
  return { path, problem: /^[a-z]/.test(issue.message) ? issue.message : `is invalid: ${issue.message}` };
}
