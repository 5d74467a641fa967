// The files whose change reloads an engine's operator. No compiler lists them.
import { type Dirent, readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { BESIDE } from "../../engines/files/locate.ts";
import { Snapshot } from "./watch.ts";

/** Each is polled. */
const MOST_FILES = 5000;

function entriesOf(folder: string): Dirent[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true });
    return entries.filter(({ name }) => !/^\.|^(node_modules|__pycache__)$/.test(name));
  } catch {
    return [];
  }
}

/** The paths and all below them, nearest first. */
function snapshotOf(paths: readonly string[]): Snapshot {
  const all = new Set(paths);
  const snapshot = new Snapshot();
  for (const path of all) {
    snapshot.note(path);
    if (all.size < MOST_FILES) for (const { name } of entriesOf(path)) all.add(join(path, name));
  }
  return snapshot;
}

/** What a version that loaded has declared, and what it would have read if it were there. */
export function engineSources(entry: string, files: readonly string[]): Snapshot {
  return snapshotOf([entry, ...BESIDE, ...files].map((path) => resolve(dirname(entry), path)));
}

/** Before it has loaded, that may be any folder or YAML file of the project. Its log may be there too, and is not. */
export function possibleEngineSources(entry: string, last: Snapshot): Snapshot {
  const names = entriesOf(dirname(entry))
    .filter((each) => (each.isFile() ? /\.ya?ml$/.test(each.name) : each.name !== "samples"))
    .map(({ name }) => name);
  const snapshot = engineSources(entry, names);
  // Making a folder that was missing changes this one.
  for (const path of [dirname(entry), ...last.paths()]) snapshot.note(path);
  return snapshot;
}
