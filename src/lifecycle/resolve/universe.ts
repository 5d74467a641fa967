import type { Api, CatalogIndex, CatalogPackage, Channel, Release, Requirement } from "../catalog/model.ts";
import { bundleRange, parseVersion, type Version, type VersionTest } from "../catalog/versions.ts";
import { Rules } from "./cel.ts";
import type { Choice } from "./request.ts";

/** Every release that one resolution may meet, and which of them meet a requirement. */
export class Universe<C extends CatalogIndex> {
  /** The most preferred first. */
  readonly catalogs: readonly C[];
  readonly rules: Rules = new Rules();
  /** The highest priority of a catalog in which a package is invalid. */
  readonly #broken: ReadonlyMap<string | undefined, number>;
  readonly #versions = new Map<string, Version | undefined>();
  readonly #ranges = new Map<string, VersionTest>();
  readonly #candidates = new Map<string, readonly Choice<C>[]>();
  readonly #choices = new Map<CatalogPackage, readonly Choice<C>[]>();

  constructor(catalogs: readonly C[]) {
    this.catalogs = catalogs.toSorted((a, b) => b.priority - a.priority || (a.name < b.name ? -1 : 1));
    this.#broken = new Map(
      this.catalogs
        .toReversed()
        .flatMap(({ problems, priority }) => problems.map((each) => [each.package, priority])),
    );
  }

  inRange(release: Release, test: VersionTest): boolean {
    const version = this.version(release);
    return version !== undefined && test(version);
  }

  version({ version }: Release): Version | undefined {
    if (!this.#versions.has(version)) this.#versions.set(version, parseVersion(version));
    return this.#versions.get(version);
  }

  range(text: string): VersionTest {
    const test = this.#ranges.get(text) ?? bundleRange(text);
    this.#ranges.set(text, test);
    return test;
  }

  meets(release: Release, requirement: Requirement): boolean {
    if ("api" in requirement) return release.provides.some((api) => sameApi(api, requirement.api));
    if ("package" in requirement)
      return release.package === requirement.package && this.inRange(release, this.range(requirement.range));
    if ("cel" in requirement) return this.rules.accepts(requirement.cel, release);
    const met = (part: Requirement): boolean => this.meets(release, part);
    if ("all" in requirement) return requirement.all.every(met);
    return "any" in requirement ? requirement.any.some(met) : !requirement.not.some(met);
  }

  someMeets(releases: readonly Release[], requirement: Requirement): boolean {
    this.rules.prepare(requirement, releases);
    return releases.some((release) => this.meets(release, requirement));
  }

  /** The bundles that meet it: those not deprecated first, then those of the dependent's own catalog. */
  candidates(requirement: Requirement, home: C | undefined): readonly Choice<C>[] {
    const key = JSON.stringify([requirement, home?.name]);
    const known = this.#candidates.get(key);
    if (known) return known;
    const only = "package" in requirement ? requirement.package : undefined;
    const all = this.catalogs
      .toSorted((a, b) => Number(b === home) - Number(a === home))
      .flatMap((catalog) => this.#choicesIn(catalog, only))
      .filter((choice) => choice.catalog === home || !this.#isShadowed(choice));
    this.rules.prepare(
      requirement,
      all.map(({ entry }) => entry),
    );
    const found = deprecatedLast(all.filter(({ entry }) => this.meets(entry, requirement)));
    this.#candidates.set(key, found);
    return found;
  }

  /** Whether a catalog as good or better left its package out. A fault there must not hand the name to another publisher. */
  #isShadowed({ entry, catalog }: Choice<C>): boolean {
    return (this.#broken.get(entry.package) ?? Number.NEGATIVE_INFINITY) >= catalog.priority;
  }

  #choicesIn(catalog: C, only: string | undefined): readonly Choice<C>[] {
    const packages = only === undefined ? [...catalog.packages.values()] : [catalog.packages.get(only)];
    return packages.flatMap((each) => {
      if (!each) return [];
      const known = this.#choices.get(each);
      // Two catalogs may be one content under two names.
      const choices = known?.[0]?.catalog === catalog ? known : choicesOf(catalog, each.channels);
      this.#choices.set(each, choices);
      return choices;
    });
  }
}

/** Each bundle of the channels once, under the first channel that has it, and a deprecated one last. */
export function choicesOf<C extends CatalogIndex>(catalog: C, channels: readonly Channel[]): Choice<C>[] {
  const choices = new Map<Release, Choice<C>>();
  for (const { name, entries } of channels.toSorted(
    (a, b) => Number(!b.deprecated) - Number(!a.deprecated),
  )) {
    for (const { bundle } of entries)
      if (!choices.has(bundle)) choices.set(bundle, { entry: bundle, catalog, channel: name });
  }
  return [...choices.values()];
}

export function deprecatedLast<C extends CatalogIndex>(choices: readonly Choice<C>[]): Choice<C>[] {
  // In a deprecated package, a version that is itself deprecated is worse still.
  return choices
    .map((choice) => ({ choice, count: deprecationsOf(choice).length }))
    .sort((a, b) => a.count - b.count)
    .map(({ choice }) => choice);
}

export function deprecationsOf({ entry, catalog, channel }: Choice): string[] {
  const owner = catalog.packages.get(entry.package);
  const ofChannel = owner?.channels.find(({ name }) => name === channel)?.deprecated;
  return [
    owner?.deprecated && `The package ${entry.package} is deprecated: ${owner.deprecated}`,
    ofChannel && `The channel ${channel} of ${entry.package} is deprecated: ${ofChannel}`,
    entry.deprecated && `${entry.package} ${entry.version} is deprecated: ${entry.deprecated}`,
  ].filter((message): message is string => Boolean(message));
}

export function sameApi(a: Api, b: Api): boolean {
  return a.kind === b.kind && a.group === b.group && a.version === b.version;
}

/** A name is no proof of a publisher, so chance must not decide between these two. */
export function isTie(chosen: Choice, other: Choice): boolean {
  return (
    other.catalog !== chosen.catalog &&
    other.catalog.priority === chosen.catalog.priority &&
    deprecationsOf(other).length <= deprecationsOf(chosen).length
  );
}
