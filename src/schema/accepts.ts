// A CRD's value validation, for tools that have no server to ask. CEL rules are not part of it.
import { isIPv4, isIPv6 } from "node:net";
import { isDeepStrictEqual } from "node:util";
import { stringifyJson } from "../wire/json.ts";
import { isRecord } from "../wire/object.ts";
import { plainJson } from "../wire/plain-json.ts";
import { hasType } from "./conversion/shape.ts";
import { LIST_KEYS, LIST_TYPE, pathTo } from "./node.ts";
import { type OpenApi, propertyOf, valuesOf } from "./openapi.ts";

const FORMATS: ReadonlyMap<string | undefined, (text: string) => boolean> = new Map([
  [
    "date-time",
    (text: string): boolean => /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)$/i.test(text),
  ],
  ["date", (text: string): boolean => /^\d{4}-\d\d-\d\d$/.test(text)],
  ["uri", (text: string): boolean => text.startsWith("/") || URL.canParse(text)],
  ["uuid", (text: string): boolean => /^[\da-f]{32}$/i.test(text.replaceAll("-", ""))],
  ["ipv4", isIPv4],
  ["ipv6", isIPv6],
]);
const POSIX: Readonly<Record<string, string>> = {
  alnum: "a-zA-Z0-9",
  alpha: "a-zA-Z",
  digit: "0-9",
  lower: "a-z",
  upper: "A-Z",
  xdigit: "0-9a-fA-F",
  space: "\\s",
  word: "\\w",
};

/** A CRD's pattern as JavaScript reads it, where it can. */
export function fromRe2(pattern: string): RegExp | undefined {
  const [modes = "", flags = ""] = /^\(\?([is]+)\)/.exec(pattern) ?? [];
  const source = pattern
    .slice(modes.length)
    .replace(/\[:(\w+):\]/g, (all, name: string) => (Object.hasOwn(POSIX, name) ? (POSIX[name] ?? all) : all))
    .replace(
      /\\x\{|\\.|\(\?P</gs,
      (token) => ({ "\\x{": "\\u{", "\\A": "^", "\\z": "$", "(?P<": "(?<" })[token] ?? token,
    );
  if (/\[:\^?\w+:\]|\\Q/.test(source)) return undefined;
  try {
    return new RegExp(source, /\\[upP]/.test(source) ? `${flags}u` : flags);
  } catch {
    return undefined;
  }
}

function countProblem(
  count: number,
  least: number | undefined,
  most: number | undefined,
  unit: string,
): string | undefined {
  if (count < (least ?? 0)) return `must have at least ${least} ${unit}`;
  return count > (most ?? count) ? `must have at most ${most} ${unit}` : undefined;
}

function textProblem({ pattern, format, minLength, maxLength }: OpenApi, text: string): string | undefined {
  if (pattern !== undefined && fromRe2(pattern)?.test(text) === false) return `must match ${pattern}`;
  if (FORMATS.get(format)?.(text) === false) return `must have the format ${format}`;
  return countProblem(Array.from(text).length, minLength, maxLength, "characters");
}

function numberProblem(schema: OpenApi, value: number | bigint): string | undefined {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf, format } = schema;
  if (minimum !== undefined && (exclusiveMinimum ? value <= minimum : value < minimum))
    return `must be ${exclusiveMinimum ? "above" : "at least"} ${minimum}`;
  if (maximum !== undefined && (exclusiveMaximum ? value >= maximum : value > maximum))
    return `must be ${exclusiveMaximum ? "below" : "at most"} ${maximum}`;
  if (format === "int32" && (value < -(2 ** 31) || value >= 2 ** 31)) return "must fit in 32 bits";
  return multipleOf && !Number.isInteger(Number(value) / multipleOf)
    ? `must be a multiple of ${multipleOf}`
    : undefined;
}

/** What tells an item from the others, in a list whose items must differ. */
export function identityOf(list: OpenApi, item: unknown): string | undefined {
  const keys = list[LIST_KEYS];
  if (list[LIST_TYPE] === "set") return stringifyJson(plainJson(item, "an item"));
  return keys && isRecord(item) ? stringifyJson(keys.map((key) => item[key])) : undefined;
}

function ownProblem(schema: OpenApi, value: unknown): string | undefined {
  if (!hasType(schema, value)) return `must be of type ${schema.type ?? "integer or string"}`;
  if (schema.enum && !schema.enum.some((each) => isDeepStrictEqual(each, value)))
    return `must be one of ${stringifyJson(schema.enum)}`;
  if (typeof value === "string") return textProblem(schema, value);
  if (typeof value === "number" || typeof value === "bigint") return numberProblem(schema, value);
  if (Array.isArray(value)) {
    const identities = value.flatMap((item) => identityOf(schema, item) ?? []);
    if (new Set(identities).size < identities.length) return "has the same item twice";
    return countProblem(value.length, schema.minItems, schema.maxItems, "items");
  }
  if (!isRecord(value)) return undefined;
  const lacking = schema.required?.find((key) => !Object.hasOwn(value, key));
  if (lacking) return `lacks ${lacking}, which is required`;
  return countProblem(Object.keys(value).length, schema.minProperties, schema.maxProperties, "fields");
}

function* problemsIn(schema: OpenApi, value: unknown, path: string): Generator<string> {
  const at = path.replace(/^\./, "") || "the object";
  if (value === null) {
    if (schema.type && !schema.nullable) yield `${at} cannot be null`;
    return;
  }
  const own = ownProblem(schema, value);
  if (own) yield `${at} ${own}`;
  for (const [key, item] of Array.isArray(value)
    ? value.entries()
    : Object.entries(isRecord(value) ? value : {})) {
    const inner = typeof key === "number" ? schema.items : (propertyOf(schema, key) ?? valuesOf(schema));
    if (inner) yield* problemsIn(inner, item, pathTo(path, key));
  }
  for (const part of schema.allOf ?? []) yield* problemsIn(part, value, path);
  const matching = (options: readonly OpenApi[]): number =>
    options.filter((each) => accepts(each, value)).length;
  if (schema.anyOf && matching(schema.anyOf) === 0) yield `${at} matches none of its alternatives`;
  if (schema.oneOf && matching(schema.oneOf) !== 1) yield `${at} must match exactly one of its alternatives`;
  if (schema.not && accepts(schema.not, value)) yield `${at} has a value that is ruled out`;
}

/** The first reason for which the server would refuse the value, with its path. */
export function violationOf(schema: OpenApi, value: unknown): string | undefined {
  return problemsIn(schema, value, "").next().value as string | undefined;
}

export function accepts(schema: OpenApi, value: unknown): boolean {
  return violationOf(schema, value) === undefined;
}
