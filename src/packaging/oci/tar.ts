import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { createTarDecoder, createTarPacker, type TarHeader } from "modern-tar";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { oneLine } from "../../wire/text.ts";
import type { Bytes } from "./content.ts";

export interface TarEntry {
  readonly header: TarHeader;
  readonly open?: () => Bytes;
}

/** A tar of the entries, owned by root and dated 1970. */
export function writeTar(entries: Iterable<TarEntry>): AsyncIterable<Uint8Array> {
  const { readable, controller } = createTarPacker();
  const fill = async (): Promise<void> => {
    for (const { header, open } of entries) {
      const writer = controller.add({ uid: 0, gid: 0, mtime: new Date(0), ...header }).getWriter();
      for await (const chunk of open?.() ?? []) await writer.write(chunk);
      await writer.close();
    }
    controller.finalize();
  };
  fill().catch((error: unknown) => controller.error(error));
  return readable;
}

/** The entries of a tar, gzipped or not. Its last byte is read before this ends, so a digest gets checked. */
export async function* readTar(bytes: Bytes, source: string): AsyncGenerator<Required<TarEntry>> {
  const explain = (error: unknown): unknown =>
    error instanceof SetpointError
      ? error
      : new SetpointError(
          `${source} is not a whole tar archive (${oneLine(messageOf(error), 100)}): check the file, or get it again.`,
        );
  async function* explained(body: Bytes): AsyncGenerator<Uint8Array> {
    try {
      yield* body;
    } catch (error) {
      throw explain(error);
    }
  }
  const { readable, writable } = createTarDecoder({ strict: true });
  const writer = writable.getWriter();
  const feed = async (): Promise<void> => {
    for await (const chunk of decompressed(bytes, source)) await writer.write(chunk);
    await writer.close();
  };
  feed().catch((error: unknown) => writer.abort(error).catch(() => {}));
  try {
    for await (const { header, body } of readable) {
      yield { header, open: () => explained(body) };
      if (!body.locked) await body.cancel();
    }
  } catch (error) {
    throw explain(error);
  } finally {
    writer.abort().catch(() => {});
  }
}

export function isGzip(head: Uint8Array): boolean {
  return head[0] === 0x1f && head[1] === 0x8b;
}

export async function* decompressed(bytes: Bytes, source: string): AsyncGenerator<Uint8Array> {
  const rest = (async function* (): AsyncGenerator<Uint8Array> {
    yield* bytes;
  })();
  let head = Buffer.alloc(0);
  while (head.length < 4) {
    const next = await rest.next();
    if (next.done) break;
    head = Buffer.concat([head, next.value]);
  }
  async function* whole(): AsyncGenerator<Uint8Array> {
    yield head;
    yield* rest;
  }
  try {
    if (head.subarray(0, 4).toString("hex") === "28b52ffd") {
      throw new SetpointError(`${source} is compressed with zstd, which cannot be unpacked: use gzip.`);
    }
    // A failure destroys the last stream, whose reader then throws it.
    yield* isGzip(head) ? pipeline(Readable.from(whole()), createGunzip(), () => {}) : whole();
  } finally {
    void rest.return(undefined).catch(() => {});
  }
}
