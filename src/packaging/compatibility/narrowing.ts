// Which values one schema refuses that another allowed.
import { isDeepStrictEqual } from "node:util";
import { accepts, fromRe2 } from "../../schema/accepts.ts";
import { INT_OR_STRING } from "../../schema/node.ts";
import { type OpenApi, propertyOf } from "../../schema/openapi.ts";
import { stringifyJson } from "../../wire/json.ts";

/** A stable code, and words for a person. */
export type Break = readonly [code: string, message: string];

/** Schemas that all held for the old value. The first is the structural one. */
type Known = readonly OpenApi[];

const LEAST = ["minLength", "minItems", "minProperties"] as const;
const MOST = ["maxLength", "maxItems", "maxProperties"] as const;
/** The server ignores any other format of a string. */
const CHECKED_FORMAT =
  /^(bsonobjectid|uri|email|hostname|ipv4|ipv6|cidr|mac|uuid[345]?|isbn(10|13)?|creditcard|ssn|hexcolor|rgbcolor|byte|date|duration|datetime|k8sshortname|k8slongname)$/;

const flattened = (schema: OpenApi): OpenApi[] => [schema, ...(schema.allOf ?? []).flatMap(flattened)];
const change = (from: unknown, to: unknown): string =>
  from === undefined
    ? `is now ${stringifyJson(to)}`
    : `changed from ${stringifyJson(from)} to ${stringifyJson(to)}`;

/** A lower limit (`sign` 1) or an upper one (-1), signed so that more is tighter. */
function tightness(
  schema: OpenApi,
  sign: 1 | -1,
  whole: boolean,
): readonly [limit: number, exclusive: boolean] {
  const stated = sign > 0 ? schema.minimum : schema.maximum;
  const exclusive = (sign > 0 ? schema.exclusiveMinimum : schema.exclusiveMaximum) === true;
  const limit = stated === undefined ? Number.NEGATIVE_INFINITY : Number(stated) * sign;
  if (!whole) return [limit, exclusive && stated !== undefined];
  const width = schema.format === "int32" ? 2 ** 31 - (sign > 0 ? 0 : 1) : 2 ** 63;
  return [Math.max(exclusive ? Math.floor(limit) + 1 : Math.ceil(limit), -width), false];
}

function* bounds(known: Known, next: OpenApi): Generator<Break> {
  const whole = known[0]?.type === "integer" || known[0]?.[INT_OR_STRING] === true;
  const was = (key: keyof OpenApi): unknown => known.find((each) => each[key] !== undefined)?.[key];
  for (const [sign, key] of [
    [1, "minimum"],
    [-1, "maximum"],
  ] as const) {
    const [limit, exclusive] = tightness(next, sign, whole);
    const held = known
      .map((each) => tightness(each, sign, whole))
      .some(([old, oldExclusive]) => old > limit || (old === limit && (oldExclusive || !exclusive)));
    if (held) continue;
    if (next[key] === undefined) yield ["bound-narrowed", `its ${key} is now that of 32 bits`];
    else if (was(key) === next[key])
      yield ["bound-narrowed", `its ${key}, ${next[key]}, is no longer allowed`];
    else yield ["bound-narrowed", `its ${key} ${change(was(key), next[key])}`];
  }
  const tighter = [
    ...LEAST.filter((key) => known.every((each) => (each[key] ?? 0) < (next[key] ?? 0))),
    ...MOST.filter((key) => known.every((each) => (each[key] ?? Infinity) > (next[key] ?? Infinity))),
  ];
  for (const key of tighter) yield ["bound-narrowed", `its ${key} ${change(was(key), next[key])}`];
  const step = next.multipleOf;
  if (step && !known.some(({ multipleOf = whole ? 1 : Number.NaN }) => Number.isInteger(multipleOf / step)))
    yield ["bound-narrowed", `its multipleOf ${change(was("multipleOf"), step)}`];
}

function* texts(known: Known, { pattern, format }: OpenApi): Generator<Break> {
  if (pattern && pattern !== ".*" && !known.some((each) => each.pattern === pattern))
    yield ["pattern-changed", `its pattern ${change(known[0]?.pattern, pattern)}`];
  const plain = (name = ""): string => name.replaceAll("-", "");
  if (CHECKED_FORMAT.test(plain(format)) && !known.some((each) => plain(each.format) === plain(format)))
    yield ["format-changed", `its format ${change(known[0]?.format, format)}`];
}

/** Every value that was possible, where they are few enough to try. */
function listedValues(known: Known): readonly unknown[] | undefined {
  const values =
    known.find((each) => each.enum)?.enum ?? (known[0]?.type === "boolean" ? [true, false] : undefined);
  return values?.filter((value) => known.every((each) => accepts(each, value)));
}

/** Whether every value that met all of `known` meets a branch of an anyOf or allOf, at any depth. */
function implies(known: Known, branch: OpenApi): boolean {
  if (narrowings(known, branch).length > 0) return false;
  const all = known.flatMap(flattened);
  const within = (pick: (schema: OpenApi) => OpenApi | undefined, inner: OpenApi): boolean => {
    const parts = all.flatMap((each) => pick(each) ?? []);
    // A field that the old schema lacked is in no stored object.
    return parts.length === 0 || implies(parts, inner);
  };
  return (
    Object.entries(branch.properties ?? {}).every(([key, inner]) =>
      within((each) => propertyOf(each, key), inner),
    ) &&
    (!branch.items || within((each) => each.items, branch.items))
  );
}

/** The structure of an int-or-string, which says nothing about values. */
const isTypesOnly = (branches: Known): boolean =>
  branches.every((each) => Object.keys(each).join() === "type");

function* alternatives(known: Known, next: OpenApi): Generator<Break> {
  const { anyOf, oneOf, not } = next;
  const same = (key: "anyOf" | "oneOf" | "not"): boolean =>
    known.some((each) => isDeepStrictEqual(each[key], next[key]));
  if (anyOf && !isTypesOnly(anyOf) && !same("anyOf")) {
    const former = known.flatMap((each) => [each.anyOf, each.oneOf]).find(Boolean) ?? [{}];
    const rest = known.map((each) => ({ ...each, anyOf: undefined }));
    if (!former.every((old) => anyOf.some((branch) => implies([...rest, old], branch))))
      yield ["alternatives-changed", "one of its alternatives was removed or narrowed"];
  }
  if (oneOf && !same("oneOf")) yield ["alternatives-changed", "its oneOf changed"];
  if (not && !same("not")) yield ["alternatives-changed", 'its "not" changed'];
  for (const part of next.allOf ?? []) {
    const breaks = narrowings(known, part);
    if (breaks.length > 0) yield* breaks;
    else if (!implies(known, part)) yield ["alternatives-changed", "its allOf was narrowed"];
  }
}

/** How `next` refuses values that met all of `old`. Fields and items are not entered. */
export function narrowings(old: Known, next: OpenApi): Break[] {
  const known = old.flatMap(flattened);
  const values = listedValues(known);
  if (values && (!next.pattern || fromRe2(next.pattern))) {
    const refused = values.filter((value) => !accepts(next, value)).map((value) => stringifyJson(value));
    return refused.length > 0 ? [["enum-narrowed", `it no longer allows ${refused.join(", ")}`]] : [];
  }
  const required = (next.required ?? []).filter(
    (key) =>
      propertyOf(next, key)?.default === undefined && !known.some((each) => each.required?.includes(key)),
  );
  return [
    ...required.map(
      (key): Break => ["required-added", `its field ${key} is now required, and has no default`],
    ),
    ...(next.enum ? [["enum-narrowed", `it now allows only ${stringifyJson(next.enum)}`] as const] : []),
    ...bounds(known, next),
    ...texts(known, next),
    ...alternatives(known, next),
  ];
}
