import { kind as describeKind } from "../schema/kind.ts";
import type { KubeObject } from "../wire/object.ts";
import type { DiscoveredKind } from "./api.ts";
import { isApiError } from "./errors.ts";
import { groupVersionPath } from "./paths.ts";
import { kindNotFound } from "./refusals.ts";
import { JSON_TYPE } from "./replies.ts";

interface Named {
  readonly verbs?: string[];
  readonly shortNames?: string[];
}

interface AggregatedResource extends Named {
  readonly resource: string;
  readonly singularResource?: string;
  readonly responseKind?: { readonly kind?: string };
  readonly scope: string;
  readonly subresources?: { readonly subresource: string }[];
}

interface LegacyResource extends Named {
  readonly name: string;
  readonly singularName?: string;
  readonly kind: string;
  readonly namespaced: boolean;
}

interface GroupVersion {
  readonly groupVersion: string;
}

/** The answer to /api or /apis: `items` if it is aggregated, and otherwise one of the other two. */
interface Index {
  readonly items?: {
    readonly metadata?: { readonly name?: string };
    readonly versions?: { readonly version: string; readonly resources?: AggregatedResource[] }[];
  }[];
  readonly versions?: string[];
  readonly groups?: { readonly versions: GroupVersion[]; readonly preferredVersion?: GroupVersion }[];
}

interface Entry {
  readonly kind: DiscoveredKind;
  readonly singular?: string;
}

type Get = (path: string, accept: string) => Promise<unknown>;

const AGGREGATED = ["v2", "v2beta1"]
  .map((version) => `${JSON_TYPE};g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .concat(JSON_TYPE)
  .join(",");
const EVERYTHING = "/";

/** What the server serves, remembered until a lookup misses. */
export class Discovery {
  readonly #get: Get;
  /** By apiVersion, and under `EVERYTHING`. Preferred groups and versions come first. */
  readonly #known = new Map<string, Promise<Entry[]>>();

  constructor(get: Get) {
    this.#get = get;
  }

  async preferred(): Promise<DiscoveredKind[]> {
    const kinds = new Map<string, DiscoveredKind>();
    for (const { kind } of await this.#refresh(EVERYTHING)) {
      const key = `${kind.group}/${kind.plural}`;
      if (!kinds.has(key)) kinds.set(key, kind);
    }
    return [...kinds.values()];
  }

  async resolve(what: string | Pick<KubeObject, "apiVersion" | "kind">): Promise<DiscoveredKind> {
    const byName = typeof what === "string";
    const key = byName ? EVERYTHING : what.apiVersion;
    const search = (entries: Entry[]): Entry | undefined =>
      byName ? findByName(entries, what) : entries.find(({ kind }) => kind.kind === what.kind);
    const known = this.#known.get(key);
    let found = known && search(await known);
    if (!found) {
      // A request that began after this lookup did is fresh enough to share.
      const newer = this.#known.get(key);
      found = search(await (newer && newer !== known ? newer : this.#refresh(key)));
    }
    if (found) return found.kind;
    throw kindNotFound(JSON.stringify(byName ? what : `${what.apiVersion} ${what.kind}`));
  }

  forget(): void {
    this.#known.clear();
  }

  #refresh(key: string): Promise<Entry[]> {
    const entries = key === EVERYTHING ? this.#everything() : this.#version(key);
    this.#known.set(key, entries);
    entries.catch(() => this.#known.get(key) === entries && this.#known.delete(key));
    return entries;
  }

  async #everything(): Promise<Entry[]> {
    const indexes = await Promise.all(["/api", "/apis"].map((path) => this.#get(path, AGGREGATED)));
    return (await Promise.all(indexes.map((index) => this.#expand(index as Index)))).flat();
  }

  async #expand({ items, versions = [], groups = [] }: Index): Promise<Entry[]> {
    if (items) {
      return items.flatMap(({ metadata, versions = [] }) =>
        versions.flatMap(({ version, resources = [] }) =>
          fromAggregated(metadata?.name ? `${metadata.name}/${version}` : version, resources),
        ),
      );
    }
    const grouped = groups.flatMap((group) => [group.preferredVersion ?? [], group.versions].flat());
    const apiVersions = new Set([...versions, ...grouped.map(({ groupVersion }) => groupVersion)]);
    const lists = [...apiVersions].map((apiVersion) =>
      // One extension server that is down must not hide every other kind.
      this.#version(apiVersion).catch((error: unknown) => (isApiError(error) ? [] : Promise.reject(error))),
    );
    return (await Promise.all(lists)).flat();
  }

  async #version(apiVersion: string): Promise<Entry[]> {
    const path = groupVersionPath(describeKind({ apiVersion, kind: "", plural: "", namespaced: false }));
    try {
      const { resources } = (await this.#get(path, JSON_TYPE)) as { resources?: LegacyResource[] };
      return fromLegacy(apiVersion, resources ?? []);
    } catch (error) {
      if (isApiError(error, 404)) return [];
      throw error;
    }
  }
}

function entry(apiVersion: string, resource: LegacyResource, subresources: string[]): Entry {
  const { name: plural, kind, namespaced, verbs, shortNames = [], singularName: singular } = resource;
  const where = describeKind({ apiVersion, kind, plural, namespaced });
  return { kind: Object.freeze({ ...where, verbs: verbs ?? [], shortNames, subresources }), singular };
}

function fromAggregated(apiVersion: string, resources: AggregatedResource[]): Entry[] {
  return resources.flatMap(
    ({ resource, singularResource, responseKind, scope, subresources = [], ...rest }) => {
      if (!responseKind?.kind) return [];
      const names = { name: resource, singularName: singularResource, kind: responseKind.kind };
      const parts = subresources.map(({ subresource }) => subresource);
      return entry(apiVersion, { ...rest, ...names, namespaced: scope === "Namespaced" }, parts);
    },
  );
}

function fromLegacy(apiVersion: string, resources: LegacyResource[]): Entry[] {
  const partsOf = (prefix: string): string[] =>
    resources.filter(({ name }) => name.startsWith(prefix)).map(({ name }) => name.slice(prefix.length));
  return resources
    .filter(({ name }) => !name.includes("/"))
    .map((resource) => entry(apiVersion, resource, partsOf(`${resource.name}/`)));
}

/** Takes "name", "name.group" or "name.version.group". A full name goes before a short one. */
function findByName(entries: Entry[], text: string): Entry | undefined {
  const [name = "", ...rest] = text.toLowerCase().split(".");
  const where = rest.join(".");
  const candidates = entries.filter(
    ({ kind: { group, version } }) => !where || where === group || where === `${version}.${group}`,
  );
  return (
    candidates.find(({ kind, singular }) =>
      [kind.plural, singular, kind.kind.toLowerCase()].includes(name),
    ) ?? candidates.find(({ kind }) => kind.shortNames.includes(name))
  );
}
