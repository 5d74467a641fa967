import { createReadStream, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, posix } from "node:path";
import { extractImage, extractTar } from "../../packaging/oci/extract.ts";
import { type Image, selectImage } from "../../packaging/oci/image.ts";
import { parseReference } from "../../packaging/oci/reference.ts";
import { pullImage } from "../../packaging/oci/registry.ts";
import { decompressed, isGzip } from "../../packaging/oci/tar.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { oneLine } from "../../wire/text.ts";
import { download, save, tooLarge } from "./download.ts";
import { digestOfPath, MAX_FILES, piecesOf } from "./files.ts";
import { requireDigest, type Source, type SourceOptions, sourceName } from "./source.ts";

/** What is expected of a source. */
export interface Expected {
  readonly mebibytes: number;
  /** The folder of an image that holds the content, given the image's labels. */
  folderIn(labels: Readonly<Record<string, string>>, name: string): string;
  /** The files of a folder that are read, and so count for its digest. */
  filesIn(folder: string, name: string): readonly string[];
}

/** A source whose digest is known, and is the pinned one. */
export interface Opened {
  readonly name: string;
  readonly digest: string;
  /** The file or folder with its content. An image's layers are fetched only now. */
  readonly unpack: () => Promise<string>;
}

/** Lets `use` read a source from the disk, and removes what was fetched afterwards. */
export async function withSource<T>(
  source: Source,
  expected: Expected,
  options: SourceOptions,
  use: (opened: Opened) => Promise<T>,
): Promise<T> {
  const name = sourceName(source);
  const bytes = expected.mebibytes * 2 ** 20;
  let scratch: string | undefined;
  const temporary = (file: string): string => {
    scratch ??= mkdtempSync(join(tmpdir(), "setpoint-source-"));
    return join(scratch, file);
  };
  try {
    if ("image" in source) {
      const reference = parseReference(source.image);
      if (reference.digest) requireDigest(source, reference.digest);
      const root = await pullImage({ ...reference, digest: reference.digest ?? source.digest }, options);
      const unpack = async (): Promise<string> => {
        const image = await selectImage(root);
        return unpackImage(
          image,
          expected.folderIn(image.config.config?.Labels ?? {}, name),
          temporary("image"),
          bytes,
        );
      };
      return await use({ name, digest: root.descriptor.digest, unpack });
    }
    const path = "path" in source ? source.path : temporary("download");
    const digest =
      "path" in source
        ? await digestOfPath(path, (folder) => expected.filesIn(folder, name))
        : await download(source.url, path, bytes, options);
    requireDigest(source, digest);
    return await use({ name, digest, unpack: () => unpackFile(path, name, bytes, temporary) });
  } catch (error) {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    throw new SetpointError(
      `Cannot read ${name} (${oneLine(messageOf(error), 200)}): check its files, and the room in ${tmpdir()}.`,
    );
  } finally {
    if (scratch) rmSync(scratch, { recursive: true, force: true });
  }
}

async function unpackImage(image: Image, folder: string, target: string, bytes: number): Promise<string> {
  const { source } = image.manifest;
  if (image.layers.reduce((sum, layer) => sum + layer.descriptor.size, 0) > bytes)
    throw tooLarge(source, bytes);
  const within = posix.resolve("/", folder).slice(1);
  await extractImage(image, target, { bytes, entries: MAX_FILES, within });
  if (statSync(join(target, within), { throwIfNoEntry: false })?.isDirectory()) return join(target, within);
  throw new SetpointError(
    `${source} has no folder /${oneLine(within, 100)}, which its label names: build it again.`,
  );
}

/** A file may be gzipped, and may be a tar. */
async function unpackFile(
  path: string,
  name: string,
  bytes: number,
  temporary: (file: string) => string,
): Promise<string> {
  if (statSync(path).isDirectory()) return path;
  let plain = path;
  if (isGzip(await headOf(path))) {
    plain = temporary("plain");
    await save(decompressed(createReadStream(path), name), plain, bytes, name).catch((error: unknown) => {
      if (!(error as NodeJS.ErrnoException).code?.startsWith("Z_")) throw error;
      throw new SetpointError(`${name} is not a whole gzip file (${messageOf(error)}): get it again.`);
    });
  }
  if ((await headOf(plain)).toString("latin1", 257, 262) !== "ustar") return plain;
  const folder = temporary("archive");
  await extractTar(createReadStream(plain), folder, name, { bytes, entries: MAX_FILES });
  const [only, ...others] = readdirSync(folder, { withFileTypes: true });
  return only?.isDirectory() && others.length === 0 ? join(folder, only.name) : folder;
}

async function headOf(file: string): Promise<Buffer> {
  for await (const piece of piecesOf(file)) return piece;
  return Buffer.alloc(0);
}
