import fc from "fast-check";
import { expect, test } from "vitest";
import { parseJson, stringifyJson } from "./json.ts";

const large = fc.bigInt(2n ** 53n, 2n ** 80n).chain((size) => fc.constantFrom(size, -size));
const text = fc.string({ unit: fc.constantFrom('"', "\\", ":", ",", " ", "9007199254740993", "é", "$1") });
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(large, text, fc.maxSafeInteger(), fc.double({ min: 1e-9, max: 1e9, noNaN: true }), fc.boolean()),
    fc.array(tie("value")),
    fc.dictionary(fc.oneof(text, fc.constant("__proto__")), tie("value"), { noNullPrototype: true }),
  ),
}));

test("integers beyond 2^53 are read as bigint, and nothing else is", () => {
  expect(
    parseJson(
      '[9007199254740991,9007199254740992,-9223372036854775808,0.12345678901234567,"9007199254740993"]',
    ),
  ).toEqual([
    9007199254740991,
    9007199254740992n,
    -9223372036854775808n,
    0.12345678901234566,
    "9007199254740993",
  ]);
  expect(parseJson("9007199254740993")).toBe(9007199254740993n);
  expect(parseJson("[9007199254740993e0, 1e-9007199254740993]")).toEqual([9007199254740992, 0]);
});

test("any value survives being written and read", () => {
  fc.assert(
    fc.property(value, fc.constantFrom(undefined, 2), (original, indent) => {
      expect(parseJson(stringifyJson(original, indent))).toEqual(original);
    }),
    { seed: 1, numRuns: 400 },
  );
});

test("damaged text is accepted exactly when JSON.parse accepts it", () => {
  const outcome = (parse) => {
    try {
      return JSON.stringify(parse(), (_key, item) => (typeof item === "bigint" ? Number(item) : item));
    } catch (error) {
      return error.name;
    }
  };
  fc.assert(
    fc.property(
      value,
      fc.nat(),
      fc.constantFrom("", '"', "\\", "-", ".", "e", "0", ","),
      (original, at, put) => {
        const whole = stringifyJson([original, 2n ** 60n]);
        const damaged = whole.slice(0, at % whole.length) + put + whole.slice((at % whole.length) + 1);
        expect(outcome(() => parseJson(damaged))).toBe(outcome(() => JSON.parse(damaged)));
      },
    ),
    { seed: 2, numRuns: 800 },
  );
});

test("a __proto__ key stays data on both paths", () => {
  for (const json of ['{"__proto__":{"a":1}}', '{"__proto__":{"a":9007199254740993}}']) {
    const parsed = parseJson(json);
    expect(Object.getPrototypeOf(parsed)).toBe(Object.prototype);
    expect(stringifyJson(parsed)).toBe(json);
  }
});

test("a program's own BigInt toJSON does not turn integers into strings", () => {
  Object.assign(BigInt.prototype, { toJSON: () => "text" });
  try {
    expect(stringifyJson({ a: 1n })).toBe('{"a":1}');
  } finally {
    delete BigInt.prototype.toJSON;
  }
});

test("a cycle is an error", () => {
  const cycle = { big: 1n };
  cycle.self = cycle;
  expect(() => stringifyJson(cycle)).toThrow(/circular/);
});

test("a key with an escape is not taken for one with a backslash, from an earlier object", () => {
  const earlier = parseJson(String.raw`{"a":1,"k:{\\\"n":1}`);
  expect(Object.keys(earlier)).toEqual(["a", String.raw`k:{\"n`]);
  const later = parseJson(String.raw`[{"a":9007199254740993,"k:{\"n\"" :"\\:"}]`);
  expect(later).toEqual([{ a: 9007199254740993n, 'k:{"n"': "\\:" }]);
});
