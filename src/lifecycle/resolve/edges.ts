import type { CatalogIndex, Channel, ChannelEntry, Release } from "../catalog/model.ts";
import type { Choice } from "./request.ts";
import type { Universe } from "./universe.ts";

/** The upgrades that some channels allow. */
export class Edges<C extends CatalogIndex> {
  readonly #universe: Universe<C>;
  readonly #entries: readonly { entry: ChannelEntry; choice: Choice<C> }[];

  constructor(channels: ReadonlyMap<C, readonly Channel[]>, universe: Universe<C>) {
    this.#universe = universe;
    this.#entries = [...channels].flatMap(([catalog, each]) =>
      each.flatMap(({ name, entries }) =>
        entries.map((entry) => ({ entry, choice: { entry: entry.bundle, catalog, channel: name } })),
      ),
    );
  }

  /** The bundles that may directly follow the release, the nearest to a head first. */
  successors(release: Release): Choice<C>[] {
    return this.#entries.filter(({ entry }) => this.#follows(entry, release)).map(({ choice }) => choice);
  }

  #follows({ bundle, replaces, skips, skipRange }: ChannelEntry, release: Release): boolean {
    if (bundle.name === release.name) return false;
    if (replaces === release.name || skips?.includes(release.name)) return true;
    if (!skipRange || !this.#universe.inRange(release, this.#universe.range(skipRange))) return false;
    // Published ranges such as ">=1.0.0" also cover newer versions, which must not go back.
    const from = this.#universe.version(release);
    return this.#universe.inRange(
      bundle,
      (to) => from !== undefined && (to.compare(from) || to.compareBuild(from)) > 0,
    );
  }
}
