import { expect, test } from "vitest";
import { field, resource, z } from "../../index.ts";
import { changesOf, firstObjects, shuffled } from "./changes.ts";

const Pool = resource({
  group: "example.com",
  version: "v1",
  kind: "Pool",
  spec: field.rule(
    z.object({
      image: z.string().min(1),
      zone: field.immutable(z.string()),
      min: z.int().min(0),
      max: z.int().min(0),
      tls: z.object({ enabled: z.boolean(), issuer: z.string().optional() }).optional(),
    }),
    { rule: "self.min <= self.max" },
  ),
});
const crd = Pool.definition.crd();
const spec = { image: "db:1.9", zone: "a", min: 2, max: 2, tls: { enabled: true, issuer: "a" } };
const pool = { apiVersion: "example.com/v1", kind: "Pool", metadata: { name: "a" }, spec };

test("fields are nudged within the rules, unless they are immutable, and only optional ones are dropped", () => {
  const told = changesOf(crd, pool, 1).flatMap(({ type, description }) =>
    ["nudge", "drop"].includes(type) ? description : [],
  );
  expect(told.sort()).toEqual([
    "drop spec.tls",
    "drop spec.tls.issuer",
    'set spec.image to "db:1.10"',
    "set spec.max to 3",
    "set spec.min to 1",
    "set spec.tls.enabled to false",
    'set spec.tls.issuer to "a2"',
  ]);
});

test("every generated spec is valid and small, and the seed alone decides it", () => {
  for (let seed = 0; seed < 10; seed++) {
    const objects = [
      ...changesOf(crd, pool, seed).map(({ object }) => object),
      firstObjects(crd, "v1", seed)[0],
    ];
    expect(objects.filter(({ spec }) => spec.min > spec.max)).toEqual([]);
    expect(objects.flatMap((object) => Pool.definition.problems(object))).toEqual([]);
    expect(Math.max(...objects.map((object) => object.spec.max))).toBeLessThan(100);
  }
  expect(changesOf(crd, pool, 3)).toEqual(changesOf(crd, pool, 3));
  expect(changesOf(crd, pool, 3)).not.toEqual(changesOf(crd, pool, 4));
  expect(shuffled([1, 2, 3, 4, 5], 1).sort((a, b) => a - b)).toEqual([1, 2, 3, 4, 5]);
});
