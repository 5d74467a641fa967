import { parseJson, stringifyJson } from "./json.ts";
import { isRecord } from "./object.ts";
import { resolvePlain } from "./yaml-scalars.ts";

/** Characters that YAML forbids, takes for line breaks, or that a terminal would act on. Tab and LF aside. */
const UNPRINTABLE =
  /[^\t\n -~\u00a0-\u061b\u061d-\u200d\u2010-\u2027\u202f-\u2065\u206a-\ud7ff\ue000-\ufefe\uff00-\ufffd\u{10000}-\u{10ffff}]/u;
const SYNTAX = /^[\s,[\]{}#&*!|>'"%@`]|^[-?:](\s|$)|^(---|\.\.\.)|[\t\n]|:\s|\s#|[\s:]$/;
/** Text to kubectl, but dates, base-60 numbers, huge numbers and special keys to other readers. */
const TYPED_ELSEWHERE =
  /^(<<$|=$|\d{4}-\d\d?-\d\d?($|[Tt ])|[-+]?\d[\d_]*(:[\d_.]+)+$|0[xo][\da-fA-F]+$|[-+]?[\d.]+[eE][-+]?\d+$)/;
/** A key on the line of its value may have 1,024 characters. */
const LONGEST_KEY = 1000;

/** YAML from which kubectl reads the same values as from the documents' JSON. */
export function writeYaml(documents: readonly unknown[]): string {
  const values = parseJson(stringifyJson(documents)) as unknown[];
  return values.map((value) => `${isBlock(value) ? block(value, "") : inline(value)}\n`).join("---\n");
}

function isBlock(value: unknown): value is object {
  return typeof value === "object" && value !== null && Object.keys(value).length > 0;
}

/** A collection whose first line is already indented. */
function block(collection: object, indent: string): string {
  const inner = `${indent}  `;
  const entries = Array.isArray(collection)
    ? collection.map((item) => `- ${isBlock(item) ? block(item, inner) : leaf(item, inner)}`)
    : Object.entries(collection).map(([name, value]) => {
        const key = inline(name);
        const head = key.length > LONGEST_KEY ? `? ${key}\n${indent}:` : `${key}:`;
        return isBlock(value) ? `${head}\n${inner}${block(value, inner)}` : `${head} ${leaf(value, inner)}`;
      });
  return entries.join(`\n${indent}`);
}

function leaf(value: unknown, indent: string): string {
  if (typeof value !== "string" || !value.includes("\n")) return inline(value);
  // Space at the edges needs indicators that few people can read, or is lost to an editor's trimming.
  if (UNPRINTABLE.test(value) || /^\s|[ \t](\n|$)|\n\n$/.test(value)) return inline(value);
  const lines = value.replace(/\n$/, "").split("\n");
  return [value.endsWith("\n") ? "|" : "|-", ...lines.map((line) => line && indent + line)].join("\n");
}

function inline(value: unknown): string {
  if (Array.isArray(value)) return "[]";
  if (isRecord(value)) return "{}";
  // YAML 1.1 wants a point in a float.
  if (typeof value !== "string") return String(value).replace(/^(-?\d)e/, "$1.0e");
  const special = SYNTAX.test(value) || UNPRINTABLE.test(value) || TYPED_ELSEWHERE.test(value);
  if (!special && resolvePlain(value).type === "str") return value;
  return JSON.stringify(value.replace(/\p{Cs}/gu, "\ufffd")).replace(
    new RegExp(UNPRINTABLE, "gu"),
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
