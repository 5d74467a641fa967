import fc from "fast-check";
import { expect, test } from "vitest";
import { backupFor } from "./archive/restore.ts";
import { expiredWal } from "./archive/store.ts";
import { newOwner, rotated, verifiersOf } from "./databases/passwords.ts";
import { permitted, settingsFile, tuned } from "./parameters.ts";
import { forksIn, segmentOf, standing } from "./positions.ts";

const HISTORY =
  "1\t0/5000100\tno recovery target specified\n\n# skipped\n3\t1/A0\tno recovery target specified\n";

test.each([
  [1, "0/5000100", "behind"],
  [1, "0/5000108", "diverged"],
  [2, "0/5000000", "diverged"],
  [3, "0/FF000000", "behind"],
  [4, "1/F0", "behind"],
  [4, "1/100", "ahead"],
  [5, "0/1", "ahead"],
])("timeline %d at %s is %s", (timeline, lsn, verdict) =>
  expect(standing({ timeline, lsn }, { timeline: 4, lsn: "1/F0" }, HISTORY)).toBe(verdict),
);

test("any text reads as a history, and each place in it has a segment", () => {
  const text = fc.string({ unit: fc.constantFrom(..."019AFg/\t\n #".split("")), maxLength: 30 });
  fc.assert(
    fc.property(text, (each) => forksIn(each).every(({ lsn }) => /^[0-9A-F]{16,}$/.test(segmentOf(lsn)))),
    { seed: 1, numRuns: 2000 },
  );
  expect(segmentOf("1A/FF000028")).toBe("0000001A000000FF");
});

test("a value stays one quoted value on one line, and managed names are dropped", () => {
  const value = fc.string({ unit: fc.constantFrom(..."'\\\n\r#= a".split("")) });
  fc.assert(
    fc.property(value, (each) => /^x = '([^'\\\n\r]|''|\\[\\nr])*'\n$/.test(settingsFile({ x: each }))),
    { seed: 1, numRuns: 1000 },
  );
  const given = {
    include: "/etc/passwd",
    fsync: "off",
    archive_command: "x",
    "a = 1\nfsync": "off",
    FSYNC: "off",
    "auto_explain.log_format": "json",
  };
  expect(permitted(given)).toEqual({ "auto_explain.log_format": "json" });
});

test("memory settings follow the Pod, under the user's own", () => {
  expect(tuned(8 * 1024 ** 3, 64 * 1024 ** 3, { max_connections: "200", wal_keep_size: "0" })).toMatchObject({
    shared_buffers: "2048MB",
    effective_cache_size: "6144MB",
    work_mem: "10MB",
    max_slot_wal_keep_size: "16384MB",
    wal_keep_size: "0",
  });
});

test("WAL is kept from the oldest backup's start, on every timeline, and all of it while there is no backup", () => {
  const segment = (timeline: number, number: number) => `0000000${timeline}000000000000000${number}`;
  const files = [
    segment(1, 3),
    `${segment(1, 3)}.00000028.backup`,
    segment(1, 4),
    "00000002.history",
    segment(2, 3),
    segment(2, 4),
  ];
  expect(expiredWal(files, [{ firstSegment: segment(2, 7) }, { firstSegment: segment(1, 4) }])).toEqual([
    files[0],
    files[1],
    files[4],
  ]);
  expect(expiredWal(files, [])).toEqual([]);
});

test("a restore starts from the newest backup that ended before its target", () => {
  const all = [1, 2, 3].map((day) => ({
    name: `day-${day}`,
    completedAt: `2026-01-0${day}T00:00:00.000Z`,
    version: "18.6",
  }));
  const chosen = (target, major = 18) => backupFor(all, target, major).name;
  expect([chosen({}), chosen({ time: "2026-01-03T01:00:00+02:00" }), chosen({ backup: "day-1" })]).toEqual([
    "day-3",
    "day-2",
    "day-1",
  ]);
  expect(() => chosen({ backup: "day-3", time: "2026-01-02T12:00:00Z" })).toThrow("too early");
  expect(() => chosen({ backup: "day-4" })).toThrow("no backup day-4");
  expect(() => chosen({}, 17)).toThrow("of PostgreSQL 18.6");
});

test("a new password is handed out only once the primary has it, and the old one lasts for its grace", () => {
  const policy = { rotateEvery: "1h", grace: "10m" };
  const first = newOwner("app", policy, 0);
  const minutes = (count: number) => count * 60_000;
  expect(rotated(first, policy, minutes(59), true)).toBe(first);
  const offered = rotated(first, policy, minutes(60), true);
  expect(rotated(offered, policy, minutes(61), false).current).toBe(first.current);
  const second = rotated(offered, policy, minutes(61), true);
  expect([second.current, verifiersOf(second)]).toEqual([offered.next, verifiersOf(offered)]);
  expect(rotated(second, policy, minutes(70), true)).toBe(second);
  expect(verifiersOf(rotated(second, policy, minutes(71), true))).toEqual([null, offered.next.verifier]);
});
