import { existsSync } from "node:fs";
import type { Client } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import { loadCatalog, NotACatalog } from "../../lifecycle/catalog/load.ts";
import type { LoadedCatalog } from "../../lifecycle/catalog/model.ts";
import type { Choice } from "../../lifecycle/resolve/request.ts";
import { type FetchedBundle, fetchBundle } from "../../lifecycle/sources/bundles.ts";
import { parseSource } from "../../lifecycle/sources/source.ts";
import { type RemoteSource, remoteSource } from "../../lifecycle/sources/untrusted.ts";
import { isBundleFolder } from "../../packaging/olm/folder.ts";
import type { Operator } from "../../runtime/operator.ts";
import { kind } from "../../schema/kind.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { digest, isDnsSubdomain } from "../../wire/names.ts";
import type { KubeObject, Stored } from "../../wire/object.ts";
import { UsageError } from "../terminal.ts";
import { type BuiltinCatalog, builtinCatalog, shippedBundle } from "./builtin.ts";
import { BUILTIN, type CatalogFlags } from "./flags.ts";

export type AnyCatalog = LoadedCatalog | BuiltinCatalog;

interface CatalogObject extends KubeObject {
  readonly spec: { readonly source: RemoteSource; readonly priority?: number };
}

const CATALOGS = {
  apiVersion: "lifecycle.setpoint.dev/v1",
  kind: "Catalog",
  plural: "catalogs",
  namespaced: false,
};

/**
 * The catalogs that a command chooses from, and the name of the one that --catalog singles out.
 * One that cannot be read is an error, lest a lesser one stand in for it, unless `skipped` is there to be told.
 */
export async function gatherCatalogs(
  flags: CatalogFlags,
  client: Client | undefined,
  skipped?: (error: unknown) => void,
): Promise<{ catalogs: AnyCatalog[]; only: string | undefined }> {
  const given = [...new Set(flags.catalog)];
  if (given.includes("")) throw new UsageError("--catalog cannot be empty.");
  const tolerant = <T>(work: Promise<readonly T[]>): Promise<readonly T[]> =>
    work.catch((error: unknown) => {
      if (!skipped) throw error;
      skipped(error);
      return [];
    });
  const listed = given.length === 0 ? await tolerant(catalogsIn(client)) : [];
  const loads: Promise<AnyCatalog>[] =
    given.length > 0
      ? given.map(async (text, at) => ({ ...(await named(text, flags, client)), priority: -at }))
      : [...listed.map((object) => fromCluster(object, flags)), builtinCatalog()];
  const catalogs = (await Promise.all(loads.map((load) => tolerant(load.then((each) => [each]))))).flat();
  return { catalogs, only: given.length === 1 ? catalogs[0]?.name : undefined };
}

/** The catalog at a source that the user typed. */
export async function loadGiven(text: string, flags: CatalogFlags): Promise<LoadedCatalog> {
  if (isBundleFolder(text))
    throw new SetpointError(
      `${text} is a bundle, and not a catalog: make one of it with "setpoint catalog build".`,
    );
  try {
    return await loadCatalog(parseSource(text), { insecure: flags.insecureRegistry });
  } catch (error) {
    if (!(error instanceof NotACatalog)) throw error;
    const detail = error.detail ?? "It has no olm.package document: check its path.";
    throw new SetpointError(`${error.source} is not a file-based catalog. ${detail}`);
  }
}

async function named(text: string, flags: CatalogFlags, client: Client | undefined): Promise<AnyCatalog> {
  if (text === BUILTIN) return builtinCatalog();
  if (!client || existsSync(text) || !isDnsSubdomain(text)) return loadGiven(text, flags);
  const object = (await catalogsIn(client)).find(({ metadata }) => metadata.name === text);
  if (object) return fromCluster(object, flags);
  throw new SetpointError(
    `There is no file, folder or Catalog named ${text}: see "kubectl get catalogs.lifecycle.setpoint.dev".`,
  );
}

export async function catalogsIn(client: Client | undefined): Promise<readonly Stored<CatalogObject>[]> {
  try {
    return (await client?.list(kind<CatalogObject>(CATALOGS)))?.items ?? [];
  } catch (error) {
    if (isApiError(error, 404)) return [];
    throw error;
  }
}

/** With the user's own logins, since a pull secret is the manager's. A resource cannot send those without TLS. */
async function fromCluster(
  { metadata: { name }, spec }: Stored<CatalogObject>,
  flags: CatalogFlags,
): Promise<LoadedCatalog> {
  try {
    const { source, access } = remoteSource(spec.source);
    const own = spec.source.insecure ? {} : { credential: undefined, insecure: flags.insecureRegistry };
    return await loadCatalog(source, { ...access, ...own, name, priority: spec.priority });
  } catch (error) {
    throw new SetpointError(
      `The Catalog ${name} cannot be read from here, so --catalog must name what to use. ${messageOf(error)}`,
    );
  }
}

/** Gets a chosen bundle. For a shipped operator, `imageOf` is given its file and must provide its image. */
export async function bundleFor(
  { catalog, ...choice }: Choice<AnyCatalog>,
  imageOf: (entry: string, operator: Operator) => Promise<string> | string,
): Promise<FetchedBundle> {
  if (!("shipped" in catalog)) return fetchBundle({ ...choice, catalog });
  const shipped = catalog.shipped.get(choice.entry.package);
  if (!shipped) throw new Error(`${choice.entry.package} is not in the catalog ${BUILTIN}`);
  const { bundle, files } = shippedBundle(shipped, await imageOf(shipped.entry, shipped.operator));
  return { bundle, digest: `sha256:${digest(JSON.stringify(files), 64)}` };
}
