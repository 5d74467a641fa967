import { posix } from "node:path";
import { rootCertificates } from "node:tls";
import { SetpointError } from "../../wire/errors.ts";
import { type Content, isIndex, type Platform } from "../oci/content.ts";
import { Unreachable } from "../oci/http.ts";
import { assembleImage, hostPlatform, type Image, partsOf, platformName, selectImage } from "../oci/image.ts";
import { makeLayer, type Tree } from "../oci/layer.ts";
import { readArchive } from "../oci/read-archive.ts";
import { parseReference } from "../oci/reference.ts";
import { pullImage } from "../oci/registry.ts";
import type { RegistryOptions } from "../oci/session.ts";
import { readTar } from "../oci/tar.ts";
import { addProgram, SEARCH_PATH, skeleton } from "./programs.ts";

export const DEFAULT_BASE = "gcr.io/distroless/nodejs24-debian13:nonroot";
export const LOCAL_BASE = "local";
const USUAL_PLATFORMS: readonly Platform[] = [
  { os: "linux", architecture: "amd64" },
  { os: "linux", architecture: "arm64" },
];
const LOCAL_NODE = "/usr/local/bin/node";

/** What an operator is put on top of, for one platform. */
export interface Base {
  readonly image: Image;
  /** Its name in a registry, if it is known. */
  readonly name: string | undefined;
  /** Where its Node is. */
  readonly node: string;
  /** The files of a base that was made from this machine. */
  readonly local?: Tree;
}

export interface BaseOptions {
  readonly platforms: readonly Platform[] | undefined;
  readonly scratch: string;
  readonly registry: RegistryOptions;
  /** Programs that must be on its PATH. */
  readonly needs?: readonly string[] | undefined;
}

/** Whether the text means an archive or a layout here, and not an image in a registry. */
export function isArchivePath(text: string): boolean {
  return /^(\.{1,2}([\\/]|$)|[\\/]|[A-Za-z]:\\)|\.(tar|tgz|tar\.gz|oci)$/.test(text);
}

/** The base for each platform: by default, whichever of amd64 and arm64 it has. */
export async function openBases(
  base: string,
  { platforms, scratch, registry, needs = [] }: BaseOptions,
): Promise<Base[]> {
  // These two hold Node alone, which is known without fetching anything.
  if (needs[0] && (base === LOCAL_BASE || base === DEFAULT_BASE)) throw lacking(base, needs[0]);
  if (base === LOCAL_BASE) return [await localBase(platforms)];
  const root = isArchivePath(base) ? await readArchive(base, scratch) : await pullBase(base, registry);
  const bases: Base[] = [];
  for (const platform of platforms ?? (await usualPlatformsOf(root))) {
    const image = await selectImage(root, platform);
    for (const program of needs) if (!(await hasProgram(image, program))) throw lacking(base, program);
    bases.push({ image, name: root.name, node: await nodeOf(image) });
  }
  return bases;
}

async function pullBase(base: string, registry: RegistryOptions): Promise<Content & { name: string }> {
  try {
    const root = await pullImage(parseReference(base), registry);
    return { ...root, name: root.source };
  } catch (error) {
    if (!(error instanceof Unreachable)) throw error;
    throw new SetpointError(
      `${error.message} To build offline, pass --base ${LOCAL_BASE} or --base <archive>.`,
    );
  }
}

async function usualPlatformsOf(root: Content): Promise<(Platform | undefined)[]> {
  const parts = isIndex(root.descriptor) ? await partsOf(root) : [];
  const offered = parts.map(({ descriptor: { platform } }) => platform && platformName(platform));
  const usual = USUAL_PLATFORMS.filter((platform) => offered.includes(platformName(platform)));
  return usual.length > 0 ? usual : [undefined];
}

export function searchPathOf({ config }: Image): string {
  return (
    config.config?.Env?.findLast((pair) => pair.startsWith("PATH="))?.slice("PATH=".length) ?? SEARCH_PATH
  );
}

async function hasProgram(image: Image, name: string): Promise<boolean> {
  const places = searchPathOf(image)
    .split(":")
    .map((folder) => posix.resolve("/", folder, name));
  for (const { open, descriptor, source } of image.layers.toReversed()) {
    for await (const { header } of readTar(open(descriptor), source)) {
      if (header.type !== "directory" && places.includes(posix.resolve("/", header.name))) return true;
    }
  }
  return false;
}

function lacking(base: string, program: string): SetpointError {
  return new SetpointError(
    `The operator runs ${program}, which the base ${base} lacks: pass --base with an image that has both it and node on its PATH.`,
  );
}

/** Its Node is the one that it runs, or else one on its PATH. */
async function nodeOf(image: Image): Promise<string> {
  const { Entrypoint, Cmd } = image.config.config ?? {};
  const runs = [Entrypoint?.[0], Cmd?.[0]].find(
    (word) => word !== undefined && posix.basename(word) === "node",
  );
  if (runs?.startsWith("/") || runs === "node") return runs;
  if (await hasProgram(image, "node")) return "node";
  throw new SetpointError(
    `The base ${image.manifest.source} has no Node: choose one that has node on its PATH.`,
  );
}

/** This machine's Node, the libraries that it needs, and the public authorities that it trusts. */
async function localBase(platforms: readonly Platform[] | undefined): Promise<Base> {
  const platform = hostPlatform();
  if (process.platform !== "linux") {
    throw new SetpointError(
      `--base ${LOCAL_BASE} needs Linux, as it copies this machine's Node: name an image or an archive.`,
    );
  }
  const other = platforms?.find((each) => platformName(each) !== platformName(platform));
  if (other) {
    throw new SetpointError(
      `--base ${LOCAL_BASE} is this machine's Node, which is not for ${platformName(other)}: name an image or an archive.`,
    );
  }
  const local = skeleton();
  addProgram(local, LOCAL_NODE, process.execPath);
  local.set("/etc/ssl/certs/ca-certificates.crt", { content: `${rootCertificates.join("\n")}\n` });
  const image = await assembleImage({ platform, layers: [await makeLayer(local)], settings: {} });
  return { image, name: undefined, node: LOCAL_NODE, local };
}
