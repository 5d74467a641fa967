// Reads what templates can render from their text, so that every branch counts, whatever the values.
import { isRecord } from "../../../wire/object.ts";
import type { Chart, Part } from "./chart.ts";

/** An object that some values may render. */
export interface Possible {
  /** What its apiVersion and its kind may turn out to be. */
  readonly apiVersions: readonly string[];
  readonly kinds: readonly string[];
  /** Whether the kind is written out, and not computed. */
  readonly isLiteral: boolean;
  /** Its template, from the kind on. */
  readonly text: string;
}

export const ACTION = /\{\{[\s\S]*?\}\}/g;
const FIELD = /^([ \t]*(?:- +)?)(?:\{\{[^{}\n]*\}\})*["']?(apiVersion|kind)["']?:[ \t]*(.*)$/gm;
const TEST = /helm\.sh\/hook["']?:\s*["']?test(-success|-failure)?["']?\s*$/m;
const DEFINE = /\{\{-?\s*define\s+"([^"]+)"\s*-?\}\}/;

export function possibleObjects(chart: Pick<Chart, "parts">): Possible[] {
  const helpers = new Map<string, string>();
  for (const template of chart.parts.flatMap(({ templates }) => templates)) {
    const pieces = template.split(DEFINE);
    for (let at = 1; at < pieces.length; at += 2) helpers.set(pieces[at] ?? "", pieces[at + 1] ?? "");
  }
  return chart.parts.flatMap((part) => [
    ...part.templates.flatMap((template) => inTemplate(template, { part, template, helpers })),
    ...inValues(part.values),
  ]);
}

interface Scope {
  readonly part: Part;
  readonly template: string;
  readonly helpers: ReadonlyMap<string, string>;
}

function inTemplate(template: string, scope: Scope): Possible[] {
  return template.split(/^---.*$|\{\{-?\s*define\s[^{}]*\}\}/m).flatMap((document) => {
    if (TEST.test(document)) return [];
    const fields = [...document.matchAll(FIELD)].map(({ 1: indent = "", 2: key, 3: value = "", index }) => ({
      depth: indent.length,
      key,
      value: value.replace(/\s+#.*/, "").trim(),
      index,
    }));
    // A deeper "kind" is a reference to an object, as in a roleRef.
    const depthOf = (among: typeof fields): number => Math.min(...among.map(({ depth }) => depth));
    const versions = fields.filter(({ key }) => key === "apiVersion");
    const top = depthOf(versions);
    const isList = fields.some(
      ({ key, value, depth }) => key === "kind" && depth === top && value === "List",
    );
    const level = isList ? depthOf(versions.filter(({ depth }) => depth > top)) : top;
    if (
      !new RegExp(
        `^[ -]{${Number.isFinite(level) ? level : 0}}(\\{\\{.*\\}\\})*["']?metadata["']?:`,
        "m",
      ).test(document) &&
      level > 0
    )
      return [];
    const own = fields.filter(({ depth }) => depth === level);
    const apiVersions = own.flatMap(({ key, value }) =>
      key === "apiVersion" ? wordsOf(value, scope, 0) : [],
    );
    return own
      .filter(({ key }) => key === "kind")
      .map(({ value, index }) => ({
        apiVersions: apiVersions.filter((word) => /^([a-z0-9.-]+\/)?v\d+((alpha|beta)\d+)?$/.test(word)),
        kinds: wordsOf(value, scope, 0),
        isLiteral: !value.includes("{{"),
        text: document.slice(index),
      }));
  });
}

/** The words that a piece of template may print: its own, its values', its variables' and its helpers'. */
function wordsOf(text: string, scope: Scope, depth: number): string[] {
  const plain = text.replace(ACTION, " ").match(/[\w./-]+/g) ?? [];
  if (depth > 2) return plain;
  const follow = (inner: string | undefined): string[] => wordsOf(inner ?? "", scope, depth + 1);
  const words = (text.match(ACTION) ?? []).flatMap((action) => [
    ...quotedIn(action).flatMap((word) => [word, ...follow(scope.helpers.get(word))]),
    ...[...action.matchAll(/\.Values((?:\.\w+)+)/g)].flatMap(([, path = ""]) => choicesOf(path, scope.part)),
    ...[...new Set(action.match(/\$\w+/g))].flatMap((variable) =>
      follow(scope.template.match(new RegExp(`\\{\\{-?\\s*\\${variable}\\s*:?=.*?\\}\\}`, "g"))?.join("")),
    ),
  ]);
  return [...new Set([...plain, ...words])];
}

function quotedIn(action: string): string[] {
  return [...action.matchAll(/"([^"]*)"/g)].map(([, word = ""]) => word);
}

/** A value's default, what its schema allows, and what templates compare it with. */
function choicesOf(path: string, { values, schema, templates }: Part): string[] {
  const step = (value: unknown, key: string): unknown => (isRecord(value) ? value[key] : undefined);
  const keys = path.slice(1).split(".");
  const node = keys.reduce((each, key) => step(step(each, "properties"), key), schema);
  const compared = templates
    .flatMap((template) => template.match(ACTION) ?? [])
    .filter((action) => action.includes(`.Values${path}`) && /\b(eq|ne|has)\b/.test(action));
  return [keys.reduce(step, values), step(node, "enum"), compared.flatMap(quotedIn)]
    .flat()
    .filter((word) => typeof word === "string");
}

/** Charts often print whole objects from a value such as `extraObjects`. */
function inValues(value: unknown): Possible[] {
  if (Array.isArray(value)) return value.flatMap(inValues);
  if (!isRecord(value)) return [];
  const { apiVersion, kind, metadata } = value;
  if (typeof apiVersion === "string" && typeof kind === "string" && isRecord(metadata))
    return [{ apiVersions: [apiVersion], kinds: [kind], isLiteral: true, text: "" }];
  return Object.values(value).flatMap(inValues);
}
