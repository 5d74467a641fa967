import { createReadStream, existsSync, mkdtempSync, realpathSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { z } from "zod";
import { SetpointError } from "../../wire/errors.ts";
import { oneLine } from "../../wire/text.ts";
import {
  type Bytes,
  type Content,
  type Descriptor,
  jsonContent,
  MEDIA,
  measure,
  verified,
} from "./content.ts";
import { Config, Index, readDocument } from "./documents.ts";
import { extractTar } from "./extract.ts";
import { isGzip } from "./tar.ts";
import { blobPath } from "./write-archive.ts";

/** An image found in an archive, and the name that it has there. */
export interface Archived extends Content {
  readonly name: string | undefined;
}

const Saved = z.array(
  z.object({ Config: z.string(), RepoTags: z.array(z.string()).nullish(), Layers: z.array(z.string()) }),
);

/**
 * Opens the one image in an OCI archive, an OCI layout folder or the output of `docker save`.
 * An archive is unpacked below `scratch`, which must stay while the image is in use.
 */
export async function readArchive(path: string, scratch: string): Promise<Archived> {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found) throw new SetpointError(`${path} does not exist: name an image's archive.`);
  let folder = path;
  if (!found.isDirectory()) {
    folder = join(mkdtempSync(join(scratch, "archive-")), "layout");
    await extractTar(createReadStream(path, { highWaterMark: 2 ** 20 }), folder, path);
  }
  const root = realpathSync(folder);
  const read = (name: string): Bytes => {
    const file = join(root, name);
    const real = !name.includes("\0") && existsSync(file) ? realpathSync(file) : undefined;
    if (real?.startsWith(root + sep) && statSync(real).isFile()) return createReadStream(real);
    const problem = real?.startsWith(root + sep) === false ? "points outside its folder at" : "lacks";
    throw new SetpointError(`${path} ${problem} ${oneLine(name, 100)}: save the whole image again.`);
  };
  if (existsSync(join(root, "index.json"))) return fromLayout(path, read);
  if (existsSync(join(root, "manifest.json"))) return fromDockerSave(path, read);
  throw new SetpointError(`${path} holds no image: name an OCI archive, or one made by "docker save".`);
}

function theOnly<T>(images: readonly T[], source: string): T {
  if (images.length === 1 && images[0]) return images[0];
  throw new SetpointError(`${source} holds ${images.length} images: save just one in it.`);
}

async function fromLayout(source: string, read: (name: string) => Bytes): Promise<Archived> {
  const { manifests } = await readDocument(Index, read("index.json"), `The index of ${source}`);
  const open = (part: Descriptor): Bytes => verified(read(blobPath(part.digest)), part, source);
  // An image is listed once for each of its tags.
  const distinct = manifests.filter(
    (each, at) => manifests.findIndex(({ digest }) => digest === each.digest) === at,
  );
  if (
    distinct.length > 1 &&
    distinct.every(({ platform, annotations }) => platform && !nameIn(annotations))
  ) {
    const index = await jsonContent(MEDIA.index, {
      schemaVersion: 2,
      mediaType: MEDIA.index,
      manifests: distinct,
    });
    const openEither = (part: Descriptor): Bytes =>
      (part.digest === index.descriptor.digest ? index.open : open)(part);
    return { descriptor: index.descriptor, source, open: openEither, name: undefined };
  }
  const descriptor = theOnly(distinct, source);
  return { descriptor, source, open, name: nameIn(descriptor.annotations) };
}

function nameIn(annotations: Descriptor["annotations"]): string | undefined {
  const tagOrName = annotations?.["org.opencontainers.image.ref.name"];
  return annotations?.["io.containerd.image.name"] ?? (/[/:]/.test(tagOrName ?? "") ? tagOrName : undefined);
}

/** Before version 25, Docker saved no manifest: one is made here. */
async function fromDockerSave(source: string, read: (name: string) => Bytes): Promise<Archived> {
  const saved = theOnly(
    await readDocument(Saved, read("manifest.json"), `The manifest of ${source}`),
    source,
  );
  const partOf = async (name: string, mediaType: string, digest: string | undefined): Promise<Content> => {
    const measured = await measure(read(name));
    const descriptor = { mediaType, ...measured, digest: digest ?? measured.digest };
    return { descriptor, source, open: (part) => verified(read(name), part, source) };
  };
  const named = /[0-9a-f]{64}/.exec(saved.Config)?.[0];
  const config = await partOf(saved.Config, MEDIA.config, named && `sha256:${named}`);
  const { rootfs } = await readDocument(
    Config,
    config.open(config.descriptor),
    `The configuration of ${source}`,
  );
  const layers: Content[] = [];
  for (const [at, name] of saved.Layers.entries()) {
    const gzipped = await startsAsGzip(read(name));
    layers.push(
      await partOf(name, gzipped ? MEDIA.gzip : MEDIA.tar, gzipped ? undefined : rootfs.diff_ids[at]),
    );
  }
  const listed = { config: config.descriptor, layers: layers.map((layer) => layer.descriptor) };
  const document = { schemaVersion: 2, mediaType: MEDIA.manifest, ...listed };
  const manifest = await jsonContent(MEDIA.manifest, document, [config, ...layers]);
  return { ...manifest, source, name: saved.RepoTags?.[0] };
}

async function startsAsGzip(bytes: Bytes): Promise<boolean> {
  for await (const head of bytes) return isGzip(head);
  return false;
}
