import fc from "fast-check";
import { expect, test } from "vitest";
import { ApiError } from "../../client/errors.ts";
import { formatRequirements, type Requirement } from "../../wire/selector.ts";
import { decodeProtobuf } from "./protobuf.ts";
import { parseSelector } from "./selector.ts";

function field(id: number, ...parts: (string | Buffer)[]) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const size = body.length < 128 ? [body.length] : [(body.length % 128) + 128, body.length >> 7];
  return Buffer.concat([Buffer.from([id * 8 + 2, ...size]), body]);
}

const envelope = (kind: string, ...fields: Buffer[]) =>
  Buffer.concat([Buffer.from("k8s\0"), field(1, field(1, "v1"), field(2, kind)), field(2, ...fields)]);

const secret = envelope(
  "Secret",
  field(1, field(1, "a"), field(2, ""), field(11, field(1, "__proto__"), field(2, "x"))),
  field(2, field(1, "long"), field(2, "x".repeat(300))),
  field(2, field(1, "empty")),
);

function refusedOrRead(read: () => unknown) {
  try {
    expect(read()).toBeTypeOf("object");
  } catch (error) {
    expect(error).toBeInstanceOf(ApiError);
  }
}

test("a protobuf Secret becomes its JSON", () => {
  expect(JSON.stringify(decodeProtobuf(secret))).toBe(
    `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a","labels":{"__proto__":"x"}},"data":{"long":"${btoa("x".repeat(300))}","empty":""}}`,
  );
});

test("a kind that cannot be decoded whole is refused, and not sent in part", () => {
  expect(() => decodeProtobuf(envelope("Pod", field(1, field(1, "a"))))).toThrow("send JSON");
});

test("damaged protobuf is read or refused", () => {
  const property = fc.property(fc.nat(secret.length - 1), fc.nat(255), fc.boolean(), (at, byte, cut) => {
    const bytes = cut ? secret.subarray(0, at) : Buffer.from(secret).fill(byte, at, at + 1);
    refusedOrRead(() => decodeProtobuf(bytes));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("a selector survives its text", () => {
  const word = fc.stringMatching(/^[a-z][a-z0-9.-]{0,5}[a-z]$/);
  const requirement = fc.oneof(
    fc.record({ key: word, operator: fc.constantFrom("Exists", "DoesNotExist") }),
    fc.record({
      key: word,
      operator: fc.constantFrom("In", "NotIn"),
      values: fc.array(word, { minLength: 1 }),
    }),
  ) as fc.Arbitrary<Requirement>;
  const property = fc.property(fc.array(requirement), (requirements) => {
    const text = formatRequirements(requirements);
    expect(formatRequirements(parseSelector(text))).toBe(text);
  });
  fc.assert(property, { seed: 1 });
  expect(parseSelector(" a == b,c  notin ( d, e ) ")).toEqual([
    { key: "a", operator: "In", values: ["b"] },
    { key: "c", operator: "NotIn", values: ["d", "e"] },
  ]);
});

test("a selector that is not understood is refused, and never widened", () => {
  for (const text of ["a=b,", "a in b", "!a=b", "a=b c", "a>1"])
    expect(() => parseSelector(text), text).toThrow("is not a label selector");
  const text = fc.string({ unit: fc.constantFrom(..."ab!=(), in") });
  fc.assert(
    fc.property(text, (given) => refusedOrRead(() => parseSelector(given))),
    { seed: 1 },
  );
});
