import fc from "fast-check";
import { expect, test } from "vitest";
import { bytesOf, quantityOf } from "./quantities.ts";
import { grownSize } from "./volumes.ts";

test("quantities are read as Kubernetes reads them", () => {
  const read = ["1.5Gi", "8G", "1e3", "2E", "1Ei", "1.1k", ".5Ki", "1500m", 7].map(bytesOf);
  expect(read).toEqual([1_610_612_736, 8e9, 1000, 2e18, 2 ** 60, 1100, 512, 2, 7]);
  for (const text of ["", "Gi", "8GB", "8 Gi", "1e3Ki", "1K"])
    expect(() => bytesOf(text)).toThrow("is not a quantity");
});

test("any size is written exactly, and any text is read or refused", () => {
  const sizes = fc.tuple(fc.nat(5000), fc.nat(40)).map(([count, shift]) => count * 2 ** shift);
  fc.assert(
    fc.property(sizes, (bytes) => bytesOf(quantityOf(bytes)) === bytes),
    { seed: 1 },
  );
  const texts = fc.string({ unit: fc.constantFrom(..."019.eEKiGm+-".split("")), maxLength: 6 });
  const isSound = (text) => {
    try {
      return !Number.isNaN(bytesOf(text));
    } catch (error) {
      return error.name === "SetpointError";
    }
  };
  fc.assert(fc.property(texts, isSound), { seed: 1, numRuns: 2000 });
});

const GI = 1024 ** 3;

test.each([
  [{ size: "2Gi" }, 2, 1.9, 2],
  [{ size: "3Gi" }, 2, 0, 3],
  [{ size: "1Gi" }, 2, 0, 2],
  [{ size: "2Gi", maxSize: "9Gi" }, 2, 1.3, 2],
  [{ size: "2Gi", maxSize: "9Gi" }, 2, 1.5, 3],
  [{ size: "2Gi", maxSize: "9Gi" }, 8, 7, 9],
  [{ size: "2Gi", maxSize: "1Gi" }, 2, 2, 2],
])("under %j, a volume of %d Gi that holds %d should have %d", (storage, capacity, used, wanted) => {
  expect(grownSize(storage, capacity * GI, used * GI) / GI).toBe(wanted);
});
