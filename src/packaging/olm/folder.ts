import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { oneLine } from "../../wire/text.ts";
import { type Bundle, type BundleFiles, readBundle, requireWithinLimits } from "./bundle.ts";

const FOLDERS = ["manifests", "metadata"];

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** Whether the path is laid out as a bundle. It may still be a broken one. */
export function isBundleFolder(path: string): boolean {
  return FOLDERS.every((folder) => isFolder(join(path, folder)));
}

/** Reads the bundle in a folder. `source` names it in errors, and is the folder by default. */
export function readBundleFolder(folder: string, source: string = folder.replace(/(?<=.)\/+$/, "")): Bundle {
  return readBundle(bundleFolderFiles(folder, source), source);
}

/** The files that make the bundle. Whatever pins, ships or audits it must take these, and no fewer. */
export function bundleFolderFiles(folder: string, source: string): BundleFiles {
  if (!isBundleFolder(folder))
    throw new SetpointError(`${source} is not a bundle: give a folder that holds manifests/ and metadata/.`);
  try {
    const root = realpathSync(folder);
    const files = FOLDERS.flatMap((inner) => readdirSync(join(root, inner)).map((name) => `${inner}/${name}`))
      .filter((file) => !file.includes("/."))
      .map((file) => ({ file, path: realpathSync(join(root, file)), stat: statSync(join(root, file)) }))
      .filter(({ stat }) => stat.isFile());
    const outside = files.find(({ path }) => !path.startsWith(join(root, sep)));
    if (outside)
      throw new SetpointError(
        `${source}/${oneLine(outside.file)} is a link out of the bundle: copy the file in.`,
      );
    requireWithinLimits(
      source,
      files.map(({ stat }) => stat.size),
    );
    return Object.fromEntries(files.map(({ file, path }) => [file, readFileSync(path)]));
  } catch (error) {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    throw new SetpointError(
      `Cannot read the bundle ${source} (${oneLine(messageOf(error))}): check its files.`,
    );
  }
}
