import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { indexOf, pack, unpack } from "./bundle.ts";
import { dataOf, reportIn } from "./report.ts";

const MI = 1024 ** 2;
const noise = createHash("shake256", { outputLength: 2 * MI }).digest("base64");
const bytesIn = (data) =>
  Object.values(data).reduce((sum, each) => sum + Buffer.byteLength(each, "base64"), 0);
const large = { config: {}, files: { noise } };
const packed = pack("a", large);

test("a bundle that no Secret could hold is split, the same way each time, and read back whole", async () => {
  expect(packed.rest.size).toBe(2);
  for (const data of [packed.head, ...packed.rest.values()]) expect(bytesIn(data)).toBeLessThan(MI);
  expect(pack("a", large)).toEqual(packed);
  expect(await unpack(packed.head, async (name) => packed.rest.get(name))).toEqual(large);
});

test("a missing part, or another bundle's, is never taken for a configuration", async () => {
  await expect(unpack(packed.head, async () => undefined)).rejects.toThrow("unexpected end");
  const mixed = { ...pack("a", { config: { a: 1 } }).head, index: pack("a", { config: {} }).head.index };
  await expect(unpack(mixed, async () => undefined)).rejects.toThrow("does not match");
});

test.each(["", "{", "null", "[]", '{"revision":1}'])("%j is no index and no report", (text) => {
  const value = Buffer.from(text).toString("base64");
  expect([indexOf({ index: value }), reportIn({ report: value })]).toEqual([undefined, undefined]);
});

test("a report with thousands of rejections fits in a Secret, and names them all", () => {
  const rejected = Array.from({ length: 4000 }, (_, at) => ({
    id: `r${at}`,
    digest: "d",
    message: "m".repeat(400),
  }));
  const data = dataOf({ uid: "u", state: "Loaded", rejected });
  expect(bytesIn(data)).toBeLessThan(MI);
  expect(reportIn(data).rejected).toHaveLength(4000);
});
