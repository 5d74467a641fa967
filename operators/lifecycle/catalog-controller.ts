import { type Context, type Controller, controller, milliseconds, type ObjectOf, only } from "setpoint";
import type { Client } from "setpoint/client";
import { Secret } from "setpoint/kinds";
import { bundleCount, type LoadedCatalog, loadCatalog, problemText, remoteSource } from "setpoint/lifecycle";
import { Catalog, PULL_SECRET, SHARED_WITH } from "./catalog.ts";
import type { Shelf } from "./catalog-shelf.ts";

const SHOWN_PROBLEMS = 20;

/** Keeps each Catalog's content on the shelf, and looks for newer content at its interval. */
export function catalogController(shelf: Shelf): Controller {
  return controller(Catalog, {
    reads: [only(Catalog)],
    permissions: [{ kind: Secret, verbs: ["get"], names: [PULL_SECRET] }],
    concurrency: 4,
    timeout: "15m",
    async reconcile(catalog, ctx) {
      shelf.keepOnly((await ctx.list(Catalog)).map(({ metadata }) => metadata.uid));
      try {
        shelf.put(catalog, await fetchContent(catalog, shelf, ctx));
      } catch (error) {
        // The failure is the source's, and is tried again. What was read before still serves.
        ctx.signal.throwIfAborted();
        report(shelf.get(catalog), ctx);
        throw error;
      }
      report(shelf.get(catalog), ctx);
      const { source, interval, pullSecretNamespace } = catalog.spec;
      const pinned = source.digest !== undefined || source.image?.includes("@");
      // A pull secret may be renewed or withdrawn, even where the content cannot change.
      if (!pinned || pullSecretNamespace) ctx.requeueAfter(Math.max(milliseconds(interval), 1000));
    },
  });
}

type Ctx = Pick<Context<typeof Catalog>, "client" | "signal" | "status" | "condition">;

async function fetchContent(
  catalog: ObjectOf<typeof Catalog>,
  shelf: Shelf,
  ctx: Ctx,
): Promise<LoadedCatalog> {
  const { metadata, spec } = catalog;
  const namespace = spec.pullSecretNamespace;
  const dockerConfig = namespace && (await pullSecret(ctx.client, namespace, metadata.name));
  const { source, access } = remoteSource(spec.source, { dockerConfig });
  const previous = shelf.get(catalog);
  // Even if all else fails, a login that was withdrawn is not used again.
  if (previous) shelf.put(catalog, { ...previous, access });
  if (namespace && dockerConfig === undefined) {
    throw new Error(
      `There is no pull secret ${namespace}/${PULL_SECRET} for this Catalog: make one with "kubectl create secret docker-registry", and annotate it ${SHARED_WITH}=${metadata.name}.`,
    );
  }
  return loadCatalog(source, { ...access, name: metadata.name, previous, signal: ctx.signal });
}

/** A Secret's owner must name the Catalog, or its author could use logins that they cannot read. */
async function pullSecret(client: Client, namespace: string, catalog: string): Promise<string | undefined> {
  const secret = await client.find(Secret, PULL_SECRET, { namespace });
  const allowed = secret?.metadata.annotations?.[SHARED_WITH]?.split(",").map((name) => name.trim());
  const config = allowed?.includes(catalog) ? secret?.data?.[".dockerconfigjson"] : undefined;
  return config && Buffer.from(config, "base64").toString();
}

function report(content: LoadedCatalog | undefined, ctx: Ctx): void {
  ctx.condition("Serving", { status: content !== undefined, reason: content ? "Loaded" : "NotLoaded" });
  if (!content) {
    ctx.condition("Valid", null);
    return ctx.status({ digest: null, packages: null, bundles: null, problems: null });
  }
  const { digest, packages, problems } = content;
  const valid = problems.length === 0;
  ctx.condition("Valid", {
    status: valid,
    reason: valid ? "Valid" : "PartsLeftOut",
    message: valid ? "" : `Packages or files left out: ${problems.length}. See status.problems.`,
  });
  ctx.status({
    digest,
    packages: packages.size,
    bundles: bundleCount(content),
    problems: valid ? null : problems.slice(0, SHOWN_PROBLEMS).map(problemText),
  });
}
