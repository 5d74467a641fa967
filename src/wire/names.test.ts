import fc from "fast-check";
import { expect, test } from "vitest";
import { milliseconds } from "./duration.ts";
import { childName, isDnsLabel, isLabelValue, labelValue } from "./names.ts";
import { formatRequirements, requirementsOf } from "./selector.ts";

test("any text gives a legal label value and child name, and different texts different ones", () => {
  const text = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.stringMatching(/^[a-z0-9.-]{1,253}$/, { size: "max" }),
  );
  const property = fc.property(text, (name) => {
    expect(isLabelValue(labelValue(name))).toBe(true);
    expect(isDnsLabel(childName(name)) && /^[a-z]/.test(childName(name))).toBe(true);
    expect(childName(name, 1)).not.toBe(childName(name, 2));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("names are stored in clusters, so they never change", () => {
  expect([childName("db", 0), childName("9.db", "rw"), labelValue("a:b")]).toEqual([
    "db-0",
    "x9-db-rw-b25a89c4ad",
    "a-b-6783a31eab",
  ]);
});

test("durations read as in Go, and any other text is an error that shows it", () => {
  expect(["1h30m", "1.5s", "250ms", "0", "-2m", 7].map(milliseconds)).toEqual([
    5_400_000, 1500, 250, 0, -120_000, 7,
  ]);
  for (const bad of ["", "5", "1d", "s", "1s ", Number.NaN])
    expect(() => milliseconds(bad)).toThrow("is not a duration");
  const property = fc.property(fc.stringMatching(/^[-+0-9.nusmh ]{0,8}$/), (text) => {
    const valid = /^[-+]?(0|((\d+\.?\d*|\.\d+)(ns|us|ms|s|m|h))+)$/.test(text);
    if (valid) expect(Number.isFinite(milliseconds(text))).toBe(true);
    else expect(() => milliseconds(text)).toThrow("is not a duration");
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("a selector's text cannot be extended by a value, or widened by an undefined one", () => {
  const matchExpressions = [
    { key: "b", operator: "NotIn", values: ["2", "1"] },
    { key: "c", operator: "DoesNotExist" },
  ];
  expect(formatRequirements(requirementsOf({ matchLabels: { a: "" }, matchExpressions }))).toBe(
    "a=,b notin (1,2),!c",
  );
  expect(() => requirementsOf({ a: "1,b=2" })).toThrow("not a label value");
  expect(() => requirementsOf({ a: undefined })).toThrow("not a label value");
});
