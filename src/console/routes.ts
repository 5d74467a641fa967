// What the page can ask for. Everything is done with the user's own credentials.
import type { CatalogFlags } from "../cli/catalog/flags.ts";
import type { Client } from "../client/api.ts";
import { csvOf } from "../metering/columns.ts";
import { usageReport } from "../metering/meter-client.ts";
import { SetpointError } from "../wire/errors.ts";
import { approve, installationsOf, openShop, packageOf, packagesIn } from "./catalog.ts";
import type { Inventory } from "./inventory.ts";
import type { Overview } from "./model.ts";
import { operatorsOf, runnersOf } from "./operators.ts";
import { type Target, timelineOf, viewOf } from "./resource.ts";
import { search } from "./search.ts";

/** `given` has "" for what is absent. */
export type Route = (given: (name: string) => string) => unknown;

/** A failure is not kept. */
function keptFor<T>(lifetime: number, load: () => Promise<T>): () => Promise<T> {
  let kept: { value: Promise<T>; until: number } | undefined;
  return () => {
    if (!kept || performance.now() > kept.until) {
      kept = { value: load(), until: performance.now() + lifetime };
      kept.value.catch(() => (kept = undefined));
    }
    return kept.value;
  };
}

/** By method and path. */
export function routesOf(client: Client, inventory: Inventory, flags: CatalogFlags): Map<string, Route> {
  const runners = keptFor(5000, () => runnersOf(client));
  const shop = keptFor(10 * 60_000, () => openShop(client, flags));
  const targetOf = (given: Parameters<Route>[0]): Target => {
    // Only custom kinds have a shelf, so a Secret cannot be asked for.
    const { kind } = inventory.shelves.get(given("type")) ?? {};
    if (!kind) throw new SetpointError(`The cluster has no custom kind ${given("type")}.`);
    return { kind, namespace: given("namespace") || undefined, name: given("name") };
  };
  const routes: Record<string, Route> = {
    "GET /api/overview": async (): Promise<Overview> => ({
      server: client.server,
      operators: operatorsOf(inventory.shelves, await runners()),
      notes: [...inventory.notes.values()],
    }),
    "GET /api/resources": (given) =>
      search(inventory.shelves, {
        words: given("q"),
        types: given("types").split(",").filter(Boolean),
        namespace: given("namespace"),
        health: given("health"),
        offset: Math.max(Number(given("offset")) || 0, 0),
      }),
    "GET /api/resource": (given) => viewOf(client, inventory, targetOf(given)),
    "GET /api/timeline": (given) => timelineOf(client, targetOf(given)),
    "GET /api/packages": async (given) => packagesIn(await shop(), given("q")),
    "GET /api/package": async (given) =>
      packageOf(await shop(), given("catalog"), given("name"), given("version")),
    "GET /api/installations": () => installationsOf(client),
    "POST /api/approve": (given) =>
      approve(client, given("namespace"), given("name"), given("plan")).then(() => ({})),
    "GET /api/usage": async (given) => {
      const from = new Date(Date.now() - (Number(given("hours")) || 24) * 3_600_000).toISOString();
      const report = await usageReport(client, { by: [given("by")], from, series: !given("csv") });
      return given("csv")
        ? csvOf(report)
        : { ...report, rows: report.rows.slice(0, 100), count: report.rows.length };
    },
  };
  return new Map(Object.entries(routes));
}
