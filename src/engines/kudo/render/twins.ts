// A template pastes values into YAML, where a quote or a line break could add fields or objects. So it is also
// rendered twice with each such character replaced by a letter, and the real result must be built as those are.
import { pathTo } from "../../../schema/node.ts";
import { isRecord, sameJson } from "../../../wire/object.ts";

/** The two letters. What the twins agree on does not come from the replaced characters. */
export const FILLERS = ["q", "z"] as const;

const MARKERS = /(?<=^|[\n\r\u0085\u2028\u2029\uFEFF])(?:-(?=--(?:\s|$))|\.(?=\.\.(?:\s|$)))/g;
const SYNTAX = /[\n\r\u0085\u2028\u2029\uFEFF"'\\{}[\]]|:(?=[\s,]|$)|(?<=^|[\s,])(?:[#&*!|>]|[-?](?=\s|$))/g;

/** How much of YAML's syntax a value is trusted with. None may start a document. */
export type Trust = "text" | "commas" | "yaml";

/** The value with a letter for each character that could shape YAML, in keys too. */
export function twinOf(value: unknown, trust: Trust, filler: string): unknown {
  if (Array.isArray(value)) return value.map((item) => twinOf(item, trust, filler));
  if (isRecord(value)) {
    const entries = Object.entries(value).map((entry) => entry.map((part) => twinOf(part, trust, filler)));
    return Object.fromEntries(entries);
  }
  if (typeof value !== "string") return value;
  const single = value.replace(MARKERS, filler);
  if (trust === "yaml") return single;
  const plain = single.replace(SYNTAX, filler);
  return trust === "commas" ? plain : plain.replaceAll(",", filler);
}

function inMapping(
  real: Record<string, unknown>,
  twins: readonly Record<string, unknown>[],
  path: string,
): string | undefined {
  const keys = Object.keys(real);
  if (twins.some((twin) => Object.keys(twin).length !== keys.length)) return path;
  const indexes = twins.map(
    (twin, at) => new Map(Object.keys(twin).map((key) => [twinOf(key, "text", FILLERS[at] as string), key])),
  );
  for (const key of keys) {
    const names = twins.map((twin, at) =>
      Object.hasOwn(twin, key) ? key : indexes[at]?.get(twinOf(key, "text", FILLERS[at] as string)),
    );
    if (names.includes(undefined)) return path;
    const [first, second] = twins.map((twin, at) => twin[names[at] as string]);
    const found = departure(real[key], first, second, pathTo(path, key));
    if (found !== undefined) return found;
  }
  return undefined;
}

/** The path at which the real result is not built as its twins are, if there is one. */
export function departure(
  real: unknown,
  first: unknown,
  second: unknown,
  path: string = "",
): string | undefined {
  if (isRecord(real))
    return isRecord(first) && isRecord(second) ? inMapping(real, [first, second], path) : path;
  if (Array.isArray(real)) {
    if (!Array.isArray(first) || !Array.isArray(second)) return path;
    if (first.length !== real.length || second.length !== real.length) return path;
    return real
      .map((item, at) => departure(item, first[at], second[at], pathTo(path, at)))
      .find((found) => found !== undefined);
  }
  if (sameJson(first, second)) return sameJson(real, first) ? undefined : path;
  return real === null || typeof first === "object" ? path : undefined;
}
