import { randomUUID } from "node:crypto";
import { createWriteStream, mkdirSync, renameSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { type Content, isManifest, MEDIA, type Platform } from "./content.ts";
import { everyPart, partsOf } from "./image.ts";
import { formatReference, type Reference } from "./reference.ts";
import { type TarEntry, writeTar } from "./tar.ts";

export interface ArchiveOptions {
  readonly name: Reference;
  /** Leaves out the other platforms' content. The index stays, and so does its digest. */
  readonly only?: Platform | undefined;
  /** Called when all is written, before the file takes its name. If it throws, there is no file. */
  readonly beforeCommit?: (() => Promise<void>) | undefined;
}

export function blobPath(digest: string): string {
  return `blobs/${digest.replace(":", "/")}`;
}

/** Writes an OCI archive. The file appears whole or not at all. */
export async function writeArchive(path: string, root: Content, options: ArchiveOptions): Promise<void> {
  const entries = await entriesOf(root, options);
  const partial = join(dirname(path), `.${basename(path)}.${randomUUID()}.partial`);
  const remove = (): void => {
    try {
      rmSync(partial);
    } catch {
      // It was renamed, or never made.
    }
  };
  process.once("exit", remove);
  try {
    // Renaming would replace a device or a pipe.
    if (statSync(path, { throwIfNoEntry: false })?.isFile() === false)
      throw new Error("it is not a plain file");
    mkdirSync(dirname(path), { recursive: true });
    await pipeline(writeTar(entries), createWriteStream(partial, { flags: "wx" }));
    await options.beforeCommit?.();
    renameSync(partial, path);
  } catch (error) {
    if (error instanceof SetpointError) throw error;
    const reason = messageOf(error).replace(/, \w+ '.*/, "");
    throw new SetpointError(`Cannot write ${path} (${reason}): name a file in a writable folder with room.`);
  } finally {
    process.off("exit", remove);
    remove();
  }
}

async function entriesOf(root: Content, { name, only }: ArchiveOptions): Promise<TarEntry[]> {
  const { mediaType, digest, size } = root.descriptor;
  // A kubelet asks for a name that has a digest without its tag.
  const fullName = formatReference(name.digest ? { ...name, tag: undefined } : name);
  const annotations = { "io.containerd.image.name": fullName, "org.opencontainers.image.ref.name": name.tag };
  const manifests = [{ mediaType, digest, size, annotations }];
  const entries = [
    jsonEntry("oci-layout", { imageLayoutVersion: "1.0.0" }),
    jsonEntry("index.json", { schemaVersion: 2, mediaType: MEDIA.index, manifests }),
  ];
  const parts = await everyPart(root, only);
  const first = parts.find((part) => isManifest(part.descriptor));
  if (first) {
    // What `docker load` reads, unless Docker keeps its images in containerd.
    const [Config, ...Layers] = (await partsOf(first)).map((part) => blobPath(part.descriptor.digest));
    entries.push(jsonEntry("manifest.json", [{ Config, RepoTags: name.digest ? [] : [fullName], Layers }]));
  }
  for (const folder of new Set([
    "blobs",
    ...parts.map((part) => dirname(blobPath(part.descriptor.digest))),
  ])) {
    entries.push({ header: { name: `${folder}/`, type: "directory", size: 0, mode: 0o755 } });
  }
  for (const { descriptor, open } of parts) {
    const header = { name: blobPath(descriptor.digest), size: descriptor.size, mode: 0o644 };
    entries.push({ header, open: () => open(descriptor) });
  }
  return entries;
}

function jsonEntry(name: string, value: object): TarEntry {
  const bytes = Buffer.from(JSON.stringify(value));
  return { header: { name, size: bytes.length, mode: 0o644 }, open: () => [bytes] };
}
