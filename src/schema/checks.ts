import { types } from "node:util";
import type { core } from "zod";
import { type Node, type Place, refuse } from "./node.ts";
import { toRe2 } from "./pattern.ts";

type Check = core.$ZodChecks["_zod"]["def"] | core.$ZodCustomDef;
type FormatCheck = core.$ZodCheckStringFormatDef & Partial<Record<string, unknown>>;

// These formats are a pattern and nothing more. For the others zod runs code, and a pattern is at most a hint.
const PATTERN_FORMATS = new Set(
  `regex starts_with ends_with includes lowercase uppercase guid uuid email emoji nanoid cuid cuid2 ulid xid
   ksuid datetime time duration ipv4 mac cidrv4 e164 hostname hex`.split(/\s+/),
);
const SERVER_FORMATS: Readonly<Record<string, string>> = {
  date: "date",
  url: "uri",
  ipv4: "ipv4",
  ipv6: "ipv6",
  cidrv4: "cidr",
  cidrv6: "cidr",
  uuid: "uuid",
  guid: "uuid",
};
const BASE64 = "^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$";
const INTEGER_RANGES: Readonly<Record<string, readonly [format: string, minimum: number, maximum: number]>> =
  {
    safeint: ["int64", Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER],
    int32: ["int32", -(2 ** 31), 2 ** 31 - 1],
    uint32: ["int64", 0, 2 ** 32 - 1],
  };

function checksOf(schema: core.$ZodType): Check[] {
  const { def } = schema._zod;
  const own = "check" in def && def.type !== "custom" ? [def] : [];
  return [...own, ...(def.checks ?? []).map((check) => check._zod.def)] as Check[];
}

/** The node, with a constraint that may be its second of that sort. */
function also<Key extends "pattern" | "format" | "multipleOf">(node: Node, key: Key, value: Node[Key]): Node {
  if (node[key] === undefined || node[key] === value) return { ...node, [key]: value };
  return { ...node, allOf: [...(node.allOf ?? []), { [key]: value }] };
}

export function withPattern(node: Node, expression: RegExp, { path, unheld }: Place): Node {
  const pattern = toRe2(expression);
  if (pattern !== undefined) return also(node, "pattern", pattern);
  unheld(path, "a regular expression that is not RE2");
  return node;
}

function withFormat(node: Node, check: FormatCheck, place: Place): Node {
  const { format, pattern } = check;
  if (check.normalize)
    refuse(place.path, "normalizes its value, but objects are read as stored: remove that option");
  if (format === "base64") return also(node, "pattern", BASE64);
  let result = node;
  if (format === "datetime" && !check.local) {
    result = also(node, "format", "date-time");
    // zod's own pattern spells out the calendar, which the format already checks, and it would fill every message.
    const zone = check.offset ? "(Z|[+-]([01]\\d|2[0-3]):[0-5]\\d)" : "Z";
    if (check.precision == null) return also(result, "pattern", `^[-\\d]{10}T[:\\d]{8}(\\.\\d+)?${zone}$`);
    if (check.precision === -1) result = node;
  }
  const serverFormat = Object.hasOwn(SERVER_FORMATS, format) ? SERVER_FORMATS[format] : undefined;
  if (serverFormat) result = also(result, "format", serverFormat);
  if (pattern && (PATTERN_FORMATS.has(format) || "fn" in check)) return withPattern(result, pattern, place);
  if (format === "cidrv6") return also(result, "pattern", ":");
  // The server's format also takes a bare path.
  if (format === "url") result = also(result, "pattern", "^[A-Za-z][-+.A-Za-z0-9]*:");
  if (!serverFormat || check.hostname || check.protocol) place.unheld(place.path, `the format "${format}"`);
  return result;
}

function withLength(node: Node, least: number | undefined, most: number | undefined): Node {
  const [low, high] =
    node.type === "string" ? (["minLength", "maxLength"] as const) : (["minItems", "maxItems"] as const);
  const result = { ...node };
  if (least !== undefined) result[low] = Math.max(node[low] ?? 0, Math.ceil(least));
  if (most !== undefined && most < 2 ** 53)
    result[high] = Math.min(node[high] ?? most, Math.max(0, Math.floor(most)));
  return result;
}

function withBound(node: Node, sign: 1 | -1, value: number, inclusive: boolean): Node {
  const [bound, exclusive] =
    sign > 0 ? (["minimum", "exclusiveMinimum"] as const) : (["maximum", "exclusiveMaximum"] as const);
  // The server wants whole bounds on an integer.
  const whole = node.type === "integer";
  const limit = whole
    ? sign * (inclusive ? Math.ceil(sign * value) : Math.floor(sign * value) + 1) + 0
    : value;
  const current = node[bound];
  if (current !== undefined && (sign * current > sign * limit || (current === limit && inclusive)))
    return node;
  const { [exclusive]: _, ...rest } = node;
  const result = { ...rest, [bound]: limit, ...(whole || inclusive ? {} : { [exclusive]: true }) };
  // To judge a whole value the server drops the bound's fraction, so it lets 0 pass min(0.5) and fails 1 for lt(1.5).
  const loosened = sign * limit > 0;
  if (Number.isInteger(limit) || loosened !== inclusive) return result;
  const correction = loosened
    ? { [bound]: Math.trunc(limit) + 0, [exclusive]: true }
    : { not: { enum: [limit] } };
  return { ...rest, [bound]: limit, allOf: [...(node.allOf ?? []), correction] };
}

function withNumberCheck(node: Node, check: Check, { path, unheld }: Place): Node | undefined {
  if (check.check === "number_format") {
    const [format, minimum, maximum] = INTEGER_RANGES[check.format] ?? [];
    if (minimum === undefined || maximum === undefined) return check.format === "float64" ? node : undefined;
    return withBound(withBound({ ...node, format }, 1, minimum, true), -1, maximum, true);
  }
  if (check.check === "greater_than" || check.check === "less_than") {
    const sign = check.check === "greater_than" ? 1 : -1;
    const value = Number(check.value);
    // The server compares whole values as int64, which a larger bound overflows.
    if (Math.abs(value) < 2 ** 63) return withBound(node, sign, value, check.inclusive);
    if (sign * value > 0 || (Number.isFinite(value) && node.type === "number"))
      unheld(path, "a bound beyond 2^63");
    return node;
  }
  // The server and zod round fractions differently.
  const whole = check.check === "multiple_of" && node.type === "integer" && Number.isSafeInteger(check.value);
  return whole && check.value > 0 ? also(node, "multipleOf", Number(check.value)) : undefined;
}

function withCheck(node: Node, check: Check, place: Place): Node | undefined {
  // A check with a condition of its own holds only some of the time. Length checks all have one.
  if (node.type === "number" || node.type === "integer")
    return check.when ? undefined : withNumberCheck(node, check, place);
  if (node.type !== "string" && node.type !== "array") return undefined;
  if (check.check === "min_length") return withLength(node, check.minimum, undefined);
  if (check.check === "max_length") return withLength(node, undefined, check.maximum);
  if (check.check === "length_equals") return withLength(node, check.length, check.length);
  return check.check === "string_format" && !check.when
    ? withFormat(node, check as FormatCheck, place)
    : undefined;
}

export function refuseAsync(test: unknown, path: string): void {
  if (types.isAsyncFunction(test))
    refuse(path, "has an async check: make it synchronous, or move it to the reconcile");
}

/** The node, with the schema's checks: bounds, lengths, formats and patterns. */
export function checked(node: Node, schema: core.$ZodType, place: Place): Node {
  const checks = checksOf(schema);
  const whole = checks.some((check) => check.check === "number_format" && check.format in INTEGER_RANGES);
  let result: Node = whole && node.type === "number" ? { ...node, type: "integer" } : node;
  for (const check of checks) {
    if (check.check === "overwrite") {
      refuse(
        place.path,
        "rewrites its value, as .trim() does, but objects are read as stored: do that in the reconcile",
      );
    }
    // .check(z.describe(…)) and .check(z.meta(…)) test nothing.
    if (["describe", "meta"].includes(check.check)) continue;
    if ("fn" in check) refuseAsync(check.fn, place.path);
    const next = withCheck(result, check, place);
    if (!next)
      place.unheld(place.path, check.check === "custom" ? "a refinement" : `the check "${check.check}"`);
    result = next ?? result;
  }
  return result;
}
