// The syntax of an expression, by Prometheus's own grammar. Its types are left to the server's promtool.
import type { SyntaxNode, Tree } from "@lezer/common";
import { parser } from "@prometheus-io/lezer-promql";
import { quote, refuse } from "./refusal.ts";
import { checkRegex } from "./regex.ts";
import { TRUST, type Translation } from "./translation.ts";

const LONGEST = 32_768;
const ESCAPE =
  /\\(?:([abfnrtv\\"'])|([0-3][0-7]{2})|x([\da-fA-F]{2})|u([\da-fA-F]{4})|U([\da-fA-F]{8})|(?=[^])|$)/g;
const CONTROLS: Readonly<Record<string, string>> = {
  a: "\x07",
  b: "\b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  v: "\v",
};

interface Edit {
  readonly from: number;
  readonly to: number;
  readonly text: string;
}

/** The expression as the server should run it: for a tenant, with its namespace in every selector. */
export function expressionOf(source: string, at: string, work: Translation): string {
  const textOf = (node: SyntaxNode | null | undefined): string =>
    source.slice(node?.from ?? 0, node?.to ?? 0);
  const stringOf = (node: SyntaxNode | null): string =>
    unquoted(textOf(node)) ??
    refuse(
      "InvalidExpression",
      at,
      `has the string ${quote(textOf(node))}, which is not closed or has a wrong escape`,
    );
  const { namespace, labelled } = work.policy;
  const edits: Edit[] = [];
  const cursor = parse(source, at).cursor();
  do {
    const { name, node, from, to } = cursor;
    if (name === "StringLiteral") stringOf(node);
    // The server ends a comment at a carriage return too, and would run what this grammar passed over.
    if (name === "LineComment") edits.push({ from, to, text: "" });
    if (name === "VectorSelector") edits.push(scoping(node, namespace));
    if (!name.endsWith("LabelMatcher")) continue;
    const [operator, value] = [textOf(node.getChild("MatchOp")), stringOf(node.getChild("StringLiteral"))];
    if (operator.endsWith("~")) checkRegex(value, at, work);
    if (labelled && textOf(node.firstChild) === "namespace" && operator === "=" && value !== namespace)
      work.warn(at, `asks for namespace ${quote(value)}, but sees only the series of ${namespace}: ${TRUST}`);
  } while (cursor.next());
  return labelled ? edited(source, edits) : source;
}

function parse(source: string, at: string): Tree {
  if (source.length > LONGEST) refuse("TooLarge", at, `is longer than ${LONGEST} characters`);
  try {
    // The grammar is that of version 3, which dropped this function. The stand-in has the same length.
    return parser
      .configure({ strict: true })
      .parse(source.replace(/\bholt_winters(?=\s*\()/g, "label_join  "));
  } catch (error) {
    if (error instanceof RangeError) refuse("TooLarge", at, "is nested too deeply");
    if (!(error instanceof SyntaxError)) throw error;
    const position = Number(/\d+/.exec(error.message)?.[0] ?? 0);
    const rest = source.slice(position).trim();
    const fault = rest ? `${quote(rest)} is unexpected at character ${position + 1}` : "it ends too soon";
    return refuse("InvalidExpression", at, `is not PromQL: ${fault}`);
  }
}

/** Matchers are all required, so one more can only narrow a selector. */
function scoping(selector: SyntaxNode, namespace: string): Edit {
  const matcher = `namespace="${namespace}"`;
  const braces = selector.getChild("LabelMatchers");
  if (!braces) return { from: selector.to, to: selector.to, text: `{${matcher}}` };
  const hasOthers = ["UnquotedLabelMatcher", "QuotedLabelMatcher", "QuotedLabelName"].some((name) =>
    braces.getChild(name),
  );
  return { from: braces.from + 1, to: braces.from + 1, text: hasOthers ? `${matcher},` : matcher };
}

function edited(source: string, edits: readonly Edit[]): string {
  let [result, copied] = ["", 0];
  for (const { from, to, text } of edits.toSorted((a, b) => a.from - b.from || a.to - b.to)) {
    result += source.slice(copied, from) + text;
    copied = to;
  }
  return result + source.slice(copied);
}

/** The value of a string in Go's syntax. The grammar lets through any escape, and a missing last quote. */
function unquoted(literal: string): string | undefined {
  const [mark, body] = [literal[0], literal.slice(1, -1)];
  if (literal.length < 2 || literal.at(-1) !== mark) return undefined;
  if (mark === "`") return body;
  let isValid = true;
  const value = body.replace(
    ESCAPE,
    (_all, letter?: string, octal?: string, ...hex: (string | undefined)[]) => {
      if (letter) {
        isValid &&= letter === mark || !`"'`.includes(letter);
        return CONTROLS[letter] ?? letter;
      }
      const code = octal ? Number.parseInt(octal, 8) : Number.parseInt(hex[0] ?? hex[1] ?? hex[2] ?? "", 16);
      isValid &&= code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
      return isValid ? String.fromCodePoint(code) : "";
    },
  );
  return isValid ? value : undefined;
}
