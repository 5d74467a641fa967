import type { Bundle } from "../../packaging/olm/bundle.ts";
import { SetpointError } from "../../wire/errors.ts";
import { isRecord } from "../../wire/object.ts";
import { Indexer } from "./indexer.ts";
import type { CatalogIndex } from "./model.ts";
import { bundleDocument } from "./render.ts";
import { versionOf } from "./versions.ts";

/** A bundle for a catalog. Without an image, its objects are embedded. */
export interface Listing {
  readonly bundle: Bundle;
  readonly image?: string | undefined;
}

export interface Composed extends Pick<CatalogIndex, "packages" | "problems"> {
  /** Each package's documents. */
  readonly documents: ReadonlyMap<string, readonly object[]>;
  /** The edges that no bundle declares, and that were added. */
  readonly notes: readonly string[];
}

const USUAL_CHANNEL = "stable";

/** The file-based catalog of these bundles, whatever their order. Channels and edges are the bundles' own. */
export function composeCatalog(listings: readonly Listing[]): Composed {
  const byPackage = new Map<string, Listing[]>();
  for (const listing of listings.toSorted(olderFirst)) {
    const siblings = byPackage.get(listing.bundle.package) ?? [];
    const twin = siblings.find(({ bundle }) => bundle.name === listing.bundle.name);
    if (twin)
      throw new SetpointError(
        `Both ${twin.bundle.source} and ${listing.bundle.source} hold ${twin.bundle.name}: leave one out.`,
      );
    byPackage.set(listing.bundle.package, [...siblings, listing]);
  }
  const notes: string[] = [];
  const documents = new Map([...byPackage].map(([name, each]) => [name, documentsOf(name, each, notes)]));
  const indexer = new Indexer();
  for (const [name, each] of documents) for (const document of each) indexer.add(document, name);
  return { documents, notes: [...new Set(notes)], ...indexer.finish() };
}

function olderFirst({ bundle: a }: Listing, { bundle: b }: Listing): number {
  return versionOf(a.version).compare(b.version) || (a.name < b.name ? -1 : 1);
}

function channelsOf(bundle: Bundle): readonly string[] {
  return bundle.channels.length > 0 ? bundle.channels : [bundle.defaultChannel ?? USUAL_CHANNEL];
}

function documentsOf(name: string, listings: readonly Listing[], notes: string[]): object[] {
  const bundles = listings.map(({ bundle }) => bundle);
  const newest = bundles.at(-1) as Bundle;
  const channels = [...new Set(bundles.flatMap(channelsOf))].sort();
  // A bundle may name a default channel that only bundles which were left out are in.
  const declared = bundles.findLast(({ defaultChannel = "" }) => channels.includes(defaultChannel));
  const icons: unknown = newest.csv.spec.icon;
  const icon: unknown = Array.isArray(icons) ? icons[0] : undefined;
  return [
    {
      schema: "olm.package",
      name,
      defaultChannel: declared?.defaultChannel ?? channelsOf(newest)[0],
      icon: isRecord(icon) && icon.base64data ? icon : undefined,
    },
    ...channels.map((channel) => ({
      schema: "olm.channel",
      package: name,
      name: channel,
      entries: entriesOf(channel, bundles, notes),
    })),
    ...listings.map(({ bundle, image }) => bundleDocument(bundle, image)),
  ];
}

function entriesOf(channel: string, bundles: readonly Bundle[], notes: string[]): object[] {
  const members = new Set(bundles.filter((bundle) => channelsOf(bundle).includes(channel)));
  // As in opm, what a member replaces is in the channel too.
  for (const { replaces } of members) {
    const replaced = bundles.find(({ name }) => name === replaces);
    if (replaced) members.add(replaced);
  }
  const ordered = bundles.filter((bundle) => members.has(bundle));
  const followed = new Set(ordered.flatMap(({ replaces, skips }) => [replaces, ...skips]));
  return ordered.map(({ name, replaces, skips, skipRange }, at) => {
    const before = ordered[at - 1]?.name;
    const implied = !replaces && before && !followed.has(before) ? before : undefined;
    if (implied) notes.push(`${name} names no bundle that it replaces, so it follows ${implied}.`);
    return { name, replaces: replaces ?? implied, skips: skips.length > 0 ? skips : undefined, skipRange };
  });
}
