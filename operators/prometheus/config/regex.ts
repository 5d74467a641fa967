// Prometheus's regular expressions are RE2's, which differ from JavaScript's in both directions.
import { RE2JS, RE2JSException } from "re2js";
import { quote, refuse } from "./refusal.ts";
import type { Translation } from "./translation.ts";

const TOKEN =
  /\\Q.*?(?:\\E|$)|\\[pPx]\{\w*\}|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]?|\{(\d+)(?:,(\d*))?\}|\(\?<|./gs;

/** Refuses what the server could not compile, or only at great cost. */
export function checkRegex(pattern: string, at: string, work: Translation): void {
  work.spendOnRegex(pattern.length, at);
  const tokens = [...pattern.matchAll(TOKEN)];
  work.spendOnRegex(Math.max(expandedLength(tokens) - pattern.length, 0), at);
  try {
    // Alone, so that it cannot close the group around it; and in that group, as the server compiles it.
    RE2JS.compile(pattern);
    RE2JS.compile(`^(?:${pattern})$`);
  } catch (error) {
    if (!(error instanceof RE2JSException || error instanceof RangeError)) throw error;
    const cause = error.message.replace("error parsing regexp: ", "").slice(0, 120);
    refuse("InvalidRegex", at, `has ${quote(pattern)}, which is not an RE2 expression: ${cause}`);
  }
  if (!work.has("3.0") && tokens.some(([token]) => token === "(?<"))
    refuse("InvalidRegex", at, "names a group as (?<name>…), which needs Prometheus 3.0: write (?P<name>…)");
}

function expandedLength(tokens: readonly RegExpExecArray[]): number {
  const outer: number[] = [];
  let [length, last] = [0, 0];
  for (const [token, least, most] of tokens) {
    if (token === "(" || token === "(?<") {
      outer.push(length);
      [length, last] = [0, 0];
    } else if (token === ")") {
      [length, last] = [length + (outer.pop() ?? 0), length];
    } else if (least === undefined) {
      last = token.startsWith("\\Q") ? token.length : 1;
      length += last;
    } else {
      // The parser refuses a count over 1000.
      const times = Math.min(Math.max(Number(most || least), 1), 1000);
      length += last * (times - 1);
      last *= times;
    }
  }
  return outer.reduce((sum, each) => sum + each, length);
}

/** A pattern that matches only this text. */
export function exactly(text: string): string {
  return readable(text.replace(/[\\.+*?()|[\]{}^$]/g, "\\$&"));
}

/** Prometheus's YAML library takes these two for null even in quotes, and then fails. */
export function readable(pattern: string): string {
  return pattern === "null" || pattern === "~" ? `(?:${pattern})` : pattern;
}
