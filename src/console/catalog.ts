// What can be installed, what is, and the plans that wait.
import { auditObjects } from "../audit/findings.ts";
import type { CatalogFlags } from "../cli/catalog/flags.ts";
import { type AnyCatalog, bundleFor, gatherCatalogs } from "../cli/catalog/gather.ts";
import { Installation, installationsIn } from "../cli/install/installation.ts";
import type { Client } from "../client/api.ts";
import { isApiError } from "../client/errors.ts";
import type { CatalogPackage } from "../lifecycle/catalog/model.ts";
import { installModes, targetsOf } from "../packaging/olm/modes.ts";
import { renderBundle } from "../packaging/olm/render.ts";
import { messageOf, SetpointError } from "../wire/errors.ts";
import type { Stored } from "../wire/object.ts";
import { summaryOf } from "./inventory.ts";
import type { InstallationView, PackageSummary, PackageView, PlanView } from "./model.ts";

const MOST_PACKAGES = 60;

export interface Shop {
  readonly catalogs: readonly AnyCatalog[];
  readonly problems: readonly string[];
}

export async function openShop(client: Client, flags: CatalogFlags): Promise<Shop> {
  const problems: string[] = [];
  const { catalogs } = await gatherCatalogs(flags, client, (error) => problems.push(messageOf(error)));
  return { catalogs, problems };
}

function summary(
  { name: catalog }: AnyCatalog,
  { name, displayName, description = "", channels }: CatalogPackage,
): PackageSummary {
  return {
    catalog,
    name,
    title: displayName ?? name,
    description,
    version: channels[0].entries[0]?.bundle.version ?? "",
  };
}

export function packagesIn(
  { catalogs, problems }: Shop,
  words: string,
): { packages: PackageSummary[]; total: number; problems: readonly string[] } {
  const wanted = words.toLowerCase().match(/\S+/g) ?? [];
  const matches = ({ name, displayName, description, keywords }: CatalogPackage): boolean =>
    wanted.every((word) =>
      [name, displayName, description, ...keywords].join(" ").toLowerCase().includes(word),
    );
  const found = catalogs
    .flatMap((catalog) =>
      [...catalog.packages.values()].filter(matches).map((each) => summary(catalog, each)),
    )
    .sort((a, b) => a.name.localeCompare(b.name, "en"));
  return { packages: found.slice(0, MOST_PACKAGES), total: found.length, problems };
}

/** With the audit of one version, as installed to watch as much as it can. */
export async function packageOf(
  { catalogs }: Shop,
  catalogName: string,
  name: string,
  version: string,
): Promise<PackageView> {
  const catalog = catalogs.find((each) => each.name === catalogName);
  const found = catalog?.packages.get(name);
  const entries =
    found?.channels.flatMap((channel) =>
      channel.entries.map(({ bundle }) => ({ entry: bundle, channel: channel.name })),
    ) ?? [];
  const chosen = entries.find(({ entry }) => !version || entry.version === version);
  if (!catalog || !found || !chosen)
    throw new SetpointError(`The catalog ${catalogName} has no ${name} ${version}`.trim());
  const view = {
    ...summary(catalog, found),
    version: chosen.entry.version,
    channels: found.channels.map((channel) => ({
      name: channel.name,
      versions: channel.entries.map(({ bundle }) => bundle.version),
    })),
    provides: [...new Set(chosen.entry.provides.map(({ kind }) => kind))],
  };
  try {
    // A shipped operator's image is built at install, and then named by its digest.
    const { bundle } = await bundleFor(
      { ...chosen, catalog } as Parameters<typeof bundleFor>[0],
      (_file, operator) => `${operator.name}@sha256:${"0".repeat(64)}`,
    );
    const namespace = "operators";
    const [widest] = installModes(bundle);
    const targets = targetsOf(
      bundle,
      namespace,
      widest === "SingleNamespace" || widest === "MultiNamespace" ? ["tenant"] : undefined,
    );
    const objects = renderBundle(bundle, { namespace, targets }).flatMap(({ origin, object }) =>
      origin === "condition" ? [] : object,
    );
    return {
      ...view,
      capabilities: bundle.csv.metadata.annotations?.capabilities,
      findings: auditObjects(objects, { namespace }),
    };
  } catch (error) {
    return { ...view, problem: messageOf(error) };
  }
}

export async function installationsOf(client: Client): Promise<InstallationView[]> {
  const all = await installationsIn(client, undefined).catch((error: unknown) =>
    isApiError(error, 403)
      ? installationsIn(client, client.namespace).catch(() => [])
      : Promise.reject(error),
  );
  return (all ?? []).map((each) => {
    const { version, plan } = (each.status ?? {}) as { version?: string; plan?: PlanView };
    const { approved } = each.spec as { approved?: string };
    return {
      ...summaryOf(Installation, each as Stored),
      package: each.spec.package,
      version,
      plan,
      isApproved: approved !== undefined && approved === plan?.id,
    };
  });
}

/** Only the very plan that was shown. */
export async function approve(client: Client, namespace: string, name: string, id: string): Promise<void> {
  const { metadata, status } = await client.get(Installation, name, { namespace });
  if ((status?.plan as PlanView | undefined)?.id !== id)
    throw new SetpointError("The plan has changed since it was shown: read it again.");
  await client.patch(
    Installation,
    name,
    { metadata: { uid: metadata.uid }, spec: { approved: id } },
    { namespace },
  );
}
