import { realpathSync, statSync } from "node:fs";
import { posix } from "node:path";
import { SetpointError } from "../../wire/errors.ts";
import { assembleImage, hostPlatform } from "../oci/image.ts";
import { makeLayer, type Tree } from "../oci/layer.ts";
import { parseReference } from "../oci/reference.ts";
import { writeArchive } from "../oci/write-archive.ts";
import { readElf } from "./elf.ts";
import { librariesOf } from "./libraries.ts";

export interface ProgramImage {
  readonly name: string;
  /** From a path in the image to the program's path on this machine. */
  readonly programs: Readonly<Record<string, string>>;
  /** From a path in the image to the file's content. */
  readonly files?: Readonly<Record<string, string | Uint8Array>>;
  /** From a path in the image to the link's target. */
  readonly links?: Readonly<Record<string, string>>;
  readonly entrypoint?: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  /** Folders on this machine with libraries that are not installed. They may be joined by colons. */
  readonly libraryPath?: string | readonly string[] | undefined;
}

export const SEARCH_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
export const NON_ROOT = 65532;
const SYSTEM_LIBRARY = /^(\/usr)?\/lib(64)?\//;
const ACCOUNTS = [
  ["root", 0],
  ["nonroot", NON_ROOT],
  ["nobody", 65534],
] as const;

/** Writes an OCI archive that holds programs of this machine, and the libraries that they need. */
export async function writeProgramImage(archivePath: string, image: ProgramImage): Promise<void> {
  const name = parseReference(image.name);
  const tree = skeleton();
  const libraryPath = [image.libraryPath ?? []].flat();
  for (const [path, program] of Object.entries(image.programs)) addProgram(tree, path, program, libraryPath);
  for (const [path, content] of Object.entries(image.files ?? {})) tree.set(path, { content });
  for (const [path, link] of Object.entries(image.links ?? {})) tree.set(path, { link });
  const { manifest } = await assembleImage({
    platform: hostPlatform(),
    layers: [await makeLayer(tree)],
    settings: {
      Env: Object.entries({ PATH: SEARCH_PATH, ...image.env }).map((pair) => pair.join("=")),
      Entrypoint: image.entrypoint && [...image.entrypoint],
    },
  });
  await writeArchive(archivePath, manifest, { name });
}

/** What programs expect of any root file system. */
export function skeleton(): Tree {
  const users = ACCOUNTS.map(([name, id]) => `${name}:x:${id}:${id}:${name}:/tmp:/sbin/nologin\n`);
  return new Map([
    ["/tmp", { folder: 0o1777 }],
    ["/etc/passwd", { content: users.join("") }],
    ["/etc/group", { content: ACCOUNTS.map(([name, id]) => `${name}:x:${id}:\n`).join("") }],
    ["/etc/nsswitch.conf", { content: "passwd: files\ngroup: files\nhosts: files dns\n" }],
  ]);
}

/** Adds a program of this machine at `path`, with its loader and libraries. */
export function addProgram(tree: Tree, path: string, program: string, libraryPath?: readonly string[]): void {
  if (!statSync(program, { throwIfNoEntry: false })?.isFile()) {
    throw new SetpointError(`There is no program at ${program}: install it, or correct the path.`);
  }
  const file = realpathSync(program);
  tree.set(path, { file, executable: true });
  const loader = readElf(file)?.loader;
  if (loader === undefined) return;
  addLibraries(tree, { path, file }, librariesOf(file, loader, libraryPath));
  tree.set(loader, { file: realpathSync(loader), executable: true });
}

/** Puts each library where the loader will look for it, in an image that has no ld.so.cache. */
export function addLibraries(
  tree: Tree,
  user: { readonly path: string; readonly file: string },
  libraries: readonly string[],
): void {
  const origin = `${posix.dirname(user.file)}/`;
  const libc = libraries.find((library) => SYSTEM_LIBRARY.test(library) && library.endsWith("/libc.so.6"));
  const placeOf = (library: string): string => {
    // Found by a run path that starts with $ORIGIN, as conda's do.
    if (library.startsWith(origin)) return posix.join(posix.dirname(user.path), library.slice(origin.length));
    if (SYSTEM_LIBRARY.test(library)) return posix.normalize(library);
    return posix.join(libc ? posix.dirname(libc) : "/lib", posix.basename(library));
  };
  for (const library of libraries) {
    const place = placeOf(library);
    if (!tree.has(place)) tree.set(place, { file: realpathSync(library), executable: true });
  }
}
