import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { diffOf } from "./diff.ts";

test("a list's items are matched by name, unless their order changed", () => {
  const [a, b] = [
    { name: "a", value: "1" },
    { name: "b.c", value: "2" },
  ];
  expect(diffOf({ env: [a] }, { env: [b, { ...a, value: "3" }, { name: "bare" }] })).toEqual([
    { path: 'env[name="b.c"].value', to: "2" },
    { path: "env[name=a].value", from: "1", to: "3" },
    { path: "env[name=bare]", to: {} },
  ]);
  expect(diffOf({ env: [a, b] }, { env: [b, a] })[0]).toEqual({ path: "env[0].name", from: "a", to: "b.c" });
});

test("bookkeeping is left out, and so is kubectl's copy of the object, even where nothing else is annotated", () => {
  const annotations = {
    "kubectl.kubernetes.io/last-applied-configuration": "secret",
    "setpoint.dev/intent": "x",
  };
  const after = { metadata: { resourceVersion: "2", annotations, labels: { "a.io/b": "c" } } };
  expect(diffOf({ metadata: { resourceVersion: "1" } }, after)).toEqual([
    { path: 'metadata.labels["a.io/b"]', to: "c" },
  ]);
});

test("keys that every object inherits are keys like any other, and large integers are exact", () => {
  expect(
    diffOf({ n: 2n ** 60n }, { ...JSON.parse('{"__proto__":1,"constructor":2}'), n: 2n ** 60n + 1n }),
  ).toEqual([
    { path: "__proto__", to: 1 },
    { path: "constructor", to: 2 },
    { path: "n", from: 2n ** 60n, to: 2n ** 60n + 1n },
  ]);
});

test("a diff is empty exactly when the values are equal, and keeps to its limit", () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom("a", "b", 1, null),
      fc.array(tie("value"), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom("name", "x"), tie("value"), { noNullPrototype: true }),
    ),
  }));
  const holds = (from, to) => {
    const diff = diffOf({ spec: from }, { spec: to });
    expect(diff.length === 0).toBe(isDeepStrictEqual(from, to));
    expect(diffOf({ spec: from }, { spec: to }, 2)).toEqual(diff.slice(0, 2));
    expect(diffOf({ spec: from }, { spec: structuredClone(from) })).toEqual([]);
  };
  fc.assert(fc.property(value, value, holds), { seed: 1, numRuns: 1500 });
});
