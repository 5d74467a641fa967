import { expect, test } from "vitest";
import { editStatus, type StoredStatus } from "./conditions.ts";

function set(stored: StoredStatus | undefined, extra?: Record<string, unknown>) {
  const conditions = new Map([["Done", { status: "True" as const, reason: "Ran", message: "", extra }]]);
  return editStatus(stored, [{ fields: new Map(), conditions }], { generation: 1, now: "now" });
}

test("a condition's extra fields stay until null removes them, and replace no standard one", () => {
  const first = set(undefined, { count: 1, type: "Other" });
  expect(set(first).conditions).toEqual([expect.objectContaining({ type: "Done", count: 1 })]);
  expect(set(first, { count: null })).toEqual(set(undefined));
});
