import type { Identity } from "./crd.ts";
import { fileNameOf, MARK } from "./kind-file.ts";
import { byText, literal, pascalCase } from "./syntax.ts";

export const INDEX = "index.ts";

/** One version of a kind, and what the index calls it. */
export interface Entry extends Identity {
  readonly names: readonly string[];
}

/** Kubernetes' order of preference: v2, v1, v1beta2, v1beta1, v1alpha1, then the rest by name. */
function byPreference(a: Identity, b: Identity): number {
  const rank = ({ version }: Identity): number[] => {
    const [, major, stage, minor = 0] = /^v(\d+)(?:(alpha|beta)(\d+))?$/.exec(version) ?? [];
    return major ? [stage ? Number(stage === "beta") : 2, Number(major), Number(minor)] : [-1, 0, 0];
  };
  const [ours, theirs] = [rank(a), rank(b)];
  return theirs.map((part, at) => part - (ours[at] ?? 0)).find(Boolean) ?? byText(a.version, b.version);
}

interface Claim {
  /** Best first. */
  readonly versions: readonly Identity[];
  /** Ever longer names for the kind, the one now claimed first. */
  readonly stems: string[];
}

function claimOf(versions: readonly Identity[], { group, kind, plural }: Identity): Claim {
  const labels = group.split(".");
  const prefixes = [
    ...labels.map((_, count) => labels.slice(0, count).join(".")),
    group,
    `${group}.${plural}`,
  ];
  const stems = prefixes.map((prefix) => pascalCase(`${prefix}.${kind}`).replace(/^\d/, "_$&"));
  return { versions, stems };
}

function entriesOf({ versions, stems: [stem = ""] }: Claim): Entry[] {
  return versions.map((each, at) => ({
    ...each,
    names: [...(at === 0 ? [stem] : []), stem + pascalCase(each.version)],
  }));
}

/**
 * Names every version. Kinds that want one name all give it up for their group's, so a later import can
 * break a use of the name but never quietly point it at another kind.
 */
export function indexEntries(kinds: readonly Identity[]): Entry[] {
  const crds = new Map<string, Identity[]>();
  for (const each of [...kinds].sort(byPreference)) {
    const key = `${each.group} ${each.plural}`;
    crds.set(key, [...(crds.get(key) ?? []), each]);
  }
  const claims = [...crds]
    .sort(([a], [b]) => byText(a, b))
    .map(([, versions]) => claimOf(versions, versions[0] as Identity));
  for (;;) {
    const holders = new Map<string, Set<Claim>>();
    for (const claim of claims) {
      for (const name of entriesOf(claim).flatMap((entry) => entry.names))
        holders.set(name, (holders.get(name) ?? new Set<Claim>()).add(claim));
    }
    const rivals = new Set([...holders.values()].flatMap((each) => (each.size > 1 ? [...each] : [])));
    const yielding = [...rivals].filter(({ stems }) => stems.length > 1);
    if (yielding.length === 0) return numbered(claims.flatMap(entriesOf));
    for (const { stems } of yielding) stems.shift();
  }
}

/** For names that differ only in their punctuation, such as the versions "v1-a" and "v1--a". */
function numbered(entries: readonly Entry[]): Entry[] {
  const uses = new Map<string, number>();
  const unique = (name: string): string => {
    const count = (uses.get(name) ?? 0) + 1;
    uses.set(name, count);
    return count === 1 ? name : `${name}_${count}`;
  };
  return entries.map((entry) => ({ ...entry, names: entry.names.map(unique) }));
}

/** Paths end in ".js", which every setting of the compiler reads as the ".ts" file. */
export function indexFile(entries: readonly Entry[]): string {
  const lines = entries.map((entry) => {
    const own = pascalCase(entry.kind);
    const list = entry.names.map((name) => (name === own ? name : `${own} as ${name}`)).join(", ");
    return `export { ${list} } from ${literal(`./${fileNameOf(entry).replace(/ts$/, "js")}`)};`;
  });
  return `${[MARK, ...lines].join("\n")}\n`;
}
