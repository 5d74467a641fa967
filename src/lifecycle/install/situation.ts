import type { Client } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import { CustomResourceDefinition } from "../../kinds/index.ts";
import { modesFor } from "../../packaging/olm/modes.ts";
import type { Api, CatalogEntry, Release } from "../catalog/model.ts";
import type { Surroundings } from "../resolve/request.ts";
import { resolveDependencies } from "../resolve/resolve.ts";
import { Universe } from "../resolve/universe.ts";
import { OWNER, ownerName, PACKAGE_LABEL } from "./apply/marks.ts";
import { overlap } from "./plan/ownership.ts";
import { activeRevision, type InstallRecord } from "./record/record.ts";
import { listRecords } from "./record/store.ts";

/** An installation, among the cluster's others. */
export interface Situation {
  readonly record: InstallRecord;
  readonly others: readonly InstallRecord[];
}

/** Finds the other installations. For someone who may not look everywhere, it is those of the same namespace. */
export async function situationOf(client: Client, record: InstallRecord): Promise<Situation> {
  const all = await listRecords(client).catch((error: unknown) =>
    isApiError(error, 403) ? listRecords(client, record.namespace) : Promise.reject(error),
  );
  return { record, others: all.filter((other) => ownerName(other) !== ownerName(record)) };
}

async function orNone<T>(request: Promise<T[]>): Promise<T[]> {
  return request.catch((error: unknown) => (isApiError(error, 403) ? [] : Promise.reject(error)));
}

/** The owner of each CRD that an installation made, by the CRD's name. */
async function crdOwners(client: Client): Promise<Map<string, string | undefined>> {
  const labels = { matchExpressions: [{ key: PACKAGE_LABEL, operator: "Exists" }] };
  const crds = await orNone(
    client.list(CustomResourceDefinition, { labels, metadataOnly: true }).then(({ items }) => items),
  );
  return new Map(crds.map(({ metadata }) => [metadata.name, metadata.annotations?.[OWNER]]));
}

/**
 * The other packages that have run where this one does. Any installer can write a record,
 * so one from another namespace counts only if a CRD names it as its owner.
 */
function neighbours(
  { record, others }: Situation,
  targets: readonly string[],
  owners: ReadonlyMap<string, unknown>,
): InstallRecord[] {
  const proven = new Set(owners.values());
  return others.filter(
    (other) =>
      other.current &&
      other.package !== record.package &&
      (other.namespace === record.namespace || proven.has(ownerName(other))) &&
      overlap(targets, other.current.targets),
  );
}

function releaseIn(record: InstallRecord): Release[] {
  return [activeRevision(record)?.release ?? []].flat();
}

/** What the resolver must know of the cluster. */
export async function clusterFacts(
  client: Client,
  situation: Situation,
  targets: readonly string[] | undefined,
): Promise<Omit<Surroundings, "catalogs" | "veto">> {
  const [{ gitVersion }, owners, kinds] = await Promise.all([
    client.request<{ gitVersion: string }>({ path: "/version" }),
    crdOwners(client),
    servedKinds(client),
  ]);
  const watched = targets ?? activeRevision(situation.record)?.targets ?? [];
  return {
    kubeVersion: gitVersion,
    installed: neighbours(situation, watched, owners).flatMap(releaseIn),
    // A CRD that an uninstall left has no operator behind it.
    servedApis: kinds.filter(({ crd }) => !owners.has(crd)),
  };
}

/** Throws if going back to a release would take from another installation something that it requires. */
export async function requireDependentsServed(
  client: Client,
  situation: Situation,
  release: Release,
): Promise<void> {
  const facts = await clusterFacts(client, situation, undefined);
  resolveDependencies(
    { ...release, requires: [] },
    { ...facts, catalogs: [] },
    activeRevision(situation.record)?.release,
  );
}

interface Index {
  readonly items?: readonly {
    readonly metadata?: { readonly name?: string };
    readonly versions?: readonly {
      readonly version: string;
      readonly resources?: readonly {
        readonly resource: string;
        readonly responseKind?: { readonly kind: string };
      }[];
    }[];
  }[];
}

/** In every version, where the client's discovery gives only the preferred one. */
async function servedKinds(client: Client): Promise<(Api & { crd: string })[]> {
  const accept = ["v2", "v2beta1"]
    .map((v) => `application/json;g=apidiscovery.k8s.io;v=${v};as=APIGroupDiscoveryList`)
    .join();
  const indexes = await Promise.all(
    ["/api", "/apis"].map((path) => client.request<Index>({ path, headers: { accept } })),
  );
  return indexes
    .flatMap(({ items = [] }) => items)
    .flatMap(({ metadata: { name: group = "" } = {}, versions = [] }) =>
      versions.flatMap(({ version, resources = [] }) =>
        resources.map(({ resource, responseKind }) => ({
          group,
          version,
          kind: responseKind?.kind ?? "",
          crd: `${resource}.${group}`,
        })),
      ),
    );
}

/** The installations, as "namespace/package", that need this one and that it does not need in turn. */
export async function dependentsOf(client: Client, situation: Situation): Promise<string[]> {
  const { release, targets } = activeRevision(situation.record) ?? {};
  if (!release || !targets) return [];
  const near = neighbours(situation, targets, await crdOwners(client));
  const rest = near.flatMap(releaseIn);
  const universe = new Universe([]);
  const needs = (one: Release, other: Release): boolean =>
    one.requires.some(
      (need) =>
        universe.meets(other, need) && !rest.some((each) => each !== other && universe.meets(each, need)),
    );
  return near
    .filter((other) => releaseIn(other).some((each) => needs(each, release) && !needs(release, each)))
    .map(ownerName);
}

/** A dependency watches what its dependent does if it can, and else what it would by default. */
export function dependencyTargets(
  { installModes }: CatalogEntry,
  namespace: string,
  targets: readonly string[] | undefined,
): readonly string[] | undefined {
  const fits =
    targets?.length && modesFor(namespace, targets).every((mode) => installModes?.includes(mode) ?? true);
  return fits ? targets : undefined;
}
