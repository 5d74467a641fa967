import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Brakes } from "./brakes.ts";
import { Registry } from "./registry.ts";
import { extend, Trails } from "./trails.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const KEY = "shop/a";
const ID = `thing ${KEY}`;
const kind = { kind: "Thing" };
const stored = (name, resourceVersion) => ({
  ...kind,
  metadata: { namespace: "shop", name, uid: name, resourceVersion },
});

/** "a" has just been slowed by a second, and a reconcile that it woke is writing. */
function slowedAndWriting(target = {}) {
  const trails = new Trails();
  const release = vi.fn();
  const wiring = {
    trails,
    metrics: new Registry(),
    controller: { name: "thing", kind },
    events: { record() {} },
  };
  const brakes = new Brakes(wiring, release);
  const round = () => ({
    id: ID,
    wakes: [{ type: "changed", trail: extend(ID, []) }],
    deeds: [{ action: "status", object: { ...kind, name: "a" }, diff: [{ path: "status.note" }] }],
    now: performance.now(),
  });
  const pass = { key: KEY, journal: { round, presentable: (found) => found }, log: { warn() {} } };
  for (let n = 0; n < 20; n++) brakes.judge(pass, false);

  const writer = { trail: extend("thing shop/b", [extend(ID, [])]) };
  const call = { method: "PATCH", kind, namespace: "shop", name: "b", ...target };
  trails.flights.sent(call, writer);
  return {
    brakes,
    release,
    flights: trails.flights,
    call,
    writer,
    holds: (name, version) =>
      brakes.holds(KEY, trails.describe({ type: "created", object: stored(name, version) })),
    reply: (version) => {
      trails.flights.answered(call);
      trails.mark(writer.trail, "status", undefined, stored("b", version));
    },
  };
}

test.for([0, 99, 101, 900, 5000])(
  "our own event waits out the delay when its reply takes %i ms",
  async (lag) => {
    const { holds, reply, release } = slowedAndWriting();
    expect(holds("b", "7")).toBe(true);
    setTimeout(() => reply("7"), lag);
    await vi.advanceTimersByTimeAsync(999);
    expect(release).not.toHaveBeenCalled();
    await vi.advanceTimersByTimeAsync(10_000);
    expect(release.mock.calls).toEqual([[KEY]]);
  },
);

test.for([
  ["is answered with another version", ({ reply }) => reply("8")],
  ["fails", ({ flights, call }) => flights.answered(call)],
  ["was refused by a hook", ({ flights, writer }) => flights.abandon(writer)],
])("an edit that crosses a write of ours is served as soon as that %s", async ([, end]) => {
  const scene = slowedAndWriting();
  expect(scene.holds("b", "7")).toBe(true);
  end(scene);
  await vi.advanceTimersByTimeAsync(1);
  expect(scene.release).toHaveBeenCalledOnce();
  expect(scene.holds("b", "9")).toBe(false);
  await vi.advanceTimersByTimeAsync(10_000);
  expect(scene.release).toHaveBeenCalledOnce();
});

test.for([
  ["another name", { name: "c" }, false],
  ["another namespace", { namespace: "other" }, false],
  ["another kind", { kind: { kind: "Other" } }, false],
  ["a read", { method: "GET" }, false],
  ["a dry run", { dryRun: true }, false],
  ["a create that leaves the name to the server", { method: "POST", name: undefined }, true],
])("whether an event waits for %s", ([, target, held]) => {
  expect(slowedAndWriting(target).holds("b", "7")).toBe(held);
});

test("a write that is tried again at once is still awaited", async () => {
  const { holds, flights, call, writer, release } = slowedAndWriting();
  holds("b", "7");
  flights.answered(call);
  flights.sent(call, writer);
  await vi.advanceTimersByTimeAsync(999);
  expect(release).not.toHaveBeenCalled();
});

test("an edit that a reconcile has served meanwhile causes no other", async () => {
  const { brakes, holds, reply, release } = slowedAndWriting();
  holds("b", "7");
  brakes.started(KEY);
  reply("8");
  await vi.advanceTimersByTimeAsync(10_000);
  expect(release).not.toHaveBeenCalled();
});
