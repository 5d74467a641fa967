import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { open, rename } from "node:fs/promises";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";

const TRAILER = 32;

/** Passes a snapshot on, and throws at its end unless its last 32 bytes are the SHA-256 of the rest. */
export async function* verified(snapshot: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  const hash = createHash("sha256");
  let tail = Buffer.alloc(0);
  let size = 0;
  for await (const chunk of snapshot) {
    const both = Buffer.concat([tail, chunk]);
    const cut = Math.max(both.length - TRAILER, 0);
    hash.update(both.subarray(0, cut));
    [tail, size] = [both.subarray(cut), size + cut];
    yield chunk;
  }
  if (size === 0 || !hash.digest().equals(tail))
    throw new Error("The snapshot is corrupt or cut short: it does not match its own SHA-256.");
}

export async function measure(content: AsyncIterable<Uint8Array>): Promise<{ size: number; sha256: string }> {
  const hash = createHash("sha256");
  let size = 0;
  for await (const chunk of content) {
    hash.update(chunk);
    size += chunk.length;
  }
  return { size, sha256: hash.digest("hex") };
}

/** The file appears whole and on disk, or not at all. */
export async function save(
  path: string,
  content: AsyncIterable<Uint8Array> | readonly string[],
): Promise<void> {
  await pipeline(content, createWriteStream(`${path}.part`, { flush: true }));
  await putInPlace(`${path}.part`, path);
}

export async function putInPlace(from: string, to: string): Promise<void> {
  await rename(from, to);
  const folder = await open(dirname(to));
  await folder.sync().finally(() => folder.close());
}
