import { expect, test } from "vitest";
import type { ReconcileRecord } from "../record.ts";
import { History } from "./history.ts";

const object = { kind: "Thing", name: "a" };
const record = (generation: number, writes: ReconcileRecord["writes"] = []) =>
  ({ object, generation, reads: [], effects: [], writes }) as unknown as ReconcileRecord;
const read = (history: History, key: string) => history.linesOf(key).map((line) => JSON.parse(line));

test("an object keeps ten records, and polling does not push out its last write", () => {
  const history = new History();
  for (let n = 1; n <= 50; n++) history.add("a", record(n, n <= 3 ? [{ action: "status", object }] : []));
  expect(read(history, "a").map(({ generation }) => generation)).toEqual([
    3, 42, 43, 44, 45, 46, 47, 48, 49, 50,
  ]);
});

test("the whole keeps to its bytes by forgetting the objects left alone longest", () => {
  const history = new History(20_000);
  const keys = Array.from({ length: 1000 }, (_, n) => `o${n}`);
  for (const key of keys) for (const each of [key, "busy"]) history.add(each, record(1));
  const kept = [...keys, "busy"].flatMap((key) => history.linesOf(key)).join("").length;
  expect(kept).toBeGreaterThan(5000);
  expect(kept).toBeLessThan(20_000);
  expect(["o0", "o999", "busy"].map((key) => history.linesOf(key).length)).toEqual([0, 1, 10]);
});

test("a huge record is cut down, and says how much is missing", () => {
  const history = new History();
  const diff = Array.from({ length: 24 }, (_, n) => ({ path: `data.k${n}`, to: "x".repeat(256) }));
  history.add("a", record(1, Array(500).fill({ action: "created", object, diff })));
  const [{ writes, omitted }] = read(history, "a");
  expect(history.linesOf("a")[0].length).toBeLessThan(32 * 1024);
  expect([writes.length + omitted, writes[0].truncated]).toEqual([500, true]);
});
