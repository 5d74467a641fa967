import fc from "fast-check";
import { expect, test } from "vitest";
import { readYaml } from "../../../wire/yaml.ts";
import { departure, FILLERS, twinOf } from "./twins.ts";

const PLACES = [
  "$",
  '"$"',
  "'$'",
  "a$b",
  "[$, x]",
  '["$", x]',
  "{ k: $ }",
  "|\n    $",
  "\n  - $",
  "x # $",
  "|\n$",
];
const PIECES = [
  "\n",
  "\r",
  "\n  ",
  "\n---\n",
  "---",
  "...",
  " ",
  ": ",
  ":",
  "- ",
  "? ",
  "#",
  ",",
  "x",
  "after",
  "kind",
];
const MARKS = [...`"'\\{}[]&*!|>`, "\n  after: 2", "\n  extra: 2", '", "y', "\nkind: Secret"];
const values = fc
  .array(fc.constantFrom(...PIECES, ...MARKS), { minLength: 1, maxLength: 6 })
  .map((all) => all.join(""));

function pasted(place, value) {
  try {
    return readYaml(
      `kind: Pod\nspec:\n  before: 1\n  at: ${place.replace("$", () => value)}\n  after: 1\n`,
      "t",
    );
  } catch {
    return undefined;
  }
}

const skeleton = (value) =>
  typeof value !== "object" || value === null
    ? 0
    : Object.entries(value).map(([key, item]) => [key, skeleton(item)]);

test("a value that passes has added, removed and overridden nothing", () => {
  const verdicts = { passed: 0, refused: 0 };
  const property = fc.property(fc.constantFrom(...PLACES.slice(0, -1)), values, (place, value) => {
    const real = pasted(place, value);
    if (!real) return;
    const [first, second] = FILLERS.map((filler) => pasted(place, twinOf(value, "text", filler)));
    const passes = departure(real, first, second) === undefined;
    verdicts[passes ? "passed" : "refused"]++;
    if (!passes) return;
    expect(real).toMatchObject([{ kind: "Pod", spec: { before: 1, after: 1 } }]);
    // Spaces alone leave a place empty.
    if (value.trim() !== "") expect(skeleton(real)).toEqual(skeleton(pasted(place, "plain")));
  });
  fc.assert(property, { seed: 1, numRuns: 1500 });
  expect(Math.min(verdicts.passed, verdicts.refused)).toBeGreaterThan(100);
});

test("a value that the template quotes always passes", () => {
  const property = fc.property(fc.oneof(values, fc.string()), (value) => {
    const [real, first, second] = [value, ...FILLERS.map((filler) => twinOf(value, "text", filler))].map(
      (text) => pasted("$", JSON.stringify(text)),
    );
    expect(departure(real, first, second)).toBeUndefined();
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a value that may hold YAML still adds no document", () => {
  const property = fc.property(fc.constantFrom(...PLACES), values, (place, value) => {
    expect(pasted(place, twinOf(value, "yaml", "q"))?.length ?? 1).toBe(1);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
