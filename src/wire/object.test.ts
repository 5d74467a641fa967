import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { BusyMap } from "./busy-map.ts";
import { merged, sameJson } from "./object.ts";

const key = fc.constantFrom("a", "b", "0", "length", "__proto__");
const { json, record } = fc.letrec((tie) => ({
  json: fc.oneof(
    { depthSize: "small" },
    fc.constantFrom(0, "", null, 1n),
    fc.array(tie("json"), { maxLength: 2 }),
    tie("record"),
  ),
  record: fc
    .array(fc.tuple(key, tie("json")), { maxLength: 2 })
    .map((entries) => Object.fromEntries(entries)),
}));
const RUNS = { seed: 1, numRuns: 2000 };

test("sameJson agrees with Node's deep equality", () => {
  const agrees = (a, b) => sameJson(a, b) === isDeepStrictEqual(a, b) && sameJson(a, structuredClone(a));
  expect(fc.check(fc.property(json, json, agrees), RUNS).counterexample).toBeNull();
});

test("merged is a spread, whatever the keys", () => {
  const agrees = (a, b) => isDeepStrictEqual(merged(a, b), { ...a, ...b });
  expect(fc.check(fc.property(record, record, agrees), RUNS).counterexample).toBeNull();
});

test("a BusyMap behaves as a Map", () => {
  const steps = fc.array(fc.tuple(fc.constantFrom("set", "delete"), key, fc.nat()));
  const property = fc.property(steps, (calls) => {
    const [busy, plain] = [new BusyMap(), new Map()];
    for (const [call, name, value] of calls) for (const map of [busy, plain]) map[call](name, value);
    const shown = (map) => [
      [...map],
      [...map.keys()],
      [...map.values()],
      map.size,
      map.get("a"),
      map.has("b"),
    ];
    expect(shown(busy)).toEqual(shown(plain));
  });
  fc.assert(property, { seed: 1 });
});
