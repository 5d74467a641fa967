import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../../wire/object.ts";

/** One step of a JSON patch (RFC 6902). */
export interface PatchStep {
  readonly op: "add" | "remove" | "replace";
  readonly path: string;
  readonly value?: unknown;
}

/** The server shifts a list for each item that is added or removed, so past this the list is sent whole. */
const MOST_SHIFTS = 64;

/** The steps that turn one JSON value into another, found in linear time. What is equal is not mentioned. */
export function patchBetween(before: unknown, after: unknown): PatchStep[] {
  const steps: PatchStep[] = [];
  compare(before, after, "", steps);
  return steps;
}

function compare(before: unknown, after: unknown, path: string, steps: PatchStep[]): void {
  if (Array.isArray(before) && Array.isArray(after)) {
    if (before.length !== after.length) steps.push(...resize(before, after, path));
    else for (const [at, item] of after.entries()) compare(before[at], item, `${path}/${at}`, steps);
  } else if (isRecord(before) && isRecord(after)) {
    const below = (key: string): string => `${path}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
    for (const key of Object.keys(before)) {
      if (!Object.hasOwn(after, key)) steps.push({ op: "remove", path: below(key) });
    }
    for (const [key, value] of Object.entries(after)) {
      if (Object.hasOwn(before, key)) compare(before[key], value, below(key), steps);
      else steps.push({ op: "add", path: below(key), value });
    }
  } else if (before !== after) {
    steps.push({ op: "replace", path, value: after });
  }
}

/** One run of items that came or went is spelled out. Anything else replaces the list. */
function resize(before: readonly unknown[], after: readonly unknown[], path: string): PatchStep[] {
  const shorter = Math.min(before.length, after.length);
  const run = Math.abs(before.length - after.length);
  let head = 0;
  while (head < shorter && isDeepStrictEqual(before[head], after[head])) head++;
  let tail = 0;
  while (head + tail < shorter && isDeepStrictEqual(before.at(-1 - tail), after.at(-1 - tail))) tail++;
  if (head + tail < shorter || run > MOST_SHIFTS) return [{ op: "replace", path, value: after }];
  return Array.from({ length: run }, (_, step) =>
    after.length > before.length
      ? { op: "add", path: `${path}/${head + step}`, value: after[head + step] }
      : { op: "remove", path: `${path}/${head}` },
  );
}
