import { createHash } from "node:crypto";
import { createReadStream, statSync } from "node:fs";
import { posix } from "node:path";
import { pipeline } from "node:stream/promises";
import { constants, createGzip } from "node:zlib";
import { SetpointError } from "../../wire/errors.ts";
import { contentOf, MEDIA } from "./content.ts";
import type { Layer } from "./image.ts";
import { type TarEntry, writeTar } from "./tar.ts";

/** A copy of a file on this machine, given content, a symbolic link, or a folder with this mode. */
export type Item =
  | { readonly file: string; readonly executable?: boolean }
  | { readonly content: string | Uint8Array }
  | { readonly link: string }
  | { readonly folder: number };

/** Items by their absolute path in the image. The folders above them are implied. */
export type Tree = Map<string, Item>;

const GZIP_SYSTEM_BYTE = 9;

/** A layer that depends on the paths, the content and which files are executable, and on nothing else. */
export async function makeLayer(tree: Tree): Promise<Layer> {
  const entries = entriesOf(tree);
  const plain = createHash("sha256");
  const chunks: Buffer[] = [];
  await pipeline(
    async function* () {
      for await (const chunk of writeTar(entries)) {
        plain.update(chunk);
        yield chunk;
      }
    },
    createGzip({ level: constants.Z_BEST_SPEED, chunkSize: 2 ** 18 }),
    async (compressed: AsyncIterable<Buffer>) => {
      for await (const chunk of compressed) chunks.push(chunk);
    },
  );
  // zlib writes the system that it runs on there; 255 means unknown.
  chunks[0]?.writeUInt8(255, GZIP_SYSTEM_BYTE);
  return { ...(await contentOf(MEDIA.gzip, chunks)), diffId: `sha256:${plain.digest("hex")}` };
}

function entriesOf(tree: Tree): TarEntry[] {
  const all: Tree = new Map([...tree].map(([path, item]) => [posix.resolve("/", path), item]));
  for (const path of all.keys()) {
    if (posix.basename(path).startsWith(".wh.")) {
      throw new SetpointError(`${path} cannot be in an image, where ".wh." marks a deletion: rename it.`);
    }
    const parent = posix.dirname(path);
    const above = all.get(parent) ?? { folder: 0o755 };
    if (!("folder" in above)) {
      throw new SetpointError(`${parent} would be both a folder and a file in the image: move one of them.`);
    }
    all.set(parent, above);
  }
  all.delete("/");
  return [...all].sort(([a], [b]) => (a < b ? -1 : 1)).map(([path, item]) => entryOf(path.slice(1), item));
}

function entryOf(name: string, item: Item): TarEntry {
  if ("folder" in item)
    return { header: { name: `${name}/`, type: "directory", size: 0, mode: item.folder } };
  if ("link" in item) return { header: { name, type: "symlink", size: 0, mode: 0o777, linkname: item.link } };
  if ("content" in item) {
    const bytes = Buffer.from(item.content);
    return { header: { name, size: bytes.length, mode: 0o644 }, open: () => [bytes] };
  }
  const { size, mode } = statSync(item.file);
  return {
    header: { name, size, mode: (item.executable ?? mode & 0o100) ? 0o755 : 0o644 },
    open: () => createReadStream(item.file, { highWaterMark: 2 ** 20 }),
  };
}
