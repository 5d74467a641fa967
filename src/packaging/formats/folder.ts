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
import { digest } from "../../wire/names.ts";
import { decodeText, oneLine } from "../../wire/text.ts";
import type { Files } from "./files.ts";

/** Lists the files that we wrote, with their digests. They are the only ones that we replace or remove. */
export const INVENTORY = ".setpoint-files";
const HEADING = "# Setpoint replaces or removes these files, unless they were edited.";
const ENTRY = /^[0-9a-f]{16} (\.?\w[\w.-]*\/)*\.?\w[\w.-]*$/;

export interface FolderChange {
  readonly written: readonly string[];
  readonly removed: readonly string[];
}

/** Makes the folder hold these files, and none that an earlier call wrote. A failure leaves it as it was. */
export function writeFolder(
  folder: string,
  files: Files,
  command: string = "setpoint manifests",
): FolderChange {
  try {
    const paths = Object.keys(files).sort();
    const wanted = paths.map((path) => entryOf(path, files[path] ?? ""));
    const earlier = inventoryOf(folder);
    const present = [...new Set([...paths, ...earlier.map(pathIn)])]
      .filter((path) => holdsFile(folder, path))
      .map((path) => entryOf(path, readFileSync(join(folder, path), "utf8")));
    const foreign = present.find((entry) => !earlier.includes(entry) && !wanted.includes(entry));
    if (foreign) throw refusal(folder, pathIn(foreign), earlier, command);
    const written = wanted.filter((entry) => !present.includes(entry)).map(pathIn);
    const removed = present.map(pathIn).filter((path) => !paths.includes(path));
    if (written.length === 0 && earlier.join() === wanted.join()) return { written, removed };
    // Each file is listed for as long as it may exist, so the next run can finish one that was killed.
    commit(folder, [
      [INVENTORY, listing([...earlier, ...wanted])],
      ...written.map((path): Step => [path, files[path]]),
      ...removed.map((path): Step => [path, undefined]),
      [INVENTORY, listing(wanted)],
    ]);
    for (const path of removed) removeEmptyParents(folder, path);
    return { written, removed };
  } catch (error) {
    if (error instanceof SetpointError) throw error;
    throw new SetpointError(`Cannot write to ${folder} (${messageOf(error)}): choose another --out.`);
  }
}

/** A line of the inventory. Git and editors change line ends and add a BOM, which is no edit. */
function entryOf(path: string, text: string): string {
  return `${digest(text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n"), 16)} ${path}`;
}

function pathIn(entry: string): string {
  return entry.slice(entry.indexOf(" ") + 1);
}

function refusal(folder: string, path: string, earlier: readonly string[], command: string): SetpointError {
  const cause = earlier.map(pathIn).includes(path) ? "was edited since it was written by" : "is not from";
  return new SetpointError(
    `${join(folder, path)} ${cause} "${command}": move it away, or choose another --out.`,
  );
}

function listing(entries: readonly string[]): string {
  return `${[HEADING, ...new Set(entries)].join("\n")}\n`;
}

function inventoryOf(folder: string): string[] {
  if (!holdsFile(folder, INVENTORY)) return [];
  const file = join(folder, INVENTORY);
  const lines = decodeText(readFileSync(file), file).split(/\r\n?|\n/);
  const entries = lines.map((line) => line.trim()).filter((line) => line && !line.startsWith("#"));
  const wrong = entries.find((entry) => !ENTRY.test(entry) || pathIn(entry) === INVENTORY);
  if (wrong === undefined) return entries;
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
export type Step = readonly [path: string, text: string | undefined];

/** Writes everything aside first, so that only renames are left, and undoes those if one fails. */
export function commit(folder: string, steps: readonly Step[]): void {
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
