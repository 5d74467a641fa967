import type { Source, SourceOptions } from "../sources/source.ts";

/** One version of a kind. */
export interface Api {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
}

/** A test of one release. Each part of a compound tests the same release, as in OLM. */
export type Requirement = { readonly failureMessage?: string | undefined } & (
  | { readonly api: Api }
  | { readonly package: string; readonly range: string }
  | { readonly cel: string }
  | { readonly all: readonly Requirement[] }
  | { readonly any: readonly Requirement[] }
  | { readonly not: readonly Requirement[] }
);

export interface Property {
  readonly type: string;
  readonly value?: unknown;
}

/** What the resolver knows of one version of a package, in a catalog or installed. It is plain JSON. */
export interface Release {
  readonly package: string;
  /** The bundle's name, by which a channel's edges refer to it. */
  readonly name: string;
  readonly version: string;
  readonly provides: readonly Api[];
  /** Each must be met by some installed release. */
  readonly requires: readonly Requirement[];
  /** The properties that the other fields do not stand for. CEL rules see them. */
  readonly properties?: readonly Property[] | undefined;
  readonly minKubeVersion?: string | undefined;
}

/** A bundle as a catalog lists it. */
export interface CatalogEntry extends Release {
  /** The bundle's image. Without one, its objects are in the catalog. */
  readonly image?: string | undefined;
  /** The digest of the objects that are in the catalog. */
  readonly embedded?: string | undefined;
  /** The install modes that it supports, if the catalog says. */
  readonly installModes?: readonly string[] | undefined;
  readonly deprecated?: string | undefined;
}

/** A bundle's place in a channel, with the edges that lead to it. */
export interface ChannelEntry {
  readonly bundle: CatalogEntry;
  readonly replaces?: string | undefined;
  readonly skips?: readonly string[] | undefined;
  readonly skipRange?: string | undefined;
}

export interface Channel {
  readonly name: string;
  /** The head, and then the others by their nearness to it. */
  readonly entries: readonly ChannelEntry[];
  readonly deprecated?: string | undefined;
}

export interface CatalogPackage {
  readonly name: string;
  readonly displayName?: string | undefined;
  /** One line. */
  readonly description?: string | undefined;
  readonly keywords: readonly string[];
  /** The default channel, and then the others by name. */
  readonly channels: readonly [Channel, ...Channel[]];
  readonly deprecated?: string | undefined;
}

/** Why a package, or a file, was left out of a catalog. */
export interface Problem {
  readonly package?: string | undefined;
  readonly message: string;
}

/** A catalog's valid packages. */
export interface CatalogIndex {
  readonly name: string;
  /** Of two catalogs that could serve, the one with the higher priority does. */
  readonly priority: number;
  readonly packages: ReadonlyMap<string, CatalogPackage>;
  readonly problems: readonly Problem[];
}

/** A catalog as it was read from a source. */
export interface LoadedCatalog extends CatalogIndex {
  readonly source: Source;
  /** Of what was read. Put in the source, it pins this content. */
  readonly digest: string;
  /** How it was reached, which is also how its bundles are. */
  readonly access: SourceOptions;
}

export function apiName({ group, version, kind }: Api): string {
  return `${group ? `${group}/` : ""}${version} ${kind}`;
}

export function releaseName(release: Release): string {
  return `${release.package} ${release.version}`;
}

export function bundlesOf({ packages }: Pick<CatalogIndex, "packages">): CatalogEntry[] {
  const entries = [...packages.values()].flatMap(({ channels }) => channels.flatMap((each) => each.entries));
  return [...new Set(entries.map(({ bundle }) => bundle))];
}

/** How many bundles the catalog's valid packages have. */
export function bundleCount(catalog: Pick<CatalogIndex, "packages">): number {
  return bundlesOf(catalog).length;
}

/** The problem on one line, after its package. */
export function problemText(problem: Problem): string {
  return problem.package ? `${problem.package}: ${problem.message}` : problem.message;
}
