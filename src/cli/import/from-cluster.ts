import type { Client } from "../../client/index.ts";
import { CustomResourceDefinition as CRD } from "../../kinds/index.ts";
import { SetpointError } from "../../wire/errors.ts";
import type { Found } from "./crd.ts";

/** The CRDs that have these names or groups, or all of them if none is given. */
export async function crdsInCluster(client: Client, wanted: readonly string[]): Promise<Found[]> {
  const source = client.server;
  if (wanted.length === 0) {
    // A CRD can be megabytes long.
    const { items } = await client.list(CRD, { pageSize: 50 });
    if (items.length === 0)
      throw new SetpointError(`${source} has no CRDs: check the context, or install some.`);
    return items.map((crd) => ({ crd, source }));
  }
  const found: Found[] = [];
  for (const each of new Set(wanted)) {
    // Asked for by name first, which needs no permission to list.
    const named = await client.find(CRD, each);
    if (named) found.push({ crd: named, source });
    else
      for (const name of await namesInGroup(client, each))
        found.push({ crd: await client.get(CRD, name), source });
  }
  return found;
}

async function namesInGroup(client: Client, group: string): Promise<string[]> {
  const all = (await client.list(CRD, { metadataOnly: true })).items.map(({ metadata }) => metadata.name);
  const names = all.filter((name) => name.slice(name.indexOf(".") + 1) === group);
  if (names.length > 0) return names;
  const near = all.filter((name) => name.includes(group)).slice(0, 5);
  const remedy = near.length > 0 ? `try ${near.join(" or ")}` : 'see "kubectl get crds"';
  throw new SetpointError(`${client.server} has no CRD or group named ${group}: ${remedy}.`);
}
