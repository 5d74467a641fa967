import fc from "fast-check";
import { applyPatch } from "rfc6902";
import { expect, test } from "vitest";
import { patchBetween } from "./patch.ts";

const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(null, true, 0, 1, "", "a"),
    fc.array(tie("value"), { maxLength: 4 }),
    fc.dictionary(fc.constantFrom("a", "", "a/b", "~", "~1", "-", "0"), tie("value"), {
      noNullPrototype: true,
    }),
  ),
}));

test("the patch turns any value into any other, and is empty for an equal one", () => {
  const property = fc.property(value, value, (before, after) => {
    const patched = structuredClone({ root: before });
    expect(applyPatch(patched, patchBetween({ root: before }, { root: after })).filter(Boolean)).toEqual([]);
    expect(patched).toEqual({ root: after });
    expect(patchBetween(before, structuredClone(before))).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("an item that comes or goes is one step, which leaves its neighbours unsaid", () => {
  const [a, b] = [{ n: 2n ** 60n }, { n: 1 }];
  expect(patchBetween([a, a], [a, b, a])).toEqual([{ op: "add", path: "/1", value: b }]);
  expect(patchBetween([b, a], [a])).toEqual([{ op: "remove", path: "/0" }]);
});

test("a long list that is emptied is one step, and an inherited name is an ordinary key", () => {
  expect(patchBetween({ list: Array(500_000).fill(1) }, { list: [] })).toHaveLength(1);
  expect(patchBetween(JSON.parse('{"__proto__":1}'), { constructor: 1 })).toEqual([
    { op: "remove", path: "/__proto__" },
    { op: "add", path: "/constructor", value: 1 },
  ]);
});
