import { childName } from "setpoint";
import { type Client, isApiError } from "setpoint/client";
import { dependencyTargets, type Next } from "setpoint/lifecycle";
import { Installation } from "./installation.ts";
import type { Ctx, Installed } from "./installation-context.ts";

/** Makes an Installation for each dependency that has none, and resolves to the names of those to wait for. */
export async function ensureDependencies(
  { metadata, spec, status }: Installed,
  dependencies: NonNullable<Next["dependencies"]>,
  client: Client,
  ctx: Ctx,
): Promise<string[]> {
  if (dependencies.length === 0) return [];
  const all = await ctx.list(Installation);
  const { serviceAccountName, audit, timeout, settle } = spec;
  const names: string[] = [];
  for (const { entry, catalog } of dependencies) {
    const existing = all.find((other) => other.spec.package === entry.package);
    const name = existing?.metadata.name ?? childName(entry.package);
    names.push(name);
    if (existing) continue;
    const watchNamespaces = dependencyTargets(entry, metadata.namespace ?? "", spec.watchNamespaces);
    // An operator that an upgrade brings in is all new permissions.
    const approval = status?.version && spec.approval === "NewPermissions" ? "Manual" : spec.approval;
    const wanted = { package: entry.package, catalog: catalog.name, version: entry.version };
    await client
      .create(Installation, {
        metadata: { name },
        spec: { ...wanted, serviceAccountName, watchNamespaces, approval, audit, timeout, settle },
      })
      .catch((error: unknown) => (isApiError(error, 409) ? undefined : Promise.reject(error)));
  }
  return names.filter((name) => !waitsFor(all, name, metadata.name));
}

/** Of operators that need each other, one must go first. */
function waitsFor(all: readonly Installed[], name: string, awaited: string): boolean {
  const reached = new Set([name]);
  for (const each of reached)
    for (const next of all.find(({ metadata }) => metadata.name === each)?.status?.dependencies ?? [])
      reached.add(next);
  return name !== awaited && reached.has(awaited);
}
