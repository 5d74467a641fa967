import { oneLine } from "../../wire/text.ts";
import type { CatalogIndex, Channel } from "../catalog/model.ts";
import { requestedRange } from "../catalog/versions.ts";
import { brokenIn } from "./explain.ts";
import { type Choice, type PackageRequest, Unsatisfiable } from "./request.ts";
import { choicesOf, deprecatedLast, type Universe } from "./universe.ts";

/** What the catalogs have for a request, before dependencies and edges are looked at. */
export interface Offers<C extends CatalogIndex> {
  /** The channels to follow, by catalog. */
  readonly channels: ReadonlyMap<C, readonly Channel[]>;
  /** The bundles in them that are in the requested range, the most preferred first. */
  readonly choices: readonly Choice<C>[];
  /** Whether the installed version is in that range. */
  readonly mayStay: boolean;
}

const SHOWN = 6;

export function offersFor<C extends CatalogIndex>(request: PackageRequest, universe: Universe<C>): Offers<C> {
  const { package: name, channel, version, current } = request;
  const refuse = (problem: string): Unsatisfiable => new Unsatisfiable(oneLine(`${problem}.`, 1000));
  const catalogs = universe.catalogs.filter((each) => (request.catalog ?? each.name) === each.name);
  if (catalogs.length === 0) {
    if (universe.catalogs.length === 0) throw refuse(`There is no catalog to find ${name} in: add one`);
    throw refuse(
      `There is no catalog ${request.catalog}: choose from ${few(universe.catalogs.map((each) => each.name))}`,
    );
  }
  const listings = catalogs.flatMap((catalog) => {
    const found = catalog.packages.get(name);
    return found ? [{ catalog, all: found.channels }] : [];
  });
  const top = listings[0]?.catalog.priority ?? Number.NEGATIVE_INFINITY;
  const broken = brokenIn(
    catalogs.filter(({ priority }) => priority >= top),
    name,
  );
  if (broken) throw refuse(`${name} ${broken.reason}: ${broken.remedy}`);
  if (listings.length === 0) {
    const alike = catalogs
      .flatMap((each) => [...each.packages.keys()])
      .filter((each) => each.includes(name) || name.includes(each));
    const where = request.catalog ? `The catalog ${request.catalog} has no` : "No catalog has a";
    const remedy =
      alike.length > 0
        ? `choose from ${few(alike)}`
        : 'find its name with "setpoint search", or add a catalog that has it';
    throw refuse(`${where} package ${name}: ${remedy}`);
  }

  const channels = new Map(listings.map(({ catalog, all }) => [catalog, followed(all, request)]));
  const listed = [...channels].flatMap(([catalog, each]) => choicesOf(catalog, each));
  const everywhere = listings.flatMap(({ all }) => all);
  if (listed.length === 0)
    throw refuse(
      `${name} has no channel ${channel}: choose from ${few(everywhere.map((each) => each.name))}`,
    );
  if (!version) return { channels, choices: deprecatedLast(listed), mayStay: current !== undefined };

  const range = requestedRange(version);
  const choices = deprecatedLast(listed.filter(({ entry }) => universe.inRange(entry, range)));
  const mayStay = current !== undefined && universe.inRange(current, range);
  if (choices.length > 0 || mayStay) return { channels, choices, mayStay };
  const other = everywhere.find(({ entries }) =>
    entries.some(({ bundle }) => universe.inRange(bundle, range)),
  );
  const remedy = other
    ? `use the channel ${other.name}`
    : `choose from ${few(listed.map(({ entry }) => entry.version))}`;
  throw refuse(`${name} has no version ${version}${channel ? ` in the channel ${channel}` : ""}: ${remedy}`);
}

function followed(
  all: readonly Channel[],
  { channel, version, current }: PackageRequest,
): readonly Channel[] {
  if (channel) return all.filter(({ name }) => name === channel);
  if (version) return all;
  const holding = all.find(({ entries }) => entries.some(({ bundle }) => bundle.name === current?.name));
  return holding ? [holding] : all.slice(0, 1);
}

function few(names: readonly string[]): string {
  const distinct = [...new Set(names)];
  const more = distinct.length > SHOWN ? ` and ${distinct.length - SHOWN} more` : "";
  return distinct.slice(0, SHOWN).join(", ") + more;
}
