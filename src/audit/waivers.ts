import { SetpointError } from "../wire/errors.ts";
import { isRecord } from "../wire/object.ts";
import { oneLine } from "../wire/text.ts";
import { RULES } from "./rules/catalog.ts";

/** Accepts the findings of one rule, for a reason. */
export interface Waiver {
  readonly rule: string;
  /** Only findings about this object, such as `ClusterRole/web`. A `*` stands for any text. */
  readonly object?: string;
  /** Only findings whose message holds this text. */
  readonly containing?: string;
  readonly reason: string;
}

interface Waivable {
  readonly rule: string;
  readonly object: string;
  readonly message: string;
}

const FIELDS = ["rule", "object", "containing", "reason"];

export function waiverFor(finding: Waivable, waivers: readonly Waiver[]): Waiver | undefined {
  return waivers.find(
    ({ rule, object = "*", containing = "" }) =>
      rule === finding.rule && fits(finding.object, object) && finding.message.includes(containing),
  );
}

/** The waivers that cover none of the findings. */
export function unusedWaivers(findings: readonly Waivable[], waivers: readonly Waiver[]): Waiver[] {
  return waivers.filter((waiver) => !findings.some((finding) => waiverFor(finding, [waiver])));
}

function fits(text: string, pattern: string): boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return text === first;
  let end = text.startsWith(first) ? first.length : Number.POSITIVE_INFINITY;
  for (const part of rest) {
    const start = text.indexOf(part, end);
    end = start < 0 || end > text.length ? Number.POSITIVE_INFINITY : start + part.length;
  }
  return end <= text.length - last.length && text.endsWith(last);
}

/** What is wrong with a waiver and how to mend it, or `undefined`. */
export function waiverProblem(given: unknown): string | undefined {
  if (!isRecord(given)) return "is not a mapping: give it a rule and a reason";
  const stray = Object.keys(given).find((key) => !FIELDS.includes(key));
  if (stray !== undefined) return `has the unknown field "${oneLine(stray, 60)}": use ${FIELDS.join(", ")}`;
  const blank = FIELDS.find((key) => {
    const value = given[key];
    return value === undefined
      ? ["rule", "reason"].includes(key)
      : typeof value !== "string" || !value.trim();
  });
  if (blank) return `has no text for "${blank}": write one`;
  if (Object.hasOwn(RULES, String(given.rule))) return undefined;
  return `names the unknown rule "${oneLine(String(given.rule), 60)}": use one of ${Object.keys(RULES).join(", ")}`;
}

/** The waivers of a parsed file, which holds a list under `waivers`. */
export function waiversIn(documents: readonly unknown[], source: string): Waiver[] {
  return documents.flatMap((document) => {
    const list = isRecord(document) && Object.keys(document).join() === "waivers" && (document.waivers ?? []);
    if (!Array.isArray(list))
      throw new SetpointError(
        `${source} is not a file of waivers: give it one field, "waivers", with a list.`,
      );
    return list.map((given: unknown, index) => {
      const problem = waiverProblem(given);
      if (problem) throw new SetpointError(`${source}: waiver ${index + 1} ${problem}.`);
      const waiver = given as Waiver;
      return { ...waiver, reason: waiver.reason.trim() };
    });
  });
}
