import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { field, resource, z } from "../../index.ts";
import { accepts } from "../../schema/accepts.ts";
import type { AnyCrd, OpenApi } from "../../schema/openapi.ts";
import { breakingChanges, rollbackWarnings } from "./compare.ts";
import { checkedCrd } from "./read.ts";
import { schemaComparer } from "./schemas.ts";

const names = { group: "example.com", kind: "Site", version: "v1" };
const crdOf = (options: object): AnyCrd =>
  checkedCrd(
    resource({ ...names, spec: z.object({ n: z.int().default(1) }), ...options }).definition.crd(),
    "test",
  );
const withField = (schema: z.ZodType): AnyCrd => crdOf({ spec: z.object({ id: z.int(), f: schema }) });
const codes = (old: AnyCrd, next: AnyCrd): string[] => breakingChanges([old], [next]).map(({ code }) => code);

const [text, int] = [z.string(), z.int()];
const pair = z.object({ a: int, b: int.optional() });
const ruled = (rule: string, schema: z.ZodType = pair, more = {}) => field.rule(schema, { rule, ...more });
const variant = (type: string, shape = {}) => z.object({ type: z.literal(type), ...shape });
const [s3, gcs] = [variant("s3", { bucket: text }), variant("gcs", { project: text })];
const store = (...options: z.ZodObject[]) => z.discriminatedUnion("type", options as never);

describe("a field's change", () => {
  test.each<[string, z.ZodType, z.ZodType]>([
    ["field-removed", pair, z.object({ a: int })],
    ["field-removed", z.array(z.record(text, pair)), z.array(z.record(text, z.object({ a: int })))],
    ["type-changed", text, int],
    ["type-changed", z.looseObject({}), z.looseObject({ a: int.optional() })],
    ["required-added", pair, pair.extend({ b: int })],
    ["required-added", pair, pair.extend({ c: int })],
    ["enum-narrowed", z.enum(["a", "b"]), z.enum(["a", "c"])],
    ["enum-narrowed", z.enum(["a", "b"]).nullable(), z.enum(["a"]).nullable()],
    ["enum-narrowed", text, z.enum(["a"])],
    ["enum-narrowed", z.enum(["a", "bb"]), text.max(1)],
    ["bound-narrowed", int.min(0), int.gt(0)],
    ["bound-narrowed", z.number().max(1), z.number().lt(1)],
    ["bound-narrowed", text, text.max(63)],
    ["bound-narrowed", z.array(int).min(1), z.array(int).min(2)],
    ["bound-narrowed", int.multipleOf(2), int.multipleOf(4)],
    ["pattern-changed", text.regex(/^a/), text.regex(/^b/)],
    ["rule-added", pair, ruled("self.a > 0")],
    ["rule-added", ruled("self.a > 0"), ruled("self.a > 1")],
    ["rule-added", ruled("self.a > 0 || has(self.b)"), ruled("self.a > 0")],
    ["rule-added", text, field.immutable(text)],
    ["rule-added", pair, ruled("has(self.c)", pair.extend({ c: int.optional() }))],
    ["rule-added", pair, ruled("self.a <= self.c", pair.extend({ c: int.default(5) }))],
    ["default-changed", int.default(1), int.default(2)],
    ["default-changed", int.optional(), int.default(2)],
    ["default-changed", int.default(1), int.optional()],
    ["default-changed", pair.default({ a: 1 }), pair.default({ a: 2 })],
    ["merging-changed", z.array(pair), field.listMap(pair, ["a"])],
    ["merging-changed", field.set(int), z.array(int)],
    ["nullable-removed", text.nullable(), text],
    ["pruning-added", z.looseObject({ a: int }), z.object({ a: int })],
    [
      "alternatives-changed",
      store(s3, gcs, variant("none")),
      store(s3.extend({ project: text }), gcs, variant("none")),
    ],
  ])("is reported as %s (%#)", (code, old, next) => {
    expect(codes(withField(old), withField(next))).toEqual([code]);
  });

  test.each<[z.ZodType, z.ZodType]>([
    [text, text.describe("Now explained")],
    [pair, pair.extend({ c: text.max(3).optional() })],
    [pair, pair.extend({ c: int.default(1) })],
    [pair, pair.extend({ c: field.immutable(text).optional() })],
    [pair.optional(), pair.extend({ c: field.immutable(text).optional() }).optional()],
    [pair.prefault({ a: 1 }), pair.extend({ c: int.default(1) }).prefault({ a: 1 })],
    [text, text.optional()],
    [text, text.default("a")],
    [text, text.nullable()],
    [text, text.min(0)],
    [z.enum(["a", "b"]), z.enum(["c", "b", "a"])],
    [z.enum(["a", "b"]), z.enum(["a", "b"]).nullable()],
    [z.enum(["a", "b"]), text.max(5).regex(/^[a-z]$/)],
    [int.gt(0), int.min(1)],
    [z.int32(), int],
    [int, field.int64()],
    [int.multipleOf(4), int.multipleOf(2)],
    [z.ipv4().max(20), text],
    [z.object({ a: int }), z.looseObject({ a: int })],
    [ruled("self.a > 0"), pair],
    [ruled("self.a > 0"), ruled("(self.a>0)", pair, { message: "new words" })],
    [ruled("self.a > 0 && has(self.b)"), ruled("has(self.b)")],
    [ruled("self.a > 0"), ruled("has(self.b) || self.a > 0")],
    [pair, ruled("!has(self.c) || self.c > self.a", pair.extend({ c: int.optional() }))],
    [pair, ruled("self.c == 'on' ? has(self.b) : true", pair.extend({ c: text.default("off") }))],
    [
      store(s3, gcs),
      store(variant("disk", { path: text }), gcs, s3.extend({ region: text.max(9).optional() })),
    ],
    [s3, store(s3, gcs)],
  ])("is harmless (%#)", (old, next) => {
    expect(breakingChanges([withField(old)], [withField(next)])).toEqual([]);
  });

  test.each([
    ["string", undefined, "ipv4", ["format-changed"]],
    ["integer", "int64", "int32", ["bound-narrowed", "bound-narrowed"]],
    ["string", undefined, "one-that-the-server-ignores", []],
    ["integer", undefined, "int64", []],
  ])("of a %s's format from %s to %s gives %j", (type, old, next, expected) => {
    const of = (format?: string): OpenApi => ({ properties: { f: { type, format } } });
    expect(schemaComparer()(of(old), of(next)).map(({ code }) => code)).toEqual(expected);
  });

  test("is never missed when it refuses a value that was allowed", () => {
    const small = fc.integer({ min: 0, max: 4 });
    const limits = fc.record(
      {
        minimum: small,
        maximum: small,
        exclusiveMinimum: fc.boolean(),
        exclusiveMaximum: fc.boolean(),
        multipleOf: fc.integer({ min: 1, max: 4 }),
        enum: fc.array(small, { minLength: 1, maxLength: 3 }),
      },
      { requiredKeys: [], noNullPrototype: true },
    );
    const branches = fc.array(limits, { minLength: 1, maxLength: 2 });
    const logic = fc.record(
      { anyOf: branches, allOf: branches, oneOf: branches, not: limits },
      { requiredKeys: [] },
    );
    const schema = fc
      .tuple(limits, fc.oneof(fc.constant({}), logic))
      .map(([a, b]): OpenApi => ({ ...a, ...b }));
    const values = Array.from({ length: 30 }, (_, at) => at / 2 - 4);
    const compare = schemaComparer();
    const property = fc.property(fc.constantFrom("integer", "number"), schema, schema, (type, a, b) => {
      const [old, next] = [a, b].map((each) => ({ properties: { f: { ...each, type } } })) as [
        OpenApi,
        OpenApi,
      ];
      const broken = values.some((f) => accepts(old, { f }) && !accepts(next, { f }));
      return !broken || compare(old, next).length > 0;
    });
    fc.assert(property, { seed: 1, numRuns: 5000 });
  });
});

describe("a kind's change", () => {
  const v1 = (options = {}) => resource({ ...names, spec: z.object({ n: z.int().default(1) }), ...options });
  const both = (old = {}, options = {}) =>
    crdOf({ version: "v2", previous: { resource: v1(old) }, ...options });
  const status = z.object({ n: int });
  const scale = { specReplicasPath: ".spec.n", statusReplicasPath: ".status.n" };
  const stillStored = { ...both({ served: false }), status: { storedVersions: ["v1", "v2"] } };

  test.each<[string[], AnyCrd, AnyCrd]>([
    [["kind-removed"], crdOf({}), crdOf({ plural: "places" })],
    [["scope-changed"], crdOf({}), crdOf({ scope: "Cluster" })],
    [["name-changed"], crdOf({ shortNames: ["a", "b"] }), crdOf({ shortNames: ["a"] })],
    [["version-removed"], crdOf({}), crdOf({ version: "v2" })],
    [["version-removed"], both(), crdOf({ version: "v2" })],
    [["version-removed"], stillStored, crdOf({ version: "v2" })],
    [["version-unserved"], both(), both({ served: false })],
    [["conversion-removed"], { spec: { ...both().spec, conversion: { strategy: "Webhook" } } }, both()],
    [["subresource-changed"], crdOf({ status, scale }), crdOf({ status })],
    [["selectable-removed"], crdOf({ selectable: [".spec.n"] }), crdOf({})],
    [[], crdOf({}), both({ deprecated: true })],
    [[], both({ served: false }), crdOf({ version: "v2" })],
    [
      [],
      crdOf({ columns: [{ name: "N", jsonPath: ".spec.n" }] }),
      crdOf({ status, scale, shortNames: ["a"] }),
    ],
    [[], crdOf({}), crdOf({ status: z.object({ phase: text.default("New") }) })],
  ])("gives %j (%#)", (expected, old, next) => {
    expect(codes(old, next)).toEqual(expected);
  });

  test("a storage version that the old release lacks is a warning", () => {
    expect(rollbackWarnings([crdOf({})], [both()])).toEqual([expect.stringContaining('storage: "v1"')]);
    expect(rollbackWarnings([crdOf({})], [both({}, { storage: "v1" })])).toEqual([]);
  });
});

test("a damaged CRD is refused in one line or compared, and never crashes the comparison", () => {
  const good = withField(
    ruled("self.f.size() > 0", z.object({ f: field.listMap(pair, ["a"]), s: store(s3, gcs) })),
  );
  const paths = (value: unknown): string[][] =>
    typeof value === "object" && value
      ? Object.entries(value).flatMap(([key, each]) => [[key], ...paths(each).map((path) => [key, ...path])])
      : [];
  const property = fc.property(
    fc.constantFrom(...paths(good)),
    fc.jsonValue({ maxDepth: 1 }),
    (path, junk) => {
      const damaged = structuredClone(good);
      const parent = path
        .slice(0, -1)
        .reduce((value, key) => value[key] as never, damaged as unknown as Record<string, unknown>);
      parent[path.at(-1)!] = junk;
      try {
        breakingChanges([checkedCrd(damaged as never, "old.yaml")], [good]);
      } catch (error) {
        expect(String(error)).toMatch(/^SetpointError: old.yaml: the CRD .* is invalid at .*$/);
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 400 });
});
