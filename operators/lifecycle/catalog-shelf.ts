import type { ObjectOf } from "setpoint";
import type { LoadedCatalog } from "setpoint/lifecycle";
import type { Catalog } from "./catalog.ts";

type Listed = ObjectOf<typeof Catalog>;

/** The content of each Catalog, in memory. The Catalog controller fills it, and Installations read it. */
export class Shelf {
  readonly #arrivals = new EventTarget();
  readonly #held = new Map<string, { readonly origin: string; readonly content: LoadedCatalog }>();

  /** The last good content of these Catalogs, and the names of those that have none. */
  contents(listed: readonly Listed[]): { catalogs: LoadedCatalog[]; unavailable: string[] } {
    return {
      catalogs: listed.flatMap((catalog) => this.get(catalog) ?? []),
      unavailable: listed.filter((catalog) => !this.get(catalog)).map(({ metadata }) => metadata.name),
    };
  }

  /** Content from an earlier source does not count: the source may have been changed to get away from it. */
  get(catalog: Listed): LoadedCatalog | undefined {
    const held = this.#held.get(catalog.metadata.uid);
    return held?.origin === originOf(catalog)
      ? { ...held.content, priority: catalog.spec.priority }
      : undefined;
  }

  put(catalog: Listed, content: LoadedCatalog): void {
    const isNew = !this.get(catalog);
    this.#held.set(catalog.metadata.uid, { origin: originOf(catalog), content });
    if (isNew) this.#arrivals.dispatchEvent(new Event("arrival"));
  }

  /** Hears of each Catalog's first content. After a restart, no change to its status tells of that. */
  onArrival(listener: () => void, signal: AbortSignal): void {
    this.#arrivals.addEventListener("arrival", listener, { signal });
  }

  /** Frees the content of all Catalogs but those with these UIDs. */
  keepOnly(uids: readonly string[]): void {
    for (const uid of this.#held.keys()) if (!uids.includes(uid)) this.#held.delete(uid);
  }
}

function originOf({ spec: { source } }: Listed): string {
  return JSON.stringify([source.image, source.url, source.digest]);
}
