import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { WorkQueue } from "./queue.ts";

beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] }));
afterEach(() => void vi.useRealTimers());

/** Each key takes 10 ms. */
function queueOf(concurrency) {
  const started = [];
  const queue = new WorkQueue(concurrency, (key) => {
    started.push(key);
    return new Promise((resolve) => setTimeout(resolve, 10));
  });
  return { queue, started };
}

test("a fresh change goes ahead of the backlog, also for a key that is in it", async () => {
  const { queue, started } = queueOf(1);
  for (const key of "abcd") queue.add(key, "backlog");
  queue.open();
  await vi.advanceTimersByTimeAsync(5);
  queue.add("x");
  queue.add("d");
  queue.add("x", "backlog");
  await vi.runAllTimersAsync();
  expect(started.join("")).toBe("axdbc");
});

test("constant change does not starve the backlog", async () => {
  const { queue, started } = queueOf(1);
  queue.add("old", "backlog");
  for (let i = 0; i < 100; i++) queue.add(`new${i}`);
  queue.open();
  await vi.runAllTimersAsync();
  expect(started.indexOf("old")).toBe(9);
});

test("a timer fires once, is dropped when the key runs first, and survives a delay of years", async () => {
  const { queue } = queueOf(1);
  const due = [];
  queue.open();
  for (const key of "ab") queue.after(key, 100, () => due.push(key));
  queue.after("c", 1e12, () => due.push("c"));
  queue.add("b");
  await vi.advanceTimersByTimeAsync(86_400_000);
  expect(due).toEqual(["a"]);
});

test("closing drops what waits, and is idle once what runs has ended", async () => {
  const { queue, started } = queueOf(1);
  queue.open();
  for (const key of "ab") queue.add(key);
  await vi.advanceTimersByTimeAsync(1);
  queue.close();
  queue.add("a");
  expect(queue.isIdle).toBe(false);
  await Promise.all([queue.idle(), vi.runAllTimersAsync()]);
  expect(started).toEqual(["a"]);
});

test("every add is followed by a run, within the concurrency, and no key runs twice at once", async () => {
  const add = fc.tuple(fc.constantFrom(..."abcde"), fc.constantFrom("fresh", "backlog"), fc.nat(12));
  const property = fc.asyncProperty(
    fc.array(add, { maxLength: 40 }),
    fc.integer({ min: 1, max: 4 }),
    async (adds, most) => {
      const [owed, running, faults] = [new Set(), new Set(), []];
      const queue = new WorkQueue(most, async (key) => {
        if (running.has(key) || running.size >= most || !owed.delete(key)) faults.push(key);
        running.add(key);
        await new Promise((resolve) => setTimeout(resolve, 10));
        running.delete(key);
      });
      queue.open();
      for (const [key, priority, wait] of adds) {
        owed.add(key);
        queue.add(key, priority);
        await vi.advanceTimersByTimeAsync(wait);
      }
      await vi.runAllTimersAsync();
      expect([faults, [...owed], queue.isIdle]).toEqual([[], [], true]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 60 });
});
