import fc from "fast-check";
import { expect, test } from "vitest";
import { nextMove } from "./rollout.ts";

const PODS = {
  fine: { outdated: false, ready: true },
  starting: { outdated: false, ready: false },
  failing: { outdated: false, ready: false, problem: "ErrImagePull" },
  old: { outdated: true, ready: true },
  oldStarting: { outdated: true, ready: false },
  oldFailing: { outdated: true, ready: false, problem: "ErrImagePull" },
  absent: undefined,
};
const seatsOf = (states) => states.map((state, at) => ({ name: `p${at}`, pod: PODS[state] }));

test.each([
  [["fine", "fine"], [], undefined],
  [["old", "old"], ["p1"], "RollingOut"],
  [["oldStarting", "old"], ["p0"], "RollingOut"],
  [["old", "absent"], [], "RollingOut"],
  [["old", "starting"], [], "RollingOut"],
  [["old", "failing"], [], "RolloutStuck"],
  [["old", "oldFailing"], ["p1"], "RollingOut"],
  [["oldFailing", "oldFailing"], ["p0", "p1"], "RollingOut"],
  [["fine", "failing"], [], "PodFailing"],
  [["fine", "absent"], [], "Starting"],
])("%j replaces %j, as %s", (states, replace, reason) => {
  const move = nextMove(seatsOf(states));
  expect([move.replace, move.waiting?.reason]).toEqual([replace, reason]);
});

test("a ready Pod is replaced only alone, and while all the others are ready", () => {
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...Object.keys(PODS)), { maxLength: 4 }), (states) => {
      const seats = seatsOf(states);
      const { replace } = nextMove(seats);
      const costsOne = seats.some(({ name, pod }) => pod?.ready && replace.includes(name));
      expect(!costsOne || (replace.length === 1 && seats.every(({ pod }) => pod?.ready))).toBe(true);
    }),
    { seed: 1, numRuns: 1000 },
  );
});
