import { Pod, Secret, type StatefulSet } from "setpoint/kinds";
import { podState } from "setpoint/stateful";
import { type Report, reportIn } from "../exchange/report.ts";
import { type App, baseName, labelsOf, reportName, setName, VERSION_ANNOTATION } from "../names.ts";
import type { Ctx } from "./access.ts";
import type { Seat } from "./rollout.ts";
import type { Parent } from "./workload.ts";

/** A Pod that should exist, and what its helper last said. */
export interface Replica {
  readonly name: string;
  readonly shard: number;
  /** It may be from an earlier Pod of this name. */
  readonly lastReport: Report | undefined;
}

export interface Server extends Replica, Seat {
  readonly uid: string | undefined;
  /** From this very Pod. */
  readonly report: Report | undefined;
  /** Its StatefulSet's controller has seen today's spec. */
  readonly isSetCurrent: boolean;
}

/** Gives each Pod a Secret to report in, and reads it. */
export async function replicasOf(
  { metadata, spec }: Parent,
  app: App,
  shards: number,
  ctx: Ctx,
): Promise<Replica[]> {
  const replicas: Replica[] = [];
  const labels = labelsOf(metadata.name, app);
  for (let shard = 0; shard < shards; shard++) {
    for (let at = 0; at < spec.replicas; at++) {
      const name = `${setName(baseName(metadata.name, app), shard)}-${at}`;
      const { data } = await ctx.apply(Secret, { metadata: { name: reportName(name), labels } });
      replicas.push({ name, shard, lastReport: reportIn(data) });
    }
  }
  return replicas;
}

/** Both programs end with a line of logfmt that has the cause. */
function explain(lines: readonly string[]): string | undefined {
  const line = lines.findLast((each) => /level=error|error:|^panic/i.test(each)) ?? lines.at(-1);
  return line?.replace(/^(ts|time)=\S+ /, "");
}

export async function observe(
  replicas: readonly Replica[],
  sets: readonly (StatefulSet | undefined)[],
  ctx: Ctx,
): Promise<Server[]> {
  const pods = await ctx.list(Pod, { labels: ctx.labels });
  return replicas.map((replica) => {
    const { metadata, status } = sets[replica.shard] ?? {};
    const isSetCurrent =
      Boolean(status?.updateRevision) && status?.observedGeneration === metadata?.generation;
    const pod = pods.find((each) => each.metadata.name === replica.name && !each.metadata.deletionTimestamp);
    if (!pod) return { ...replica, isSetCurrent, uid: undefined, report: undefined };
    const { uid, labels } = pod.metadata;
    const { ready, problem } = podState(pod, explain);
    const outdated = isSetCurrent && labels?.["controller-revision-hash"] !== status?.updateRevision;
    const report = replica.lastReport?.uid === uid ? replica.lastReport : undefined;
    return { ...replica, isSetCurrent, uid, report, pod: { ready, problem, outdated } };
  });
}

/** The version to write the configuration for: during an upgrade, the Pods that are left must understand it. */
export async function oldestVersion({ spec }: Parent, ctx: Ctx): Promise<string> {
  const running = (await ctx.list(Pod, { labels: ctx.labels }))
    .filter(({ status }) => status?.phase === "Running")
    .flatMap(({ metadata }) => metadata.annotations?.[VERSION_ANNOTATION]?.match(/^\d+\.\d+\.\d+$/) ?? []);
  const older = (a: string, b: string): string => (a.localeCompare(b, "en", { numeric: true }) <= 0 ? a : b);
  return running.reduce(older, spec.version);
}
