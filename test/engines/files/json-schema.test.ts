import fc from "fast-check";
import { expect, test } from "vitest";
import { structuralOf } from "../../../src/engines/files/json-schema.ts";

const OPEN = { "x-kubernetes-preserve-unknown-fields": true };
const ANYTHING = { ...OPEN, nullable: true };
const text = { type: "string" };
const fieldOf = (schema, options?) =>
  structuralOf({ properties: { a: schema }, $defs: { "a/b": text } }, options).properties.a;

test.each([
  [
    { $ref: "#/$defs/a~1b", description: "Mine", maxLength: 1 },
    { ...text, description: "Mine" },
  ],
  [{ $ref: "#/$defs/absent" }, ANYTHING],
  [{ $ref: "#/constructor" }, ANYTHING],
  [{ $ref: "#" }, ANYTHING],
  [{ $id: "inner.json", allOf: [{ $ref: "#/$defs/a~1b" }] }, ANYTHING],
  [{ anyOf: [{ type: "null" }, { ...text, maxLength: 2 }] }, { ...text, maxLength: 2, nullable: true }],
  [{ oneOf: [{ ...text, maxLength: 2 }, { const: "three" }] }, text],
  [{ type: ["integer", "string"] }, { "x-kubernetes-int-or-string": true }],
  [{ type: ["integer", "number"] }, { type: "number" }],
  [{ type: ["boolean", "string"] }, ANYTHING],
  [{ ...text, pattern: "^(?!a)", format: "uri" }, text],
  [
    { type: "object", additionalProperties: text },
    { type: "object", additionalProperties: text },
  ],
  [
    {
      allOf: [
        { type: "object", properties: { b: text } },
        { properties: { b: { minLength: 1 } }, required: ["b"] },
      ],
    },
    { type: "object", required: ["b"], properties: { b: { ...text, minLength: 1 } }, ...OPEN },
  ],
])("%j becomes %j", (schema, expected) => {
  expect(fieldOf(schema)).toEqual(expected);
});

test("a default is kept only if it is asked for, and valid", () => {
  expect(fieldOf({ ...text, default: "a" })).toEqual(text);
  expect(fieldOf({ ...text, default: "a" }, { defaults: true })).toEqual({ ...text, default: "a" });
  expect(fieldOf({ ...text, default: 1 }, { defaults: true })).toEqual(text);
});

test("partial values need no field, and null may remove any", () => {
  expect(structuralOf({ required: ["a"], properties: { a: text } }, { partial: true })).toEqual({
    type: "object",
    properties: { a: { ...text, nullable: true } },
    ...OPEN,
  });
});

test("references that multiply give a schema that the server can store, with its upper levels", () => {
  const level = (to) => ({
    type: "object",
    properties: Object.fromEntries([..."abcdefghij"].map((key) => [key, { $ref: `#/$defs/${to}` }])),
  });
  const $defs = Object.fromEntries(Array.from({ length: 30 }, (_, at) => [at, level(at + 1)]));
  const node = structuralOf({ ...level(0), $defs });
  expect(JSON.stringify(node).length).toBeLessThanOrEqual(600_000);
  expect(node.properties.a.properties.b.type).toBe("object");
});

test("no schema, however malformed, throws", () => {
  const key = fc.constantFrom(
    ..."type properties items enum const default $ref $id allOf anyOf oneOf required pattern minimum additionalProperties __proto__ a".split(
      " ",
    ),
  );
  const word = fc.constantFrom(
    "object",
    "array",
    "string",
    "integer",
    "null",
    "#",
    "#/%",
    "#/properties/a",
    "(",
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      word,
      fc.jsonValue({ maxDepth: 0 }),
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(key, tie("value"), { maxKeys: 5 }),
    ),
  }));
  fc.assert(
    fc.property(
      value,
      (schema) => structuralOf({ properties: { a: schema } }, { defaults: true }).type === "object",
    ),
    { numRuns: 1500, seed: 1 },
  );
});
