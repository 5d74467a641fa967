import { existsSync } from "node:fs";
import type { Client } from "../../client/api.ts";
import { ConfigError } from "../../client/errors.ts";
import { type CatalogIndex, type CatalogPackage, problemText } from "../../lifecycle/catalog/model.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { isDnsSubdomain } from "../../wire/names.ts";
import { oneLine } from "../../wire/text.ts";
import { BUILTIN, type CatalogFlags } from "../catalog/flags.ts";
import { gatherCatalogs } from "../catalog/gather.ts";
import { type ConnectFlags, withClient } from "../connect.ts";
import { outputOf, printData } from "../output.ts";
import { printTable } from "../table.ts";
import { say } from "../terminal.ts";

export interface SearchFlags extends ConnectFlags, CatalogFlags {
  readonly versions?: boolean;
  readonly output?: string;
}

interface Match {
  readonly catalog: CatalogIndex;
  readonly found: CatalogPackage;
}

export async function search(given: readonly string[], flags: SearchFlags): Promise<void> {
  const output = outputOf(flags);
  const words = given.flatMap((each) => each.toLowerCase().match(/\S+/g) ?? []);
  const catalogs = await catalogsFor(flags);
  for (const { name, problems } of catalogs) {
    const named = problems.filter(
      (each) => words.length > 0 && words.every((word) => each.package?.includes(word)),
    );
    say(...named.map((problem) => `warning: ${name} leaves out ${problemText(problem)}`));
    const [other, ...more] = problems.filter((each) => !named.includes(each));
    const rest = more.length > 0 ? ` And ${more.length} more: see "setpoint catalog validate".` : "";
    if (other) say(`warning: ${name} leaves out ${problemText(other)}${rest}`);
  }
  const matches = catalogs
    .flatMap((catalog) =>
      [...catalog.packages.values()].map((found) => ({ catalog, found, rank: rankOf(found, words) })),
    )
    .filter(({ rank }) => rank >= 0)
    .sort(
      (a, b) =>
        a.rank - b.rank ||
        a.found.name.localeCompare(b.found.name, "en") ||
        b.catalog.priority - a.catalog.priority,
    );
  if (output !== "text") return printData(output, { packages: matches.map(recordOf) });
  if (matches.length === 0)
    throw new SetpointError("No package matches: try fewer words, or another --catalog.");
  const heading = ["PACKAGE", "VERSION", "CHANNEL", "CATALOG", flags.versions ? "NOTE" : "DESCRIPTION"];
  printTable([heading, ...matches.flatMap(flags.versions ? versionRows : packageRow)]);
}

/** A search needs no cluster, and goes on without a catalog that is out of reach. */
async function catalogsFor(flags: SearchFlags): Promise<CatalogIndex[]> {
  const skipped = (error: unknown): void => say(`warning: ${messageOf(error)}`);
  const gather = async (client?: Client): Promise<CatalogIndex[]> =>
    (await gatherCatalogs(flags, client, flags.catalog ? undefined : skipped)).catalogs;
  if (flags.catalog?.every((text) => text === BUILTIN || existsSync(text) || !isDnsSubdomain(text)))
    return gather();
  try {
    return await withClient(flags, gather);
  } catch (error) {
    if (!(error instanceof ConfigError) || (flags.kubeconfig ?? flags.context)) throw error;
    if (!flags.catalog) say("No cluster is configured, so only the built-in catalog is searched.");
    return gather();
  }
}

/** 0 for the very name, 1 for a part of it, 2 for its other text and APIs, and -1 for no match. */
function rankOf(
  { name, displayName, description, keywords, channels }: CatalogPackage,
  words: readonly string[],
): number {
  const apis = channels[0].entries[0]?.bundle.provides.map(({ kind, group }) => `${kind}.${group}`) ?? [];
  const texts = [name, [name, displayName, description, ...keywords, ...apis].join(" ")];
  if (words.join("-") === name) return 0;
  const at = texts.findIndex((text) => words.every((word) => text.toLowerCase().includes(word)));
  return at < 0 ? -1 : at + 1;
}

function packageRow({ catalog, found }: Match): string[][] {
  const [{ name, entries }] = found.channels;
  const about = `${found.deprecated ? "(deprecated) " : ""}${found.description ?? found.displayName ?? ""}`;
  return [[found.name, entries[0]?.bundle.version ?? "", name, catalog.name, oneLine(about, 80)]];
}

function versionRows({ catalog, found }: Match): string[][] {
  return found.channels.flatMap((channel, rank) =>
    channel.entries.map(({ bundle }, depth) => {
      const deprecated = bundle.deprecated ?? channel.deprecated ?? found.deprecated;
      const notes = [
        depth === 0 && (rank === 0 ? "default" : "head"),
        deprecated && `deprecated: ${oneLine(deprecated, 80)}`,
      ];
      return [found.name, bundle.version, channel.name, catalog.name, notes.filter(Boolean).join(", ")];
    }),
  );
}

function recordOf({ catalog, found: { channels, ...about } }: Match): object {
  return {
    ...about,
    catalog: catalog.name,
    defaultChannel: channels[0].name,
    channels: channels.map(({ name, deprecated, entries }) => ({
      name,
      deprecated,
      versions: entries.map(({ bundle }) => ({
        version: bundle.version,
        name: bundle.name,
        deprecated: bundle.deprecated,
      })),
    })),
  };
}
