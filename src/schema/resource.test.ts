import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { controller } from "../runtime/controller.ts";
import { SetpointError } from "../wire/errors.ts";
import { deepFreeze } from "../wire/object.ts";
import { CASES } from "./fixtures/cases.ts";
import { generatedSchemas } from "./fixtures/generated.ts";
import { field, resource } from "./index.ts";

const base = { group: "example.com", version: "v1", kind: "Thing", spec: z.object({}) };
const declare = (options) => resource({ ...base, ...options });
const withField = (schema) => declare({ spec: z.object({ f: schema }) });
const versionOf = (kind) => kind.definition.crd().spec.versions[0];
const rootOf = (kind) => versionOf(kind).schema.openAPIV3Schema;
const nodeOf = (schema) => rootOf(withField(schema)).properties.spec.properties.f;
const thing = (spec, rest = {}) => deepFreeze({ apiVersion: "example.com/v1", kind: "Thing", spec, ...rest });

describe("the CRD", () => {
  test("of a kind with no status promises none, and no controller may report one", () => {
    const Settings = declare({ status: false });
    const { subresources, additionalPrinterColumns } = versionOf(Settings);
    expect([rootOf(Settings).properties.status, subresources]).toEqual([undefined, {}]);
    expect(additionalPrinterColumns.map(({ name }) => name)).toEqual(["Age"]);
    expect(controller(Settings, { reconcile() {} }).status).toBe("none");
    expect(() => controller(Settings, { status: "fields", reconcile() {} })).toThrow("status: false");
  });

  test("has the names, scope and subresources of its declaration", () => {
    const Policy = declare({
      kind: "Policy",
      scope: "Cluster",
      shortNames: ["pol"],
      description: "A policy",
    });
    expect(Policy).toMatchObject({ apiVersion: "example.com/v1", plural: "policies", namespaced: false });
    expect(Policy.definition.crd()).toMatchObject({
      metadata: { name: "policies.example.com" },
      spec: { scope: "Cluster", names: { singular: "policy", listKind: "PolicyList", shortNames: ["pol"] } },
    });
    expect(versionOf(Policy)).toMatchObject({ served: true, storage: true, subresources: { status: {} } });
    expect(rootOf(Policy).description).toBe("A policy");
    expect(["Gateway", "Redis", "Patch"].map((kind) => declare({ kind }).plural)).toEqual([
      "gateways",
      "redises",
      "patches",
    ]);
  });

  test("requires a spec that has a required field, and defaults any other", () => {
    expect(rootOf(withField(z.int())).required).toEqual(["spec"]);
    const root = rootOf(withField(z.int().default(1)));
    expect([root.required, root.properties.spec.default]).toEqual([undefined, {}]);
  });

  test("makes top-level status fields optional, and nested ones not", () => {
    const { status } = rootOf(declare({ status: z.object({ a: z.object({ b: z.int() }) }) })).properties;
    expect(status.required).toBeUndefined();
    expect(status.properties.a.required).toEqual(["b"]);
    expect(status.default).toEqual({ observedGeneration: -1 });
  });

  test("lets a column replace a standard one, and gives it its field's type", () => {
    const kind = declare({
      spec: z.object({ on: z.boolean() }),
      columns: [{ name: "ready", jsonPath: ".spec.on" }],
    });
    const columns = versionOf(kind).additionalPrinterColumns.map(({ name, type }) => `${name} ${type}`);
    expect(columns).toEqual(["ready boolean", "Reason string", "Age date"]);
  });

  test("is a fresh copy each time, so editing one changes nothing", () => {
    const kind = withField(field.podTemplate().default({ metadata: {} }));
    const before = JSON.stringify(kind.definition.crd());
    const spoil = (value) => {
      if (typeof value !== "object") return;
      Object.values(value).forEach(spoil);
      value[0] = "spoiled";
    };
    spoil(kind.definition.crd());
    expect(JSON.stringify(kind.definition.crd())).toBe(before);
  });

  test("keeps annotations through later calls, in any order", () => {
    const rule = { rule: "size(self) != 2" };
    const steps = [
      (s) => s.describe("Text"),
      (s) => s.check(z.maxLength(5)),
      (s) => s.optional(),
      (s) => s.readonly(),
      (s) => s.refine(() => true),
      (s) => field.rule(s, rule),
      field.immutable,
    ];
    const orders = fc.shuffledSubarray(steps, { minLength: steps.length });
    fc.assert(
      fc.property(orders, (order) => {
        expect(nodeOf(order.reduce((schema, step) => step(schema), field.set(z.string())))).toEqual({
          type: "array",
          items: { type: "string" },
          description: "Text",
          maxItems: 5,
          "x-kubernetes-list-type": "set",
          "x-kubernetes-validations": [rule, { rule: "self == oldSelf", message: "is immutable" }],
        });
      }),
      { seed: 1 },
    );
  });

  test("keeps an object's rules through extend, pick and partial, and leaves the original without them", () => {
    const plain = z.object({ a: z.int(), b: z.int() });
    const ruled = field.rule(plain, { rule: "has(self.a)" });
    for (const schema of [
      ruled.extend({ c: z.int() }),
      ruled.pick({ a: true }),
      ruled.partial(),
      ruled.strict(),
    ]) {
      expect(nodeOf(schema)["x-kubernetes-validations"]).toEqual([{ rule: "has(self.a)" }]);
    }
    expect(nodeOf(plain)["x-kubernetes-validations"]).toBeUndefined();
  });
});

describe("resource() refuses, with the path and a remedy,", () => {
  const Node = z.object({ n: z.int().default(1), next: z.lazy(() => Node).optional() });
  const endless = () => z.lazy(() => z.object({ next: endless() }));
  const variant = (type, rest) => z.object({ type: z.literal(type), ...rest });
  test.each([
    ["a date", z.date(), "spec.f is a z.date(), which JSON lacks: use z.iso.datetime()"],
    ["a date deep down", z.array(z.object({ "a b": z.date() })), 'spec.f[*]["a b"] is a z.date()'],
    ["a bigint", z.int64(), "use field.int64()"],
    ["a set", z.set(z.int()), "use field.set()"],
    ["a class", z.instanceof(URL), "spec.f is a z.instanceof()"],
    ["a function", z.function(), "spec.f is a z.function()"],
    ["a transform", z.string().transform(Number), "spec.f transforms"],
    ["a rewrite", z.string().trim(), "spec.f rewrites its value"],
    ["coercion", z.coerce.number(), "spec.f coerces"],
    ["a catch", z.int().catch(1), "spec.f has a .catch()"],
    ["an async check", z.int().refine(async () => true), "spec.f has an async check"],
    ["a builder that was not called", z.string, "spec.f is not a zod 4 schema"],
    ["recursion with a default", Node, "spec.f is recursive"],
    ["endless nesting", endless(), "nests more than 200 schemas"],
    ["a default that fails", z.int().min(2).default(1), "spec.f has a default that it does not accept"],
    ["a random default", z.number().default(Math.random), "spec.f has a default that changes"],
    ["a null default", z.int().nullable().default(null), "spec.f has the default null"],
    ["a default that is not JSON", z.unknown().default([new Date(0)]), "default[0] that is not JSON"],
    ["a misspelt default", field.resources().default({ limit: {} }), "default.limit that its schema lacks"],
    [
      "one variant's default",
      z.union([variant("a", { n: z.int().default(1) }), variant("b")]),
      "spec.f.n has a default",
    ],
    [
      "one variant's rule",
      z.union([field.rule(z.int(), { rule: "true" }), z.string()]),
      "only some of its alternatives",
    ],
    ["an impossible intersection", z.int().and(z.string()), "spec.f is an intersection"],
    ["an inherited name", z.object({ constructor: z.int() }), "spec.f.constructor has a name"],
    [
      "an optional list key",
      field.listMap(z.object({ a: z.int().optional() }), ["a"]),
      'the optional key "a"',
    ],
    ["a missing list key", field.listMap(z.object({}), ["a"]), "which its items lack"],
    ["an immutable item of a plain list", z.array(field.immutable(z.int())), "use field.listMap()"],
    ["a costly immutable field", z.record(z.string(), field.immutable(z.string())), "add .max()"],
    ["a rule on an untyped value", field.rule(z.unknown(), { rule: "true" }), "CEL cannot see"],
    ["a rule given as text", field.rule(z.int(), "self > 0"), "spec.f has a rule with no expression"],
    ["a constraint in .meta()", z.int().meta({ minimum: 1 }), "spec.f has minimum in .meta()"],
    ["an extension in .meta()", z.int().meta({ "x-kubernetes-validations": [] }), "use the field helpers"],
  ])("%s", (_, schema, message) => {
    expect(() => withField(schema)).toThrow(SetpointError);
    expect(() => withField(schema)).toThrow(message);
  });

  test.each([
    [{ group: "example" }, 'The resource "Thing" is invalid: group is "example": use a lower-case domain'],
    [{ group: "x.k8s.io" }, "belongs to the Kubernetes project"],
    [{ kind: "thing" }, "with a capital first"],
    [{ version: "1" }, 'version is "1"'],
    [{ plural: "Things" }, 'plural is "Things"'],
    [{ scope: "cluster" }, "scope must be"],
    [{ shortNames: "th" }, "shortNames must be an array"],
    [{ shortName: ["th"] }, '"shortName" is not an option'],
    [{ spec: undefined }, "spec is not a zod 4 schema"],
    [{ spec: z.string() }, "spec must be an object"],
    [{ status: z.object({ a: z.int().refine(Boolean) }) }, "status.a has a refinement"],
    [{ status: z.object({ a: field.immutable(z.int()) }) }, "status.a is immutable"],
    [{ status: z.object({ conditions: z.array(z.int()) }) }, "status.conditions is part of every status"],
    [
      { columns: [{ name: "A", jsonPath: ".spec.typo" }] },
      "columns[0] names .spec.typo, which the schema lacks",
    ],
    [{ columns: [null] }, "columns[0] needs a name and a path"],
    [{ selectable: [".status.conditions"] }, "choose a field of type string"],
    [{ scale: { specReplicasPath: "replicas" } }, "scale.specReplicasPath has the path"],
  ])("a wrong option (%#)", (options, message) => {
    expect(() => declare(options)).toThrow(message);
  });
});

describe("problems()", () => {
  test.each(Object.entries(CASES))(
    "judges %s as its schema does",
    (_, { schema, good, bad = [], late = [] }) => {
      const { problems } = withField(schema).definition;
      for (const f of good) expect(problems(thing({ f }))).toEqual([]);
      for (const f of [...bad, ...late]) expect(problems(thing({ f }))[0]).toMatch(/^spec\.f\b.*: /);
    },
  );

  test("names the path and gives a refinement's own message", () => {
    const { problems } = withField(
      z.array(z.object({ n: z.int().refine((n) => n > 0, "must be positive") })),
    ).definition;
    expect(problems(thing({ f: [{ n: 1 }, { n: 0 }] }))).toEqual(["spec.f[1].n: must be positive"]);
    expect(problems(thing({ f: Array(50).fill({ n: 0 }) })).slice(20)).toEqual(["spec: 30 more problems"]);
  });

  test("ignores the status and unknown fields, and reports a missing spec", () => {
    const { problems } = declare({
      spec: z.object({ a: z.int() }),
      status: z.object({ b: z.int() }),
    }).definition;
    expect(problems(thing({ a: 1, newer: 2 }, { status: { b: "" } }))).toEqual([]);
    expect(problems(thing(undefined))).toEqual(["spec: Invalid input: expected object, received undefined"]);
  });

  test("reports an integer that a number would damage, and a check that throws", () => {
    expect(withField(z.int()).definition.problems(thing({ f: 9007199254740993n }))[0]).toContain(
      "9007199254740993 is beyond 2^53",
    );
    const throwing = withField(z.string().refine((text) => new URL(text)));
    expect(throwing.definition.problems(thing({ f: "" }))).toEqual(["spec: A check threw: Invalid URL"]);
  });
});

describe("withDefaults()", () => {
  test("fills lists, maps, embedded types and the status, and keeps everything else", () => {
    const item = z.object({ n: z.int().default(1) });
    const { withDefaults } = declare({
      spec: z.object({
        list: z.array(item),
        map: z.record(z.string(), item),
        absent: item.optional(),
        box: field.container(),
      }),
      status: z.object({ phase: z.string().default("New") }),
    }).definition;
    const kept = { n: 2n ** 60n + 1n, newer: true };
    const box = { name: "a", ports: [{ containerPort: 1 }] };
    const filled = withDefaults(
      thing({ list: [{}, kept], map: { a: { n: null } }, box }, { status: { a: 1 } }),
    );
    expect(filled.spec).toEqual({
      list: [{ n: 1 }, kept],
      map: { a: { n: 1 } },
      box: { name: "a", ports: [{ containerPort: 1, protocol: "TCP" }] },
    });
    expect(filled.status).toEqual({ a: 1, phase: "New" });
    expect(filled.spec.list[1]).toBe(kept);
    expect([filled, filled.spec, filled.spec.list, filled.spec.map.a].every(Object.isFrozen)).toBe(true);
  });

  test("is idempotent, and neither it nor problems() throws on any JSON", () => {
    let tried = 0;
    for (const { schema, values } of generatedSchemas(7, 200)) {
      let definition;
      try {
        definition = withField(schema).definition;
      } catch (error) {
        expect(error).toBeInstanceOf(SetpointError);
        continue;
      }
      for (const f of fc.sample(fc.oneof(values, fc.jsonValue()), { seed: 7, numRuns: 10 })) {
        const filled = definition.withDefaults(thing({ f }));
        expect(definition.withDefaults(filled)).toBe(filled);
        expect(definition.problems(filled).join()).not.toContain("threw");
        tried++;
      }
    }
    expect(tried).toBeGreaterThan(500);
  });
});
