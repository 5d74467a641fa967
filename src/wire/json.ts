import { randomUUID } from "node:crypto";

// Spelled out, unlike \d{16}, it lets the regular expression engine skip ahead.
const SIXTEEN_DIGITS = new RegExp("\\d".repeat(16));

/** `JSON.parse`, except that an integer that a number cannot hold safely becomes a `bigint`. */
export function parseJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  if (!SIXTEEN_DIGITS.test(text)) return value;
  const marker = randomUUID();
  const marked = markLargeIntegers(text, marker);
  if (marked === undefined) return value;
  return JSON.parse(marked, (_key, item: unknown) =>
    typeof item === "string" && item.startsWith(marker) ? BigInt(item.slice(marker.length)) : item,
  );
}

/** Valid JSON with each large integer turned into a marked string, or `undefined` if it has none. */
function markLargeIntegers(text: string, marker: string): string | undefined {
  const token = /"|-?\d[-+.\deE]*/g;
  let marked = "";
  let copied = 0;
  for (let match = token.exec(text); match; match = token.exec(text)) {
    const [found] = match;
    if (found === '"') {
      token.lastIndex = endOfJsonString(text, match.index);
    } else if (/^-?\d{16,}$/.test(found) && !Number.isSafeInteger(Number(found))) {
      marked += `${text.slice(copied, match.index)}"${marker}${found}"`;
      copied = token.lastIndex;
    }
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
