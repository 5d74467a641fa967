import { SetpointError } from "../../wire/errors.ts";
import { oneLine } from "../../wire/text.ts";
import {
  type Content,
  type Descriptor,
  isIndex,
  isManifest,
  jsonContent,
  MEDIA,
  type Platform,
} from "./content.ts";
import { Config, Index, Manifest, readDocument } from "./documents.ts";

export interface Layer extends Content {
  /** The digest of the uncompressed tar. */
  readonly diffId: string;
}

/** The image of one platform. */
export interface Image {
  readonly manifest: Content;
  readonly config: Config;
  readonly layers: readonly Layer[];
}

const MAX_NESTING = 4;
const OCI_TYPES: ReadonlyMap<string, string> = new Map([
  [MEDIA.dockerGzip, MEDIA.gzip],
  [MEDIA.dockerTar, MEDIA.tar],
]);

/** Linux, on this machine's kind of processor. */
export function hostPlatform(): Platform {
  const renamed: Record<string, string> = { x64: "amd64", ia32: "386", ppc64: "ppc64le" };
  return { os: "linux", architecture: renamed[process.arch] ?? process.arch };
}

export function platformName({ os, architecture }: Platform): string {
  return `${os}/${architecture}`;
}

/** What an index or a manifest refers to. */
export async function partsOf(content: Content): Promise<Content[]> {
  const { descriptor, source } = content;
  const what = `The manifest of ${source}`;
  let parts: Descriptor[] = [];
  if (isIndex(descriptor)) {
    parts = (await readDocument(Index, content.open(descriptor), what)).manifests;
  } else if (isManifest(descriptor)) {
    const { config, layers } = await readDocument(Manifest, content.open(descriptor), what);
    parts = [config, ...layers];
  }
  return parts.map((part) => ({ ...content, descriptor: part }));
}

/** Everything that makes up the image, once, and each part before what refers to it. */
export async function everyPart(root: Content, only?: Platform): Promise<Content[]> {
  const found = new Map<string, Content>();
  const visit = async (content: Content, depth: number): Promise<void> => {
    const { digest, platform } = content.descriptor;
    if (found.has(digest)) return;
    if (depth > 0 && only && platform && platformName(platform) !== platformName(only)) return;
    if (depth > MAX_NESTING) {
      throw new SetpointError(`${root.source} nests its indexes too deeply: use a plain image.`);
    }
    for (const part of await partsOf(content)) await visit(part, depth + 1);
    found.set(digest, content);
  };
  await visit(root, 0);
  return [...found.values()];
}

/** The manifest for the platform. With none, the only one, or else this machine's. */
export async function selectImage(root: Content, platform?: Platform): Promise<Image> {
  const wanted = platformName(platform ?? hostPlatform());
  const lacking = (offered: readonly Platform[]): SetpointError =>
    new SetpointError(
      `${root.source} has no image for ${wanted} (it has ${oneLine(offered.map(platformName).join(", ")) || "none"}): choose another platform or image.`,
    );
  let manifest = root;
  for (let depth = 0; depth < MAX_NESTING && isIndex(manifest.descriptor); depth++) {
    // Attestations are listed under the platform unknown/unknown.
    const parts = (await partsOf(manifest)).filter((part) => part.descriptor.platform?.os !== "unknown");
    const platforms = parts.map((part) => part.descriptor.platform);
    const match = parts[platforms.findIndex((each) => each && platformName(each) === wanted)];
    const chosen = match ?? (parts.length === 1 ? parts[0] : undefined);
    if (!chosen) throw lacking(platforms.filter((each) => each !== undefined));
    manifest = chosen;
  }
  const image = await readImage(manifest);
  if (platform && platformName(image.config) !== wanted) throw lacking([image.config]);
  return image;
}

async function readImage(manifest: Content): Promise<Image> {
  const { source, descriptor } = manifest;
  const [settings, ...blobs] = isManifest(descriptor) ? await partsOf(manifest) : [];
  if (!settings) {
    throw new SetpointError(`${source} is ${descriptor.mediaType}: use an OCI or Docker (schema 2) image.`);
  }
  const what = `The configuration of ${source}`;
  const config = await readDocument(Config, settings.open(settings.descriptor), what);
  const diffIds = config.rootfs.diff_ids;
  if (diffIds.length !== blobs.length) {
    throw new SetpointError(`${what} does not match its layers: get the image again from its publisher.`);
  }
  return { manifest, config, layers: blobs.map((blob, at) => ({ ...blob, diffId: diffIds[at] ?? "" })) };
}

export interface Assembly {
  readonly platform: Platform;
  readonly layers: readonly Layer[];
  /** How a container runs: `Entrypoint`, `Env`, `User` and the rest. */
  readonly settings: NonNullable<Config["config"]>;
  readonly annotations?: Readonly<Record<string, string>> | undefined;
}

/** An image of these layers. It records no time. */
export async function assembleImage({ platform, layers, settings, annotations }: Assembly): Promise<Image> {
  const { os, architecture, variant } = platform;
  const config = {
    created: "1970-01-01T00:00:00Z",
    architecture,
    os,
    variant,
    config: settings,
    rootfs: { type: "layers", diff_ids: layers.map((layer) => layer.diffId) },
  };
  const stored = await jsonContent(MEDIA.config, config);
  const listed = layers.map(({ descriptor: { mediaType, digest, size } }) => ({
    mediaType: OCI_TYPES.get(mediaType) ?? mediaType,
    digest,
    size,
  }));
  const manifest = await jsonContent(
    MEDIA.manifest,
    { schemaVersion: 2, mediaType: MEDIA.manifest, config: stored.descriptor, layers: listed, annotations },
    [stored, ...layers],
  );
  return { manifest, config, layers };
}

/** One image for several platforms. */
export async function assembleIndex(images: readonly Image[]): Promise<Content> {
  const manifests = images.map(({ manifest, config: { architecture, os, variant } }) => ({
    ...manifest.descriptor,
    platform: { architecture, os, variant },
  }));
  const parts = await Promise.all(images.map((image) => everyPart(image.manifest)));
  return jsonContent(MEDIA.index, { schemaVersion: 2, mediaType: MEDIA.index, manifests }, parts.flat());
}
