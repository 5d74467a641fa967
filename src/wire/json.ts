import { randomUUID } from "node:crypto";
import { isRecord } from "./object.ts";

// Spelled out, unlike \d{16}, it lets the regular expression engine skip ahead.
const SIXTEEN_DIGITS = new RegExp("\\d".repeat(16));

// From Node 24, JSON.parse can take a key with an escape, such as "\n", for one with a backslash that it met in an
// earlier object (https://github.com/nodejs/node/issues/63785). One tenant's object could so damage another's.
const MISREADS_KEYS = ['{"probe":0,"\\\\":0}', '{"probe":0,"\\n":0}']
  .map((text) => JSON.parse(text) as object)
  .every((object) => "\\" in object);

/** `JSON.parse`, except that an integer that a number cannot hold safely becomes a `bigint`. */
export function parseJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  const areKeysInDoubt = MISREADS_KEYS && text.includes("\\") && hasBackslashInKey(value);
  if (!areKeysInDoubt && !SIXTEEN_DIGITS.test(text)) return value;
  const marker = randomUUID();
  const marked = markedText(text, marker, areKeysInDoubt);
  if (marked === undefined) return value;
  const unmarked = (key: string): string =>
    key.startsWith(marker)
      ? (JSON.parse(Buffer.from(key.slice(marker.length), "hex").toString("utf16le")) as string)
      : key;
  return JSON.parse(marked, (_key, item: unknown) => {
    if (typeof item === "string" && item.startsWith(marker)) return BigInt(item.slice(marker.length));
    if (!areKeysInDoubt || !isRecord(item)) return item;
    return Object.fromEntries(Object.entries(item).map(([key, each]) => [unmarked(key), each]));
  });
}

/** With no recursion, since JSON.parse takes any depth. */
function hasBackslashInKey(value: unknown): boolean {
  const pending = [value];
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    if (Array.isArray(next)) {
      for (const item of next) if (typeof item === "object") pending.push(item);
    } else if (isRecord(next)) {
      for (const key in next) {
        if (key.includes("\\")) return true;
        if (typeof next[key] === "object") pending.push(next[key]);
      }
    }
  }
  return false;
}

/** Valid JSON with each large integer, and with `keys` each key that has an escape, as a marked string. */
function markedText(text: string, marker: string, keys: boolean): string | undefined {
  const token = /"|-?\d[-+.\deE]*/g;
  const colon = /\s*:/y;
  let marked = "";
  let copied = 0;
  const mark = (start: number, content: string): void => {
    marked += `${text.slice(copied, start)}"${marker}${content}"`;
    copied = token.lastIndex;
  };
  for (let match = token.exec(text); match; match = token.exec(text)) {
    const [found] = match;
    if (found === '"') {
      token.lastIndex = colon.lastIndex = endOfJsonString(text, match.index);
      const key = keys && colon.test(text) ? text.slice(match.index, token.lastIndex) : "";
      if (key.includes("\\")) mark(match.index, Buffer.from(key, "utf16le").toString("hex"));
    } else if (/^-?\d{16,}$/.test(found) && !Number.isSafeInteger(Number(found))) mark(match.index, found);
  }
  return marked ? marked + text.slice(copied) : undefined;
}

/** The index just past the string that opens at `start`, or the text's length if it never closes. */
export function endOfJsonString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - backslashes - 1] === "\\") backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return text.length;
}

/** `JSON.stringify`, except that a `bigint` is written as the integer that it is. */
export function stringifyJson(value: unknown, indent?: number | string): string {
  // Some programs give bigint a toJSON, which would quietly send strings.
  if (!("toJSON" in BigInt.prototype)) {
    try {
      return JSON.stringify(value, undefined, indent);
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
    }
  }
  const marker = randomUUID();
  function mark(this: Record<string, unknown>, key: string, item: unknown): unknown {
    const original = typeof item === "bigint" ? item : this[key];
    return typeof original === "bigint" ? `${marker}${original}` : item;
  }
  return JSON.stringify(value, mark, indent)?.replace(new RegExp(`"${marker}(-?\\d+)"`, "g"), "$1");
}
