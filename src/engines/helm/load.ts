// Makes a controller of each entry of watches.yaml that has a chart.
import * as z from "zod";
import { environment } from "../../client/environment.ts";
import { Secret } from "../../kinds/index.ts";
import type { Context } from "../../runtime/context.ts";
import { type Controller, controller } from "../../runtime/controller.ts";
import type { Kind } from "../../schema/kind.ts";
import { only } from "../../schema/only.ts";
import { type Engine, type EngineKind, type Project, type Source, WATCH_KEYS } from "../files/index.ts";
import { ChartError } from "../programs/chart-files.ts";
import { type Chart, openChart } from "./chart/chart.ts";
import { eachOnce, needsOf } from "./chart/needs.ts";
import { schemaOf } from "./chart/schema.ts";
import { FINALIZER, finalize } from "./finalize.ts";
import { overridesOf } from "./overrides.ts";
import { reconcile } from "./reconcile.ts";
import { Helm, HOOKS_PER_RUN } from "./release/helm.ts";
import { type Blueprint, Site } from "./release/site.ts";

const scalar = z.union([z.string(), z.number(), z.boolean(), z.null()], { error: "must be text" });
const WATCH = z.strictObject({
  ...WATCH_KEYS,
  chart: z.string().min(1),
  overrideValues: z
    .record(
      z.string(),
      scalar.transform((value) => String(value ?? "")),
    )
    .nullish(),
  // Objects are always watched, and `lookup` always sees the cluster.
  watchDependentResources: z.boolean().nullish(),
  dryRunOption: z.enum(["", "none", "false", "true", "client", "server"]).nullish(),
});
const SECTION = z.strictObject({ keepGenerated: z.boolean().default(true) });
const STATUS = z.object({
  deployedRelease: z
    .object({ name: z.string(), chart: z.string(), version: z.string() })
    .partial()
    .describe("The Helm release that is deployed"),
});
const [CONCURRENCY, TIMEOUT, LONGEST] = [8, 300_000, 2 ** 31 - 1];

interface Watch {
  readonly source: Source;
  readonly written: z.output<typeof WATCH>;
  readonly chart: Chart;
  readonly kind: EngineKind;
}

export async function loadHelm(sources: Source[], project: Project): Promise<Engine> {
  const watches: Watch[] = [];
  for (const source of sources) watches.push(await readWatch(source, project));
  const helm = new Helm(project.settings.concurrency ?? CONCURRENCY);
  return {
    controllers: watches.map((watch) => controllerOf(watch, project, helm)),
    image: { files: watches.map(({ written }) => project.path(written.chart)), programs: ["helm"] },
  };
}

async function readWatch(source: Source, project: Project): Promise<Watch> {
  const written = source.parse(WATCH);
  const chart = await openChart(project.path(written.chart)).catch((error: unknown) => {
    if (!(error instanceof ChartError)) throw error;
    return source.at("chart").refuse(error.message.replace(/^The chart (\S+) /, "names $1, which "));
  });
  project.addCrds(chart.parts.flatMap(({ crds }) => crds));
  const kind = project.resource(
    {
      group: written.group,
      version: written.version,
      kind: written.kind,
      description: chart.description,
      spec: schemaOf(chart),
      partial: true,
      status: STATUS,
      columns: [{ name: "Version", jsonPath: ".status.deployedRelease.version" }],
    },
    source,
  );
  if (!kind.namespaced)
    source.refuse("is cluster-scoped, but a release needs a namespace: make its CRD Namespaced");
  return { source, written, chart, kind };
}

function controllerOf({ source, written, chart, kind }: Watch, project: Project, helm: Helm): Controller {
  const {
    owns,
    reads,
    permissions,
    otherNamespaces,
    concurrency = CONCURRENCY,
    timeout = TIMEOUT,
  } = project.settings;
  const needs = needsOf(chart, project);
  const kinds = eachOnce([...needs.kinds, ...owns]);
  const uses = [
    ...needs.uses,
    ...reads.map((each) => ({ kind: each, verbs: ["get", "list"] })),
    ...[...kinds, Secret].map((each) => ({
      kind: each,
      verbs: ["get", "list", "watch", "create", "update", "patch", "delete"],
    })),
  ];
  const blueprint: Blueprint = {
    kind,
    chart,
    overrides: overridesOf(written.overrideValues ?? {}, source.at("overrideValues"), environment()),
    kinds,
    otherNamespaces,
    access: uses,
    timeout: Math.min(timeout, LONGEST / 100),
    period: written.reconcilePeriod ?? 0,
    keepsGenerated: project.section("helm").parse(SECTION).keepGenerated,
    helm,
  };
  return controller<EngineKind, Kind, Kind>(kind, {
    owns: kinds,
    reads: [only(Secret)],
    permissions: [...uses, ...needs.grants, ...permissions],
    otherNamespaces,
    selector: written.selector,
    status: "standard",
    finalizer: FINALIZER,
    // Repairs go on while every helm is busy.
    concurrency: 4 * concurrency,
    // A reconcile may wait its turn, and then roll back, upgrade and roll back.
    timeout: 12 * (HOOKS_PER_RUN * blueprint.timeout + 60_000),
    check: () => helm.find(),
    reconcile: (object, ctx) => reconcile(new Site(blueprint, object, ctx as Context<EngineKind>)),
    finalize: (object, ctx) => finalize(new Site(blueprint, object, ctx as Context<EngineKind>)),
  });
}
