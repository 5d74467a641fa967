// Go's regexp package refuses a count above this, and nested counts whose product is above it.
const MOST_REPEATS = 1000;
const TOKEN =
  /\\u\{[\da-f]+\}|\\u[\da-f]{4}|\\x[\da-f]{2}|\\p\{[^}]*\}|\\.|\(\?<[\w$]+>|\(\?.|\[\^?|\{\d+(?:,\d*)?\}|./gisu;
const CLASS_ESCAPE = /^\\([dDsSwW]|[pP]\{)/;
const CATEGORY = /^\\[pP]\{(L[ultmo]?|M[nce]?|N[dlo]?|P[cdseifo]?|S[mcko]?|Z[slp]?)\}$/;

function escapeOf(token: string, unicode: boolean, inClass: boolean): string | undefined {
  if (/^\\([dDsSwWfnrtv]|x[\da-fA-F]{2}|[!-/:-@[-`{-~])$/.test(token)) return token;
  if (token === "\\b" || token === "\\B") return inClass ? undefined : token;
  if (CATEGORY.test(token)) return unicode ? token : undefined;
  const [, short, long] = /^\\u(?:([\da-fA-F]{4})|\{([\da-fA-F]+)\})$/.exec(token) ?? [];
  const digits = short ?? (unicode ? long : undefined);
  const surrogate = digits !== undefined && Number.parseInt(digits, 16) >> 11 === 0x1b;
  return digits === undefined || surrogate ? undefined : `\\x{${digits}}`;
}

/** The contents of a character class, up to its closing bracket. */
function classOf(tokens: readonly string[], unicode: boolean): string | undefined {
  // JavaScript's [] and [^] have no counterpart.
  if (tokens.length === 0) return undefined;
  let text = "";
  for (const [index, token] of tokens.entries()) {
    const [before = "", after = ""] = [tokens[index - 1], tokens[index + 1]];
    if (token === "-" && before && after && (CLASS_ESCAPE.test(before) || CLASS_ESCAPE.test(after))) {
      // In [\w-.] the dash is itself; in [\w--.] the two dialects read on differently.
      if (before === "-" || after === "-" || tokens[index + 2] === "-") return undefined;
      text += "\\-";
    } else if (token.startsWith("\\")) {
      const escaped = escapeOf(token, unicode, true);
      if (escaped === undefined) return undefined;
      text += escaped;
    } else text += token.replace("[", "\\[");
  }
  return text;
}

/** The expression in RE2, the dialect that the API server runs, or `undefined` if RE2 cannot say it. */
export function toRe2({ source, flags, unicode }: RegExp): string | undefined {
  if (/[mvy]/.test(flags) || /\(\?[\\\]]/.test(source)) return undefined;
  // Without the u flag, JavaScript sees a character beyond U+FFFF as two.
  if (!unicode && /[\ud800-\udfff]/.test(source)) return undefined;
  const tokens: string[] = source.match(TOKEN) ?? [];
  const modes = flags.replace(/[^is]/g, "");
  let text = modes && `(?${modes})`;
  const enclosing: number[] = [];
  let groupRepeats = 1;
  let atomRepeats = 1;
  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index] ?? "";
    let part: string | undefined = token;
    let repeats = 1;
    if (token.startsWith("\\")) part = escapeOf(token, unicode, false);
    else if (token.startsWith("[")) {
      const end = tokens.indexOf("]", index);
      const contents = end < 0 ? undefined : classOf(tokens.slice(index + 1, end), unicode);
      part = contents && `${token}${contents}]`;
      index = end;
    } else if (token.startsWith("(")) {
      if (token !== "(") part = token === "(?:" || /^\(\?<.+>$/.test(token) ? "(?:" : undefined;
      enclosing.push(groupRepeats);
      groupRepeats = 1;
    } else if (token === ")") {
      repeats = groupRepeats;
      groupRepeats = enclosing.pop() ?? 1;
    } else if (/^\{\d/.test(token)) {
      repeats = atomRepeats * Math.max(1, ...(token.match(/\d+/g) ?? []).map(Number));
      part = token.replace(/\d+/g, (count) => String(Number(count)));
    }
    if (part === undefined || repeats > MOST_REPEATS) return undefined;
    atomRepeats = repeats;
    groupRepeats = Math.max(groupRepeats, repeats);
    text += part;
  }
  return text;
}

/** An expression that matches these texts and no other. */
export function oneOfPattern(texts: readonly string[]): string {
  return `^(${texts.map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|")})$`;
}
