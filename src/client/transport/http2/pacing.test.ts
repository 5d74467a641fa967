import { expect, test } from "vitest";
import { Pacing } from "./pacing.ts";

/** The last rest, after rounds in which `waiting` requests each take that long, plus half of the rest before. */
function restAfter(waiting, times) {
  const pacing = new Pacing();
  for (let count = 0; count < waiting; count++) pacing.sent();
  return times.reduce((rest, time) => {
    pacing.sent();
    pacing.settled(time + rest / 2);
    return pacing.nextRest();
  }, 0);
}
const steady = (time, count = 200) => Array(count).fill(time);

test("it rests only while the server queues many requests, and never for long", () => {
  expect(restAfter(16, [2, ...steady(22)])).toBeGreaterThan(5);
  expect(restAfter(16, [2, ...steady(5000)])).toBe(20);
  expect(restAfter(3, [2, ...steady(22)])).toBe(0);
});

test("distance is not taken for a queue, nor is its own rest", () => {
  expect(restAfter(16, steady(80))).toBe(0);
  expect(restAfter(16, [2, ...steady(40), ...steady(2)])).toBe(0);
  expect(restAfter(16, [2, ...steady(80, 10_000)])).toBe(0);
});
