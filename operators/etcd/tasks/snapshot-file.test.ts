import { createHash } from "node:crypto";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { verified } from "./snapshot-file.ts";

const snapshots = fc
  .uint8Array({ minLength: 1, maxLength: 300 })
  .map((body) => Buffer.concat([body, createHash("sha256").update(body).digest()]));

function through(bytes: Buffer, size: number) {
  const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
    bytes.subarray(at * size, (at + 1) * size),
  );
  return buffer(verified(Readable.from(chunks)));
}

test("a snapshot passes in chunks of any size, and fails with any bit changed or any end missing", () =>
  fc.assert(
    fc.asyncProperty(snapshots, fc.integer({ min: 1, max: 100 }), fc.nat(), async (whole, size, place) => {
      expect(await through(whole, size)).toEqual(whole);
      const at = place % whole.length;
      await expect(through(whole.subarray(0, at), size)).rejects.toThrow("corrupt or cut short");
      await expect(
        through(
          whole.map((byte, index) => (index === at ? byte ^ 1 : byte)),
          size,
        ),
      ).rejects.toThrow("corrupt");
    }),
    { seed: 1 },
  ));
