import fc from "fast-check";
import { accepts, fromRe2 } from "../../schema/accepts.ts";
import type { OpenApi } from "../../schema/openapi.ts";
import { anyOf, satisfying, type Values } from "./satisfying.ts";

/** Text that code which splits, trims or parses tends to get wrong, and text that rules tend to ask for. */
const TELLING = [
  "a:b",
  "a/b",
  "a.b",
  "a,b",
  "a=b",
  "a b",
  " a",
  "A",
  "0",
  "007",
  "true",
  "null",
  "é",
  "😀",
  "1s",
  "1Gi",
  "https://example.com/a",
  "/",
];

export const word = (): fc.Arbitrary<string> => fc.stringMatching(/^[a-z][a-z0-9]{0,7}$/);

function times(): fc.Arbitrary<string> {
  return fc.nat(4_000_000_000).map((seconds) => new Date(seconds * 1000).toISOString().replace(".000", ""));
}

function formatted(format: string | undefined): Values<string> {
  switch (format) {
    case "date-time":
    case "datetime":
      return times();
    case "date":
      return times().map((time) => time.slice(0, 10));
    case "duration":
      return fc.stringMatching(/^[1-9][0-9]?[hms]$/);
    case "byte":
      return fc.base64String({ minLength: 4 });
    case "uri":
      return word().map((name) => `https://example.com/${name}`);
    case "email":
      return word().map((name) => `${name}@example.com`);
    case "hostname":
      return word().map((name) => `${name}.example.com`);
    case "k8s-short-name":
    case "k8s-long-name":
      return word();
    case "uuid":
    case "uuid4":
      return fc.uuid({ version: 4 });
    case "ipv4":
      return fc.ipV4();
    case "ipv6":
      return fc.nat(0xffff).map((host) => `2001:db8::${host.toString(16)}`);
    case "cidr":
      return fc.oneof(
        fc.nat(255).map((net) => `10.${net}.0.0/16`),
        fc.nat(0xffff).map((net) => `2001:db8:${net.toString(16)}::/48`),
      );
    case "mac":
      return fc.stringMatching(/^([0-9a-f]{2}:){5}[0-9a-f]{2}$/);
    default:
      return undefined;
  }
}

function matching(pattern: string): Values<string> {
  const expression = fromRe2(pattern);
  if (!expression) return undefined;
  try {
    // It takes no "i" flag, and what matches without that matches with it.
    const values = fc.stringMatching(new RegExp(expression.source, expression.flags.replace("i", "")), {
      size: "-1",
    });
    // RE2's \s is narrower than JavaScript's.
    return values.map((text) => text.toWellFormed().replace(/[^\S ]/g, " "));
  } catch {
    return undefined;
  }
}

export function strings(schema: OpenApi): Values {
  const { minLength = 0, maxLength = minLength + 12, pattern, format } = schema;
  const valid = (values: Values<string>): Values<string> =>
    values && satisfying(values, (text) => accepts(schema, text));
  const special = formatted(format);
  const patterned = (): Values<string> => (pattern === undefined ? undefined : valid(matching(pattern)));
  if (special) return valid(special) ?? patterned();
  const length = { minLength, maxLength: Math.min(maxLength, minLength + 12) };
  const letters = fc.string({ ...length, unit: fc.constantFrom(..."abcxyz019".split("")) });
  const plain = fc.oneof(letters, letters, fc.constantFrom(...TELLING), fc.string(length));
  if (pattern === undefined && minLength === 0 && maxLength >= 12) return plain;
  return anyOf([patterned(), valid(plain)]);
}

/** Text that may match several patterns at once, such as a prefix and a suffix: a match of each, in turn. */
export function joinedMatches(schemas: readonly OpenApi[]): Values {
  const parts = schemas.flatMap(({ pattern }) => (pattern && matching(pattern)) || []);
  return parts.length > 1 ? fc.tuple(...parts).map((texts) => texts.join("")) : undefined;
}

export function integers(schema: OpenApi): Values {
  const width = schema.format === "int32" ? 2n ** 31n : 2n ** 63n;
  const { minimum = -width, maximum = width - 1n, multipleOf = 1 } = schema;
  const whole = (limit: number | bigint, round: (value: number) => number): bigint =>
    typeof limit === "bigint" ? limit : BigInt(round(limit));
  const clamp = (value: bigint, min: bigint, max: bigint): bigint =>
    value < min ? min : value > max ? max : value;
  const [min, max] = [whole(minimum, Math.ceil), whole(maximum, Math.floor)].map((limit) =>
    clamp(limit, -width, width - 1n),
  ) as [bigint, bigint];
  if (min > max) return undefined;
  const near = clamp(0n, min, max);
  const step = BigInt(Number.isInteger(multipleOf) ? multipleOf : 1);
  const values = fc
    .oneof(
      { withCrossShrink: true },
      {
        weight: 3,
        arbitrary: fc.bigInt(clamp(near - 3n * step, min, max), clamp(near + 100n * step, min, max)),
      },
      fc.bigInt(min, max),
    )
    .map((value) => value - (value % step))
    .map((value) => (Number.isSafeInteger(Number(value)) ? Number(value) : value));
  return satisfying(values, (value) => accepts(schema, value));
}

export function numbers(schema: OpenApi): Values {
  const min = Number(schema.minimum ?? Math.min(-1e6, Number(schema.maximum ?? 0) - 1e6));
  const max = Number(schema.maximum ?? Math.max(1e6, min + 1e6));
  // Beyond 2^53 a float's digits would be read back as a bigint.
  const fractions = fc
    .nat(1000)
    .map((part) => Math.max(min, -1e15) + ((Math.min(max, 1e15) - Math.max(min, -1e15)) * part) / 1000);
  const small = fc.integer({ min: -8, max: 400 }).map((quarters) => quarters * (schema.multipleOf ?? 0.25));
  return anyOf([small, fractions].map((values) => satisfying(values, (value) => accepts(schema, value))));
}
