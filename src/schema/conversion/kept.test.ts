import fc from "fast-check";
import { expect, test } from "vitest";
import { stringifyJson } from "../../wire/json.ts";
import { differences, keptReader, restored } from "./kept.ts";

// Few keys and values, so that two random objects have much in common.
const { object } = fc.letrec<{ value: unknown; object: object }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom<unknown>("a", "b", 1, null, 2n ** 62n),
    fc.array(tie("value"), { maxLength: 4 }),
    fc.array(tie("object"), { maxLength: 4 }),
    tie("object"),
  ),
  object: fc.dictionary(fc.constantFrom("name", "x", "__proto__"), tie("value"), {
    maxKeys: 3,
    noNullPrototype: true,
  }),
}));
const read = keptReader();
const keptOf = (original: object, seen: object) =>
  read(stringifyJson(differences(undefined, original, seen)));

test("what was kept turns any result of a round trip back into the original", () => {
  const property = fc.property(object, object, (original, seen) => {
    expect(restored(seen, keptOf(original, seen))).toEqual(original);
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test("putting it back after any edit neither throws nor touches its input", () => {
  const property = fc.property(object, object, object, (original, seen, edited) => {
    const before = stringifyJson(edited);
    restored(edited, keptOf(original, seen));
    expect(stringifyJson(edited)).toBe(before);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
