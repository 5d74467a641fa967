import { createHash } from "node:crypto";
import { SetpointError } from "../../wire/errors.ts";

export type Bytes = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

export interface Platform {
  readonly os: string;
  readonly architecture: string;
  readonly variant?: string | undefined;
}

export interface Descriptor {
  readonly mediaType: string;
  readonly digest: string;
  readonly size: number;
  readonly platform?: Platform | undefined;
  readonly annotations?: Readonly<Record<string, string>> | undefined;
}

/** Some content, and the means to get what it refers to. What `open` gives matches its digest, or throws. */
export interface Content {
  readonly descriptor: Descriptor;
  /** Names it in errors. */
  readonly source: string;
  readonly open: (descriptor: Descriptor) => Bytes;
}

export const MEDIA = {
  index: "application/vnd.oci.image.index.v1+json",
  manifest: "application/vnd.oci.image.manifest.v1+json",
  config: "application/vnd.oci.image.config.v1+json",
  tar: "application/vnd.oci.image.layer.v1.tar",
  gzip: "application/vnd.oci.image.layer.v1.tar+gzip",
  dockerIndex: "application/vnd.docker.distribution.manifest.list.v2+json",
  dockerManifest: "application/vnd.docker.distribution.manifest.v2+json",
  dockerTar: "application/vnd.docker.image.rootfs.diff.tar",
  dockerGzip: "application/vnd.docker.image.rootfs.diff.tar.gzip",
} as const;

export function isIndex({ mediaType }: Descriptor): boolean {
  return mediaType === MEDIA.index || mediaType === MEDIA.dockerIndex;
}

export function isManifest({ mediaType }: Descriptor): boolean {
  return mediaType === MEDIA.manifest || mediaType === MEDIA.dockerManifest;
}

export async function measure(bytes: Bytes): Promise<{ digest: string; size: number }> {
  const hash = createHash("sha256");
  let size = 0;
  for await (const chunk of bytes) {
    hash.update(chunk);
    size += chunk.length;
  }
  return { digest: `sha256:${hash.digest("hex")}`, size };
}

/** Content held in memory, which refers to `parts`. */
export async function contentOf(
  mediaType: string,
  chunks: readonly Uint8Array[],
  parts: readonly Content[] = [],
): Promise<Content> {
  const descriptor = { mediaType, ...(await measure(chunks)) };
  const open = (wanted: Descriptor): Bytes => {
    if (wanted.digest === descriptor.digest) return chunks;
    const part = parts.find((each) => each.descriptor.digest === wanted.digest);
    if (!part) throw new Error(`${wanted.digest} is no part of this image`);
    return part.open(wanted);
  };
  return { descriptor, source: "the image", open };
}

export function jsonContent(mediaType: string, value: object, parts?: readonly Content[]): Promise<Content> {
  return contentOf(mediaType, [Buffer.from(JSON.stringify(value))], parts);
}

/** Passes the bytes on. The last are held back until the digest is right, so no reader gets a whole forgery. */
export async function* verified(
  bytes: Bytes,
  expected: Descriptor,
  source: string,
): AsyncGenerator<Uint8Array> {
  const algorithm = expected.digest.slice(0, expected.digest.indexOf(":"));
  const hash = createHash(algorithm);
  const wrong = (found: string): SetpointError =>
    new SetpointError(
      `${source} has a wrong digest: expected ${expected.digest} (${expected.size} bytes), but got ${found}. It is damaged or was tampered with: get it again from its publisher.`,
    );
  let size = 0;
  let held: Uint8Array | undefined;
  for await (const chunk of bytes) {
    size += chunk.length;
    if (size > expected.size) throw wrong("more bytes");
    if (chunk.length === 0) continue;
    hash.update(chunk);
    if (held) yield held;
    held = chunk;
  }
  const digest = `${algorithm}:${hash.digest("hex")}`;
  if (digest !== expected.digest || size !== expected.size) throw wrong(`${digest} (${size} bytes)`);
  if (held) yield held;
}

const DOCUMENT_LIMIT_MIB = 4;

/** Reads a manifest, a configuration or a like document, which is small. */
export async function readSmall(bytes: Bytes, what: string): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of bytes) {
    size += chunk.length;
    if (size > DOCUMENT_LIMIT_MIB * 2 ** 20) {
      throw new SetpointError(`${what} is over ${DOCUMENT_LIMIT_MIB} MiB: check that it is an image's.`);
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
