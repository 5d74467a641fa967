import {
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { decodeText, oneLine } from "../../wire/text.ts";
import type { Files } from "./files.ts";

/** Lists the files that we wrote, which are the only ones that we replace or remove. */
export const INVENTORY = ".setpoint-files";
const HEADING = '# "setpoint manifests" replaces or removes these files, and no others.';
const PATH = /^(\.?\w[\w.-]*\/)*\.?\w[\w.-]*$/;

export interface FolderChange {
  readonly written: readonly string[];
  readonly removed: readonly string[];
}

/** Makes the folder hold these files, and none that an earlier call wrote. A failure leaves it as it was. */
export function writeFolder(folder: string, files: Files): FolderChange {
  try {
    const paths = Object.keys(files).sort();
    const earlier = inventoryOf(folder);
    const present = new Set([...paths, ...earlier].filter((path) => holdsFile(folder, path)));
    const foreign = paths.find((path) => present.has(path) && !earlier.includes(path));
    if (foreign) {
      throw new SetpointError(
        `${join(folder, foreign)} is not from "setpoint manifests": move it away, or choose another --out.`,
      );
    }
    const isSame = (path: string): boolean =>
      present.has(path) && readFileSync(join(folder, path), "utf8") === files[path];
    const written = paths.filter((path) => !isSame(path));
    const removed = earlier.filter((path) => present.has(path) && !paths.includes(path));
    if (written.length === 0 && earlier.join() === paths.join()) return { written, removed };
    // Each file is listed for as long as it may exist, so the next run can finish one that was killed.
    commit(folder, [
      [INVENTORY, listing([...earlier, ...paths])],
      ...written.map((path): Step => [path, files[path]]),
      ...removed.map((path): Step => [path, undefined]),
      [INVENTORY, listing(paths)],
    ]);
    for (const path of removed) removeEmptyParents(folder, path);
    return { written, removed };
  } catch (error) {
    if (error instanceof SetpointError) throw error;
    throw new SetpointError(`Cannot write to ${folder} (${messageOf(error)}): choose another --out.`);
  }
}

function listing(paths: readonly string[]): string {
  return `${[HEADING, ...[...new Set(paths)].sort()].join("\n")}\n`;
}

function inventoryOf(folder: string): string[] {
  if (!holdsFile(folder, INVENTORY)) return [];
  const file = join(folder, INVENTORY);
  const lines = decodeText(readFileSync(file), file).split(/\r\n?|\n/);
  const paths = lines.map((line) => line.trim()).filter((line) => line && !line.startsWith("#"));
  const wrong = paths.find((path) => !PATH.test(path) || path === INVENTORY);
  if (wrong === undefined) return [...new Set(paths)];
  throw new SetpointError(`${file} lists "${oneLine(wrong, 100)}", which cannot be ours: remove that line.`);
}

/** Whether the file exists. Throws if anything else is in its way, such as a link that may lead elsewhere. */
function holdsFile(folder: string, path: string): boolean {
  const parts = path.split("/");
  return parts.every((_, at) => {
    const place = join(folder, ...parts.slice(0, at + 1));
    const found = lstatSync(place, { throwIfNoEntry: false });
    const isLast = at === parts.length - 1;
    if (!found || (isLast ? found.isFile() : found.isDirectory())) return found !== undefined;
    throw new SetpointError(
      `${place} is not a plain ${isLast ? "file" : "folder"}: move it away, or choose another --out.`,
    );
  });
}

/** A file's new text, or none to remove it. */
type Step = readonly [path: string, text: string | undefined];

/** Writes everything aside first, so that only renames are left, and undoes those if one fails. */
function commit(folder: string, steps: readonly Step[]): void {
  const undo: (() => void)[] = [];
  const makeFolder = (path: string): void => {
    if (existsSync(path)) return;
    makeFolder(dirname(path));
    mkdirSync(path);
    undo.push(() => rmdirSync(path));
  };
  try {
    makeFolder(folder);
    const staging = mkdtempSync(join(folder, `${INVENTORY}-`));
    const discard = (): void => rmSync(staging, { recursive: true, force: true });
    undo.push(discard);
    for (const [at, [, text]] of steps.entries()) {
      if (text !== undefined) writeFileSync(join(staging, `new-${at}`), text);
    }
    for (const [at, [path, text]] of steps.entries()) {
      const [target, old] = [join(folder, path), join(staging, `old-${at}`)];
      const existed = existsSync(target);
      if (existed) writeFileSync(old, readFileSync(target));
      makeFolder(dirname(target));
      if (text === undefined) rmSync(target);
      else renameSync(join(staging, `new-${at}`), target);
      undo.push(() => (existed ? renameSync(old, target) : rmSync(target)));
    }
    discard();
  } catch (error) {
    for (const step of undo.reverse()) step();
    throw error;
  }
}

function removeEmptyParents(folder: string, path: string): void {
  for (let parent = dirname(path); parent !== "."; parent = dirname(parent)) {
    const place = join(folder, parent);
    if (existsSync(place) && readdirSync(place).length === 0) rmdirSync(place);
  }
}
