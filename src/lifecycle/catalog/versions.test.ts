import fc from "fast-check";
import { expect, it } from "vitest";
import { SetpointError } from "../../wire/errors.ts";
import { bundleRange, requestedRange, versionOf } from "./versions.ts";

const ALL = "0.1.0 0.2.0 1.1.9 1.2.0-rc.1 1.2.0 1.2.5 1.3.0-rc.1 1.3.0 2.0.0-rc.1 2.0.0".split(" ");
const within = (test) => ALL.filter((version) => test(versionOf(version))).join(" ");

it.each([
  [">=1.2.0 <1.3.0", "1.2.0 1.2.5 1.3.0-rc.1"],
  [">= 1.2.0  < 1.3.0-0", "1.2.0 1.2.5"],
  [">=1.3.x", "1.3.0 2.0.0-rc.1 2.0.0"],
  [">1.x", "2.0.0"],
  ["<=0.1.x", "0.1.0"],
  ["==1.2.5 || 0.2.0", "0.2.0 1.2.5"],
  ["<1.2.0 !0.2.0 !=0.1.0", "1.1.9 1.2.0-rc.1"],
])("a bundle's range %s holds %s", (range, expected) => {
  expect(within(bundleRange(range))).toBe(expected);
});

it.each([
  ["1.2.0", "1.2.0"],
  ["v1.2", "1.2.0 1.2.5"],
  ["1.X", "1.1.9 1.2.0 1.2.5 1.3.0"],
  ["*", "0.1.0 0.2.0 1.1.9 1.2.0 1.2.5 1.3.0 2.0.0"],
  ["^1.2", "1.2.0 1.2.5 1.3.0"],
  ["^0.1.0", "0.1.0"],
  ["~1.2.1", "1.2.5"],
  [">=1.2, <2, !=1.2.5", "1.2.0 1.3.0"],
  [">1.2", "1.3.0 2.0.0"],
  ["0.2 - 1.2", "0.2.0 1.1.9 1.2.0 1.2.5"],
  [">=1.3.0-0 <2.0.0", "1.3.0-rc.1 1.3.0 2.0.0-rc.1"],
  ["1.2.0-rc.1 || >=2", "1.2.0-rc.1 2.0.0"],
])("a requested range %s holds %s", (range, expected) => {
  expect(within(requestedRange(range))).toBe(expected);
});

it.each(["", " ", "latest", ">=", "1.2.3.4", "1.0.0 ||", "^", "1.0.0 ".repeat(200), "1 - 2 ".repeat(2000)])(
  "refuses the range %#",
  (range) => {
    for (const parse of [bundleRange, requestedRange])
      expect(() => parse(range)).toThrow(/is not a range of versions/);
  },
);

it("gives a test or a clear error for any text", () => {
  const unit = fc.constantFrom(..."0 1 12 . . x * - + v ^ ~ > < = ! || , rc".split(" "), " ");
  const property = fc.property(
    fc.string({ unit, maxLength: 10 }),
    fc.constantFrom(bundleRange, requestedRange),
    (text, parse) => {
      let test: ReturnType<typeof parse>;
      try {
        test = parse(text);
      } catch (error) {
        return error instanceof SetpointError;
      }
      return typeof test(versionOf("1.0.0")) === "boolean";
    },
  );
  fc.assert(property, { seed: 1, numRuns: 3000 });
});
