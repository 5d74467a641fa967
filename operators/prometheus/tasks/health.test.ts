import { expect, test } from "vitest";
import { SeriesHistory, steady } from "./health.ts";

/** The growth that is told after each count, a minute apart, under a window of three. */
function growthsOf(counts) {
  const history = new SeriesHistory();
  return counts.map(
    (series, minute) => history.add(minute, series, { window: 3, percent: 50, minimum: 100 }) ?? 0,
  );
}

test("a server's start is no sudden growth", () => {
  expect(growthsOf([0, 500, 900, 1000, 1000])).toEqual([0, 0, 0, 0, 0]);
});

test("a jump is told, with its start, for one window", () => {
  expect(growthsOf([0, 0, 0, 1000, 1500, 1500, 1500, 1500])).toEqual([0, 0, 0, 0, 1000, 1000, 1000, 0]);
});

test("a slow climb is not, nor a jump under the minimum", () => {
  expect(growthsOf([0, 0, 0, 1000, 1100, 1200, 1300, 1400, 1500, 1600]).filter(Boolean)).toEqual([]);
  expect(growthsOf([0, 0, 0, 10, 109]).filter(Boolean)).toEqual([]);
});

test("a small change is held back", () => {
  expect([steady(undefined, 5, 0.1), steady(100, 110, 0.1), steady(100, 111, 0.1)]).toEqual([5, 100, 111]);
});
