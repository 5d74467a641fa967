import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { UnknownObject } from "setpoint";
import type { Client } from "setpoint/client";
import { findHelm, readObjects, renderChart, type Workspace } from "setpoint/engines";
import type { Checkout } from "./git.ts";
import type { GitSync } from "./kind.ts";

const MAX_OBJECTS = 1000;

/** The objects that a folder asks for. */
export async function render(
  work: Workspace,
  checkout: Checkout,
  sync: GitSync,
  client: Client,
): Promise<UnknownObject[]> {
  const isChart = checkout.files.includes("Chart.yaml");
  const objects = await (isChart ? fromChart(work, checkout, sync, client) : fromManifests(checkout));
  // That is more often a wrong path than a wish to delete everything.
  if (objects.length === 0) throw new Error(`"${sync.spec.path}" holds no objects: check spec.path.`);
  if (objects.length > MAX_OBJECTS)
    throw new Error(`There are more than ${MAX_OBJECTS} objects: share them between several GitSyncs.`);
  return objects;
}

async function fromManifests({ folder, files }: Checkout): Promise<UnknownObject[]> {
  const objects: UnknownObject[][] = [];
  for (const file of files.filter((name) => /\.(ya?ml|json)$/i.test(name) && !/(^|\/)\./.test(name))) {
    if (/(^|\/)kustomization\.ya?ml$/.test(file))
      throw new Error(`${file} is not supported: commit what kustomize prints.`);
    objects.push(readObjects(await readFile(join(folder, file)), file));
  }
  return objects.flat();
}

async function fromChart(
  work: Workspace,
  { folder }: Checkout,
  { metadata, spec }: GitSync,
  client: Client,
): Promise<UnknownObject[]> {
  const kinds = await client.discover();
  const { objects, hooks } = await renderChart(work, findHelm(), {
    chart: folder,
    values: spec.values,
    release: metadata.name,
    namespace: client.namespace,
    kubeVersion: (await client.request<{ gitVersion: string }>({ path: "/version" })).gitVersion,
    apiVersions: [...new Set(kinds.flatMap(({ apiVersion, kind }) => [apiVersion, `${apiVersion}/${kind}`]))],
  });
  const [hook] = hooks;
  if (!hook) return objects;
  throw new Error(
    `${hook.kind} ${hook.metadata?.name} is a Helm hook, which a GitSync cannot run: turn it off, or use the Helm engine.`,
  );
}
