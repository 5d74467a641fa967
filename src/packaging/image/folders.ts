import { existsSync, lstatSync, readdirSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, posix, relative, resolve, sep } from "node:path";
import { IN_IMAGE } from "../../runtime/image.ts";
import { SetpointError } from "../../wire/errors.ts";
import type { Tree } from "../oci/layer.ts";

const LEFT_OUT = [".git", ".DS_Store", "node_modules"];

/** The way from a folder to a path, as an image spells it. */
export function wayTo(from: string, to: string): string {
  return relative(from, to).replaceAll(sep, "/");
}

export function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

/** The folder that becomes /app: the lowest one that holds the operator's file and the declared files. */
export function projectRoot(entry: string, files: readonly string[]): string {
  let root = dirname(entry);
  for (const file of files) while (!isWithin(root, resolve(dirname(entry), file))) root = dirname(root);
  return root;
}

export function placeInImage(root: string, path: string): string {
  return posix.join(IN_IMAGE.files, wayTo(root, path));
}

export function declaredFiles(entry: string, files: readonly string[]): Tree {
  const tree: Tree = new Map([[IN_IMAGE.files, { folder: 0o755 }]]);
  const root = projectRoot(entry, files);
  for (const file of files) {
    const path = resolve(dirname(entry), file);
    if (!existsSync(path)) {
      throw new SetpointError(
        `"${file}" of image.files is not at ${path}: give a path from the operator's file.`,
      );
    }
    if (isWithin(path, entry) && path !== entry) {
      throw new SetpointError(
        `"${file}" of image.files would publish the whole project, secrets and all: list what the operator reads.`,
      );
    }
    addPath(tree, placeInImage(root, path), path);
  }
  return tree;
}

/** Adds a file, or a folder and what it holds. A link in it may not lead out of it. */
export function addPath(tree: Tree, place: string, path: string): void {
  const top = realpathSync(path);
  const add = (each: string): void => {
    const at = posix.join(place, wayTo(top, each));
    const found = lstatSync(each);
    if (found.isDirectory()) {
      tree.set(at, { folder: 0o755 });
      for (const name of readdirSync(each)) if (!LEFT_OUT.includes(name)) add(join(each, name));
    } else if (found.isFile()) {
      tree.set(at, { file: each });
    } else if (!found.isSymbolicLink()) {
      throw new SetpointError(`${each} is not a file or a folder, so no image can hold it: move it away.`);
    } else if (existsSync(each) && isWithin(top, realpathSync(each))) {
      tree.set(at, { link: wayTo(dirname(each), realpathSync(each)) || "." });
    } else {
      throw new SetpointError(
        `${each} is a link to nothing inside ${top}: replace it with a copy, or remove it.`,
      );
    }
  };
  add(top);
}

export function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}
