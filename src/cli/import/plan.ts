import { SetpointError } from "../../wire/errors.ts";
import { type Found, type Identity, servedVersions } from "./crd.ts";
import { type Entry, INDEX, indexEntries, indexFile } from "./index-file.ts";
import { fileNameOf, identityIn, kindFile } from "./kind-file.ts";

/** Files' contents, by name. */
export type Files = ReadonlyMap<string, string>;

/** What an import does to a folder. */
export interface Plan {
  /** The index comes last. */
  readonly write: Files;
  /** Files of versions that an imported CRD no longer serves. */
  readonly remove: readonly string[];
  readonly entries: readonly Entry[];
  readonly notes: readonly string[];
}

function crdName({ plural, group }: Identity): string {
  return `${plural}.${group}`;
}

/** `earlier` is what imports have already put in the folder. Its other kinds stay, and stay in the index. */
export function planImport(found: readonly Found[], earlier: Files = new Map()): Plan {
  const notes: string[] = [];
  const kinds: Identity[] = [];
  const write = new Map<string, string>();
  const imported = new Map<string, { readonly source: string; readonly text: string }>();
  for (const { crd, source } of found) {
    const versions = servedVersions({ crd, source });
    if (!versions[0]) {
      notes.push(`Skipped ${crd.metadata?.name} in ${source}: it serves no version.`);
      continue;
    }
    const name = crdName(versions[0]);
    const files = versions.map((each) => [fileNameOf(each), kindFile(each)] as const);
    const text = files
      .map(([, content]) => content)
      .sort()
      .join("");
    const twin = imported.get(name);
    if (twin?.text === text) continue;
    if (twin) {
      const where = twin.source === source ? `${source} holds two` : `${twin.source} and ${source} hold`;
      throw new SetpointError(`${where} different CRDs named ${name}: import only one of them.`);
    }
    imported.set(name, { source, text });
    kinds.push(...versions);
    for (const [file, content] of files) write.set(file, content);
  }
  if (kinds.length === 0)
    throw new SetpointError('None of the CRDs serves a version: set "served: true" on one.');

  const before = [...earlier].flatMap(([file, text]) => identityIn(file, text) ?? []);
  const entries = indexEntries([...kinds, ...before.filter((each) => !imported.has(crdName(each)))]);
  const remove = before
    .filter((each) => imported.has(crdName(each)))
    .map(fileNameOf)
    .filter((file) => !write.has(file));
  notes.push(...renamings(indexEntries(before), entries));
  return { write: write.set(INDEX, indexFile(entries)), remove, entries, notes };
}

/** Tells of each short name that no longer means what it did. */
function renamings(before: readonly Entry[], after: readonly Entry[]): string[] {
  const preferred = (entries: readonly Entry[]): Map<string, Entry> =>
    new Map(entries.filter(({ names }) => names.length > 1).map((entry) => [crdName(entry), entry]));
  const now = preferred(after);
  return [...preferred(before)].flatMap(([crd, { names, version }]) => {
    const next = now.get(crd);
    if (next && next.names[0] !== names[0]) return `${names[0]} (${crd}) is now called ${next.names[0]}.`;
    return next && next.version !== version ? `${names[0]} now means ${next.version}, not ${version}.` : [];
  });
}
