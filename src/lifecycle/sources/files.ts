import { createHash } from "node:crypto";
import { closeSync, openSync, readdirSync, readFileSync, readSync, realpathSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import ignore, { type Ignore } from "ignore";
import { measure } from "../../packaging/oci/content.ts";
import { SetpointError } from "../../wire/errors.ts";
import { decodeText, oneLine } from "../../wire/text.ts";
import { withinTime } from "./time-limit.ts";

const IGNORE = ".indexignore";
const MAX_IGNORE_BYTES = 16 * 1024;
const LISTING_MS = 15_000;
const CHUNK = 256 * 1024;
export const MAX_FILES = 100_000;

/** The files of a folder, by their paths from it, less hidden ones and what .indexignore files name. */
export function filesIn(folder: string, source: string): string[] {
  const root = realpathSync(folder);
  const files: string[] = [];
  const refuse = (path: string, problem: string): SetpointError =>
    new SetpointError(`${source}/${oneLine(path, 200)} ${problem}.`);
  const inside = (path: string): string => {
    const real = realpathSync(join(root, path));
    if (real.startsWith(join(root, sep))) return real;
    throw refuse(path, "is a link out of the folder: copy the file in");
  };
  const visit = (prefix: string, inherited: readonly Pattern[]): void => {
    const entries = readdirSync(join(root, prefix), { withFileTypes: true }).sort((a, b) =>
      a.name < b.name ? -1 : 1,
    );
    const rules = [...inherited];
    if (entries.some(({ name }) => name === IGNORE)) {
      const file = inside(prefix + IGNORE);
      if (statSync(file).size > MAX_IGNORE_BYTES)
        throw refuse(prefix + IGNORE, "is larger than 16 KiB: shorten it");
      const text = decodeText(readFileSync(file), `${source}/${oneLine(prefix)}${IGNORE}`);
      rules.push(...patternsOf(text, prefix));
    }
    for (const entry of entries.filter(({ name }) => !name.startsWith("."))) {
      const path = prefix + entry.name;
      if (entry.isDirectory()) visit(`${path}/`, rules);
      else if (isIgnored(path, rules)) continue;
      else if (entry.isFile() || (entry.isSymbolicLink() && statSync(inside(path)).isFile()))
        files.push(path);
      if (files.length > MAX_FILES)
        throw new SetpointError(`${source} has more than ${MAX_FILES} files: split it.`);
    }
  };
  if (withinTime(LISTING_MS, () => visit("", []))) return files;
  throw new SetpointError(`Listing the files of ${source} takes too long: simplify its ${IGNORE} files.`);
}

interface Pattern {
  /** The folder of its file. */
  readonly prefix: string;
  readonly negated: boolean;
  readonly matcher: Ignore;
}

function patternsOf(text: string, prefix: string): Pattern[] {
  const lines = text.split(/[\r\n]/).map((line) => line.trimEnd());
  return lines
    .filter((line) => line && !line.startsWith("#"))
    .map((line) => ({
      prefix,
      negated: line.startsWith("!"),
      matcher: ignore({ ignorecase: false }).add(line.replace(/^!/, "")),
    }));
}

/** The last pattern that matches decides. Unlike in Git, it may bring back a file from an ignored folder. */
function isIgnored(path: string, patterns: readonly Pattern[]): boolean {
  return (
    patterns.findLast(({ prefix, matcher }) => matcher.ignores(path.slice(prefix.length)))?.negated === false
  );
}

/** A file's bytes. Each piece is overwritten by the next, so reading makes no garbage. */
export async function* piecesOf(file: string): AsyncGenerator<Buffer> {
  const descriptor = openSync(file, "r");
  try {
    const buffer = Buffer.allocUnsafe(Math.min(CHUNK, statSync(file).size + 1));
    for (let size = readSync(descriptor, buffer); size > 0; size = readSync(descriptor, buffer)) {
      yield buffer.subarray(0, size);
      await breathe();
    }
  } finally {
    closeSync(descriptor);
  }
}

/** Of a file, its SHA-256. Of a folder, that of what `sha256sum` prints for its files. */
export async function digestOfPath(
  path: string,
  list: (folder: string) => readonly string[],
): Promise<string> {
  if (!statSync(path).isDirectory()) return (await measure(piecesOf(path))).digest;
  const hash = createHash("sha256");
  for (const file of list(path))
    hash.update(`${(await measure(piecesOf(join(path, file)))).digest.slice("sha256:".length)}  ${file}\n`);
  return `sha256:${hash.digest("hex")}`;
}
