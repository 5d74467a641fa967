import { type ASTNode, Environment, ParseError } from "@marcbachmann/cel-js";
import { Mistake } from "./value.ts";

const STRING =
  /\b[rR][bB]?(?:""".*?"""|'''.*?'''|"[^"]*"|'[^']*')|"""(?:\\.|.)*?"""|'''(?:\\.|.)*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\/\/[^\n]*/gs;
/** CEL that the parser lacks: optional entries, quoted or rooted names, messages, raw bytes, `.5`, `[,]`. */
const UNSUPPORTED = /[[{,]\s*\?|`|\w\s*\{|(^|[^\w)\]}"\s]|\bin)\s*\.\s*\w|\b(br|rb)"|[[{]\s*,|\f/i;
const DURATION = /^[-+]?(0|((\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h))+)$/;

/** Parses a rule. It gives `undefined` for CEL that it cannot judge, and throws a `Mistake` for what is not CEL. */
export function parser(): (source: string) => ASTNode | undefined {
  const environment = new Environment({ enableOptionalTypes: true, unlistedVariablesAreDyn: true });
  return (source) => {
    // The parser takes a backslash to escape a quote even in a raw string.
    if (/\br['"]/i.test(source) && /\\['"]/.test(source)) return undefined;
    try {
      return environment.parse(source).ast;
    } catch (error) {
      if (!(error instanceof ParseError) || error.code === "limit_exceeded") return undefined;
      if (/\b(br|rb)['"]/i.test(source) || UNSUPPORTED.test(source.replace(STRING, '""'))) return undefined;
      const [problem] = error.message.split("\n");
      throw new Mistake(error.range ? `${problem}, at character ${error.range.start + 1}` : problem);
    }
  };
}

function regexProblem(pattern: string): string | undefined {
  if (pattern.includes("\\Q")) return undefined;
  const bare = pattern.replace(/\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]|\\(?![1-9](?![0-7]))./gs, "x");
  if (/\(\?<?[=!]|\\/.test(bare)) return "RE2 has no lookaround or back-references";
  const unbalanced = bare.includes("[") || bare.split("(").length !== bare.split(")").length;
  return unbalanced ? "its brackets do not match" : undefined;
}

/** The server tries constant patterns, durations and times as it compiles. */
export function checkConstant(name: string, literals: readonly unknown[]): void {
  const [first, second] = literals;
  const pattern = [".matches", ".find", ".findAll"].includes(name) && typeof second === "string";
  const problem = pattern && regexProblem(second);
  if (problem) throw new Mistake(`the pattern ${JSON.stringify(second)} is invalid: ${problem}`);
  if (typeof first !== "string") return;
  if (name === "duration" && !DURATION.test(first))
    throw new Mistake(`${JSON.stringify(first)} is not a duration: write one such as "36h" or "1m30s"`);
  if (name === "timestamp" && !/^\d{4}-\d\d-\d\dT.+(Z|[-+]\d\d:\d\d)$/i.test(first))
    throw new Mistake(`${JSON.stringify(first)} is not a time: write one such as "2030-01-01T00:00:00Z"`);
}

/** The server also holds a constant format against the types of its values. */
export function checkFormat(format: unknown, types: readonly string[]): void {
  if (typeof format !== "string") return;
  const clauses = (format.match(/%%|%(\.\d+)?./gs) ?? []).filter((clause) => clause !== "%%");
  if (clauses.length !== types.length)
    throw new Mistake(`the format has ${clauses.length} placeholders for ${types.length} values`);
  const wrong = clauses.findIndex(
    (clause, at) => clause === "%d" && /^(string|bool|list|map)$/.test(types[at] ?? ""),
  );
  if (wrong >= 0) throw new Mistake(`%d cannot format a ${types[wrong]}: use %s`);
}
