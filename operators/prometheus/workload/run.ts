import { formatSelector, type Waiting } from "setpoint";
import { Pod, PodDisruptionBudget, Service, StatefulSet } from "setpoint/kinds";
import { baseName, labelsOf, PORTS, peersName, setName } from "../names.ts";
import type { Ctx } from "./access.ts";
import { observe, replicasOf, type Server } from "./observe.ts";
import { publish } from "./publish.ts";
import { nextMove } from "./rollout.ts";
import { applyStatefulSet, remove } from "./stateful-set.ts";
import { tendVolumes } from "./volumes.ts";
import type { Parent, Workload } from "./workload.ts";

export interface Running {
  readonly servers: readonly Server[];
  /** For the reconcile to return. */
  readonly outcome: Waiting | undefined;
}

/** Keeps a Prometheus's or an Alertmanager's servers running, up to date and configured. */
export async function runServers(parent: Parent, ctx: Ctx, workload: Workload): Promise<Running> {
  const { app, shards = 1 } = workload;
  const replicas = await replicasOf(parent, app, shards, ctx);
  const revision = await publish(parent, workload, replicas, ctx);
  await applyServices(parent, workload, ctx);

  const sets: (StatefulSet | undefined)[] = [];
  for (let shard = 0; shard < shards; shard++)
    sets.push(await applyStatefulSet(parent, workload, shard, ctx));
  const names = sets.map((_, shard) => setName(baseName(parent.metadata.name, app), shard));
  for (const set of await ctx.children(StatefulSet))
    if (!names.includes(set.metadata.name)) await ctx.delete(StatefulSet, set);

  const servers = await observe(replicas, sets, ctx);
  await tendVolumes(parent, servers, ctx);
  const count = (test: (server: Server) => unknown): number =>
    Math.min(...sets.map((_, at) => servers.filter((each) => each.shard === at && test(each)).length));
  ctx.status({
    replicas: count(({ pod }) => pod),
    readyReplicas: count(({ pod }) => pod?.ready),
    selector: formatSelector(ctx.labels),
    endpoint: `http://${workload.service}.${parent.metadata.namespace}.svc:${PORTS[app]}`,
    revision: revision ?? null,
  });
  const loading = reportLoading(servers, revision, ctx);
  const rolling =
    sets.every(Boolean) && servers.every(({ isSetCurrent }) => isSetCurrent)
      ? await roll(servers, ctx)
      : { reason: "RollingOut", message: "Waiting for Kubernetes to take up the StatefulSet." };
  if (!rolling && servers.length > 0) ctx.status({ version: parent.spec.version });
  const first = loading?.reason === "ConfigRefused" ? loading : (rolling ?? loading);
  return { servers, outcome: first && ctx.waiting(first.reason, first.message) };
}

async function roll(servers: readonly Server[], ctx: Ctx): Promise<Waiting | undefined> {
  const { replace, waiting } = nextMove(servers);
  for (const { name, uid } of servers.filter((each) => replace.includes(each.name))) {
    await remove(ctx.client, Pod, { name, uid });
    ctx.event("Replacing", `Replacing ${name}, which has an earlier spec.`);
  }
  return waiting;
}

/** A Pod that is down loads the latest when it starts, so the condition goes by those that serve. */
function reportLoading(
  servers: readonly Server[],
  revision: string | undefined,
  ctx: Ctx,
): Waiting | undefined {
  const stateOf = ({ report }: Server): string | undefined =>
    report?.revision === revision ? report?.state : undefined;
  const refusing = servers.find((each) => stateOf(each) === "Refused");
  const serving = servers.filter(({ pod }) => pod?.ready);
  const late = serving.filter((each) => stateOf(each) !== "Loaded").map(({ name }) => name);
  const fault = refusing
    ? { reason: "ConfigRefused", message: `${refusing.name}: ${refusing.report?.problem}` }
    : late.length > 0
      ? { reason: "Loading", message: `Waiting for ${late.join(", ")} to load the configuration.` }
      : undefined;
  if (fault) ctx.condition("ConfigLoaded", { status: false, ...fault });
  else if (serving.length === 0) ctx.condition("ConfigLoaded", { status: "Unknown", reason: "NoServer" });
  else {
    ctx.condition("ConfigLoaded", { status: true, reason: "Loaded" });
    ctx.status({ loadedRevision: revision });
  }
  return fault;
}

async function applyServices({ metadata: { name } }: Parent, workload: Workload, ctx: Ctx): Promise<void> {
  const { app, service, ports } = workload;
  const labels = labelsOf(name, app);
  const selector = ctx.labels;
  await ctx.apply(Service, {
    metadata: { name: service, labels },
    // Replicas scrape at different moments, so a graph would jump if its queries took turns.
    spec: { selector, sessionAffinity: "ClientIP", ports: ports.filter((each) => each.name === "web") },
  });
  await ctx.apply(Service, {
    metadata: { name: peersName(name, app), labels: { ...labels, "app.kubernetes.io/component": "peers" } },
    spec: { selector, clusterIP: "None", publishNotReadyAddresses: true, ports: [...ports] },
  });
  await ctx.apply(PodDisruptionBudget, {
    metadata: { name: baseName(name, app), labels },
    spec: {
      selector: { matchLabels: selector },
      maxUnavailable: 1,
      unhealthyPodEvictionPolicy: "AlwaysAllow",
    },
  });
}
