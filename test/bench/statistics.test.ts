import { expect, test } from "vitest";
import {
  earlyAndLate,
  median,
  quantile,
  ratios,
  soakVerdict,
  spread,
} from "../../scripts/bench/statistics.mjs";

test("quantiles sort by value, interpolate, and leave their input alone", () => {
  const values = [100, 9, 20, 1];
  expect([0, 0.5, 1].map((fraction) => quantile(values, fraction))).toEqual([1, 14.5, 100]);
  expect(values).toEqual([100, 9, 20, 1]);
  expect(
    quantile(
      Array.from({ length: 101 }, (_, at) => 100 - at),
      0.99,
    ),
  ).toBe(99);
  expect(spread([3, 30, 4])).toEqual({ median: 4, least: 3, most: 30 });
  expect(median([7])).toBe(7);
});

test.each([[[]], [[1, Number.NaN]], [[undefined]], [[1 / 0]]])(
  "a missing figure is refused: %j",
  (values) => {
    expect(() => median(values)).toThrow("Cannot summarise");
  },
);

test("ratios pair the rounds, so a slow round cancels out", () => {
  expect(ratios([2, 20, 4], [1, 10, 2])).toEqual([2, 2, 2]);
  expect(() => ratios([1, 2], [1])).toThrow("different numbers of rounds");
});

test("a trend leaves out the warm-up", () => {
  expect(earlyAndLate([0, 0, 5, 7, 99, 99, 8, 10])).toEqual([6, 9]);
  expect(() => earlyAndLate([1, 2, 3])).toThrow("four samples");
});

const grown = (leak) =>
  soakVerdict(
    Array.from({ length: 600 }, (_, at) => ({
      rssMiB: Math.min(40 + at, 100),
      heapMiB: 20 + (at % 17) * 2,
      descriptors: at % 50 === 0 ? 40 : 20,
      ...leak(at),
    })),
  ).flatMap(({ name, flat }) => (flat ? [] : name));

test("a soak passes warm-up, a heap's sawtooth and brief spikes", () => {
  expect(grown(() => ({}))).toEqual([]);
});

test("a soak fails each kind of leak", () => {
  expect(grown((at) => ({ rssMiB: 100 + at / 20 }))).toEqual(["rssMiB"]);
  expect(grown((at) => ({ heapMiB: 20 + (at % 17) * 2 + at / 80 }))).toEqual(["heapMiB"]);
  expect(grown((at) => ({ descriptors: 20 + Math.floor(at / 100) }))).toEqual(["descriptors"]);
});
