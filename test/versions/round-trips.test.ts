import { expect, test } from "vitest";
import { field, resource, z } from "../../src/index.ts";
import { checkRoundTrips } from "../../src/testing/index.ts";
import { sites } from "./fixtures/sites.ts";

const { v1, v3 } = sites("example.com");
const lossy = ["spec.legacy", "spec.tls", "spec.ports[*].public", "spec.image", "status.url"];

const same = (spec: Readonly<Record<string, unknown>>) => spec;

function versioned(old: z.ZodObject, spec: z.ZodObject, up = same, down = same) {
  const names = { group: "example.com", kind: "Site" };
  return resource({
    ...names,
    version: "v2",
    spec,
    previous: {
      resource: resource({ ...names, version: "v1", spec: old }),
      up: (object) => ({ spec: up(object.spec) }),
      down: (object) => ({ spec: down(object.spec) }),
    },
  });
}

test("sound conversions pass, along a whole chain", () => {
  expect(() => checkRoundTrips(v3, { lossy })).not.toThrow();
});

test.each(lossy)("%s is reported unless it is declared lossy", (path) => {
  expect(() => checkRoundTrips(v3, { lossy: lossy.filter((each) => each !== path), runs: 1000 })).toThrow(
    `add "${path}`,
  );
});

test("a forgotten field is reported with its path, on the smallest object", () => {
  const spec = z.object({
    a: z.string().optional(),
    b: z.array(z.int()).optional(),
    size: z.int().default(0),
  });
  const kind = versioned(spec, spec, ({ a, b }) => ({ a, b }));
  expect(() => checkRoundTrips(kind)).toThrow(
    /spec\.size was -?1, and came back from v2 as 0.*seed 1.*"spec":\{"size":-?1\}/,
  );
});

test("a large integer that passes through a number is caught", () => {
  const spec = z.object({ n: field.int64() });
  expect(() => checkRoundTrips(versioned(spec, spec, ({ n }) => ({ n: Number(n) })))).toThrow(
    /spec\.n was -?\d{16}/,
  );
});

test.each([
  [z.object({ n: z.int().min(1) }), "spec.n must be at least 1"],
  [field.rule(z.object({ n: z.int() }), { rule: "self.n != 0" }), "spec breaks the rule self.n != 0"],
  [z.object({ n: z.int().refine((n) => n !== 0, "is zero") }), "spec.n: is zero"],
])("a result that its version refuses is reported (%#)", (spec, message) => {
  expect(() => checkRoundTrips(versioned(z.object({ n: z.int().min(0) }), spec))).toThrow(
    `as v2 it is invalid: ${message}`,
  );
});

test("examples are checked, and a throw is reported", () => {
  const examples = [{ apiVersion: v1.apiVersion, kind: "Site", spec: { image: "unconvertible" } }];
  expect(() => checkRoundTrips(v3, { examples, runs: 0 })).toThrow("from v1 to v2: that image has no name");
});

test("a check that could find nothing is refused", () => {
  expect(() => checkRoundTrips(v1)).toThrow("has no previous version");
  expect(() => checkRoundTrips(v3, { runs: 0 })).toThrow("runs cannot be 0");
  const spec = z.object({ key: field.rule(z.string(), { rule: "self == 'open sesame'" }) });
  expect(() => checkRoundTrips(versioned(spec, spec))).toThrow("random values for spec.key do not meet");
  const partial = spec.partial();
  expect(() => checkRoundTrips(versioned(partial, partial))).toThrow("spec.key in Site v1: give examples");
});
