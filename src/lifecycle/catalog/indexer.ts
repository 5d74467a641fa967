import { SetpointError } from "../../wire/errors.ts";
import { isRecord } from "../../wire/object.ts";
import { oneLine } from "../../wire/text.ts";
import { orderChannel } from "./channel.ts";
import { type Blurb, detached, lineOf, readEntry } from "./entry.ts";
import type { CatalogEntry, CatalogIndex, CatalogPackage, Channel, ChannelEntry, Problem } from "./model.ts";
import { listIn, nameIn, optionalTextIn } from "./properties.ts";
import { bundleRange } from "./versions.ts";

type Edges = Omit<ChannelEntry, "bundle"> & { readonly name: string };

/** A package's documents, which may come in any order. */
interface Draft {
  declared?: { readonly defaultChannel: string; readonly description: string | undefined };
  readonly channels: Map<string, readonly Edges[]>;
  readonly bundles: Map<string, { entry: CatalogEntry; blurb: Blurb }>;
  /** By the schema and the name of what is deprecated. */
  readonly deprecations: Map<string, string>;
  problem?: string;
}

const SCHEMAS = ["olm.package", "olm.channel", "olm.bundle", "olm.deprecations"];
const MAX_KEPT_MIB = 32;
/** What a document costs to keep, beyond its text. */
const OVERHEAD = 200;

/** The catalog as a whole is refused, and not just one package of it. */
export class CatalogTooLarge extends SetpointError {}

/** Takes the documents of a file-based catalog one by one, and keeps what resolving and searching need. */
export class Indexer {
  readonly #drafts = new Map<string, Draft>();
  readonly #problems: Problem[] = [];
  /** A package's versions mostly provide, require and say the same, which is then kept once. */
  readonly #shared = new Map<string, unknown>();
  #kept = 0;

  /** How many documents could not be read, or belong to no package. */
  get strays(): number {
    return this.#problems.length;
  }

  add(document: unknown, place: string): void {
    let draft: Draft | undefined;
    try {
      const schema = nameIn(document, "schema", "a document");
      if (!isRecord(document) || !SCHEMAS.includes(schema)) return;
      draft = this.#draft(nameIn(document, schema === "olm.package" ? "name" : "package", `an ${schema}`));
      if (schema === "olm.bundle") this.#addBundle(draft, document);
      else if (schema === "olm.channel") this.#addChannel(draft, document);
      else if (schema === "olm.package") this.#addPackage(draft, document);
      else this.#addDeprecations(draft, document);
    } catch (error) {
      if (!(error instanceof SetpointError) || error instanceof CatalogTooLarge) throw error;
      const message = `${place}: ${error.message}`;
      if (draft) draft.problem ??= this.#keep(message);
      else this.report(message);
    }
  }

  /** Notes a fault that belongs to no known package. */
  report(message: string): void {
    this.#problems.push({ message: this.#keep(oneLine(message, 600)) });
  }

  finish(): Pick<CatalogIndex, "packages" | "problems"> {
    const packages = new Map<string, CatalogPackage>();
    const problems = [...this.#problems];
    for (const [name, draft] of [...this.#drafts].sort(([a], [b]) => (a < b ? -1 : 1))) {
      try {
        if (draft.problem) throw new SetpointError(draft.problem);
        packages.set(name, packageOf(name, draft));
      } catch (error) {
        if (!(error instanceof SetpointError)) throw error;
        problems.push({ package: name, message: oneLine(error.message, 600) });
      }
    }
    return { packages, problems };
  }

  #draft(name: string): Draft {
    const known = this.#drafts.get(name);
    if (known) return known;
    const draft: Draft = { channels: new Map(), bundles: new Map(), deprecations: new Map() };
    this.#drafts.set(this.#keep(name), draft);
    return draft;
  }

  #addPackage(draft: Draft, document: Record<string, unknown>): void {
    if (draft.declared) throw twice("The package");
    draft.declared = this.#keep({
      defaultChannel: nameIn(document, "defaultChannel", "the package"),
      description: lineOf(document.description),
    });
  }

  #addBundle(draft: Draft, document: Record<string, unknown>): void {
    const { entry, blurb } = readEntry(document);
    if (draft.bundles.has(entry.name)) throw twice(`The bundle ${entry.name}`);
    const { provides, requires, installModes, ...own } = entry;
    const kept = Object.assign(this.#keep(own), {
      provides: this.#share(provides),
      requires: this.#share(requires),
      installModes: installModes && this.#share(installModes),
    });
    draft.bundles.set(kept.name, { entry: kept, blurb: this.#share(blurb) });
  }

  #addChannel(draft: Draft, document: Record<string, unknown>): void {
    const name = this.#keep(nameIn(document, "name", "an olm.channel"));
    if (draft.channels.has(name)) throw twice(`The channel ${name}`);
    const what = `an entry of the channel ${name}`;
    const entries = listIn(document, "entries", `the channel ${name}`).map((entry): Edges => {
      const skipRange = optionalTextIn(entry, "skipRange", what);
      if (skipRange) bundleRange(skipRange);
      const skips = listIn(entry, "skips", what).map((skip) => nameIn({ skip }, "skip", what));
      return {
        name: nameIn(entry, "name", what),
        replaces: optionalTextIn(entry, "replaces", what),
        skips: skips.length > 0 ? skips : undefined,
        skipRange,
      };
    });
    draft.channels.set(name, this.#keep(entries));
  }

  #addDeprecations(draft: Draft, document: Record<string, unknown>): void {
    for (const entry of listIn(document, "entries", "olm.deprecations")) {
      const { reference, message } = isRecord(entry) ? entry : ({} as Record<string, unknown>);
      const what = "the reference of a deprecation";
      const schema = nameIn(reference, "schema", what);
      const key = schema === "olm.package" ? schema : `${schema} ${nameIn(reference, "name", what)}`;
      draft.deprecations.set(this.#keep(key), this.#share(lineOf(message, 400) ?? "No reason is given."));
    }
  }

  #share<T>(value: T): T {
    const key = JSON.stringify(value);
    if (!this.#shared.has(key)) this.#shared.set(key, this.#keep(value));
    return this.#shared.get(key) as T;
  }

  #keep<T>(value: T): T {
    const copy = detached(value);
    this.#kept += JSON.stringify(copy).length + OVERHEAD;
    if (this.#kept <= MAX_KEPT_MIB * 2 ** 20) return copy;
    throw new CatalogTooLarge(
      `The catalog's names, edges and properties take more than ${MAX_KEPT_MIB} MiB: split it into several.`,
    );
  }
}

function twice(what: string): SetpointError {
  return new SetpointError(`${what} is defined twice: remove one.`);
}

function packageOf(name: string, { declared, channels, bundles, deprecations }: Draft): CatalogPackage {
  if (!declared) throw new SetpointError("It has no olm.package document: add one, with a defaultChannel.");
  for (const key of deprecations.keys()) {
    const [, schema, target = ""] = /^olm\.(bundle|channel) (.*)/.exec(key) ?? [];
    if (key === "olm.package" || (schema === "bundle" ? bundles : channels).has(target)) continue;
    throw new SetpointError(`It deprecates ${key}, which it does not have: correct the reference.`);
  }
  for (const bundle of bundles.values()) {
    const deprecated = deprecations.get(`olm.bundle ${bundle.entry.name}`);
    if (deprecated) bundle.entry = { ...bundle.entry, deprecated };
  }
  const unlisted = new Set(bundles.keys());
  const all = [...channels].map(([channel, edges]): Channel => {
    const entries = edges.map(({ name: entry, replaces, skips, skipRange }): ChannelEntry => {
      const bundle = bundles.get(entry)?.entry;
      unlisted.delete(entry);
      if (bundle) return { bundle, replaces, skips, skipRange };
      throw new SetpointError(
        `The channel ${channel} lists ${entry}, which is no bundle of it: add the bundle.`,
      );
    });
    const deprecated = deprecations.get(`olm.channel ${channel}`);
    return { name: channel, entries: orderChannel(channel, entries), deprecated };
  });
  const main = all.find((channel) => channel.name === declared.defaultChannel);
  if (!main)
    throw new SetpointError(`Its default channel, ${declared.defaultChannel}, does not exist: name another.`);
  for (const orphan of unlisted) throw new SetpointError(`${orphan} is in no channel: add it to one.`);
  const blurb = bundles.get(main.entries[0]?.bundle.name ?? "")?.blurb;
  return {
    name,
    displayName: blurb?.displayName,
    description: blurb?.description ?? declared.description,
    keywords: blurb?.keywords ?? [],
    channels: [main, ...all.filter((each) => each !== main).sort((a, b) => (a.name < b.name ? -1 : 1))],
    deprecated: deprecations.get("olm.package"),
  };
}
