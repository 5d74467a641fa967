import { expect, test } from "vitest";
import { type Deed, Governor } from "./governor.ts";
import { extend, passesThrough, type Wake } from "./trails.ts";

const self = { kind: "Thing", name: "a" };
const child = { kind: "ConfigMap", name: "c" };
const own: Wake = { type: "changed", object: child, trail: extend("me", []) };
const foreign: Wake = { type: "changed", object: self, fields: ["spec.size"] };
const rewrite = (object = child): Deed => ({ action: "updated", object, diff: [{ path: "data.x", to: 1 }] });
const repair = (path = "data.x"): Deed => ({
  action: "repaired",
  object: child,
  drift: { path, manager: "hpa" },
});

/** Plays rounds on a virtual clock, and gives the delay after each. */
function play(count: number, gap: number, round: (n: number) => [Wake[], Deed[]], governor = new Governor()) {
  let now = 0;
  const delays = Array.from({ length: count }, (_, n) => {
    now += Math.max(gap, governor.slowdown(now)?.delay ?? 0);
    const [wakes, deeds] = round(n);
    governor.judge({ id: "me", manager: "op/thing", wakes, deeds, now });
    return governor.slowdown(now)?.delay ?? 0;
  });
  return { delays, now, governor };
}

test("a loop is slowed from its twentieth round, doubling to 30 s, and is forgotten once it stops", () => {
  const { delays, governor, now } = play(27, 10, () => [[own], [rewrite()]]);
  expect(delays.slice(18)).toEqual([0, 1000, 2000, 4000, 8000, 16000, 30000, 30000, 30000]);
  expect([own, foreign].map((wake) => governor.holds(wake, "me", self, now + 1000))).toEqual([29000, 0]);
  expect(governor.isCalm(now + 36_000)).toBe(true);
});

test.for<[string, number, (n: number) => [Wake[], Deed[]]]>([
  ["edits", 1, () => [[foreign], [rewrite()]]],
  ["edits mixed with its own events", 1, () => [[own, foreign], [rewrite()]]],
  ["an edit now and then", 1, (n) => [[n % 15 ? own : foreign], [rewrite()]]],
  ["a fast poll", 1, () => [[{ type: "timer" }], [rewrite()]]],
  ["another object's writes", 1, () => [[{ ...own, trail: extend("other", []) }], [rewrite()]]],
  ["slow steps", 6000, () => [[own], [rewrite()]]],
  [
    "a walk over children, with a tally",
    1,
    (n) => [[own], [rewrite({ ...child, name: `c${n}` }), rewrite()]],
  ],
  ["drift in many fields", 1, (n) => [[foreign], [repair(`data.k${n}`)]]],
  ["drift every few minutes", 120_000, () => [[foreign], [repair()]]],
  [
    "a child deleted every few seconds",
    3000,
    () => [[{ type: "deleted", object: child }], [{ action: "created", object: child }]],
  ],
])("nothing is slowed by %s", ([, gap, round]) => {
  expect(Math.max(...play(200, gap, round).delays)).toBe(0);
});

test("a fight with an autoscaler's pace is found, and holds only the contested object's events", () => {
  const { delays, governor, now } = play(6, 15_000, () => [[{ type: "changed", object: child }], [repair()]]);
  expect(delays).toEqual([0, 0, 0, 0, 1000, 2000]);
  expect(
    [{ type: "changed", object: child } as Wake, foreign].map((wake) =>
      governor.holds(wake, "me", self, now),
    ),
  ).toEqual([2000, 0]);
});

test("a child that is deleted as fast as it is made is a fight", () => {
  const { governor, now } = play(5, 20, () => [
    [{ type: "deleted", object: child }],
    [{ action: "created", object: child }],
  ]);
  expect(governor.slowdown(now)?.message).toContain("keeps deleting ConfigMap c");
});

test("a trail too wide to list comes round only once it is also long", () => {
  let trail = extend(
    "hub",
    Array.from({ length: 50 }, (_, n) => extend(`leaf${n}`, [])),
  );
  expect(passesThrough(trail, "reader")).toBe(false);
  for (let n = 0; n < 10; n++) trail = extend(`leaf${n}`, [trail]);
  expect(passesThrough(trail, "leaf40")).toBe(true);
  expect(extend("me", [trail, undefined])).toEqual({ by: "me", hops: 1, through: ["me"] });
});
