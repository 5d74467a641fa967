// The backups that a cluster asks for itself, and the EtcdBackups that retention has left with no data.
import { runsOrProblem, stampOf } from "setpoint/stateful";
import type { Ctx } from "../cluster/context.ts";
import type { State } from "../decide/state.ts";
import { EtcdBackup } from "../kinds/backup.ts";
import type { EtcdCluster } from "../kinds/cluster.ts";
import { labelsOf } from "../names.ts";
import { viewOfBackup } from "./view.ts";

const SCHEDULED = "scheduled";

/** Backups outlive their cluster, whatever its deletion policy. */
export async function requestBackup(
  { metadata }: EtcdCluster,
  name: string,
  retention: EtcdBackup["spec"]["retention"],
  ctx: Ctx,
): Promise<void> {
  const backup = {
    metadata: { name, labels: labelsOf(metadata.name) },
    spec: { cluster: metadata.name, retention },
  };
  await ctx.create(EtcdBackup, backup, { retain: true, adopt: true });
}

/** Of the runs that were missed, the latest is made up for. It replaces one that is failing, and waits for one that is not. */
export async function scheduleBackups(
  cluster: EtcdCluster,
  state: State,
  backups: readonly EtcdBackup[],
  ctx: Ctx,
): Promise<void> {
  const { metadata, spec, status } = cluster;
  const { due = 0, next } = runsOrProblem(state.now, spec.backup);
  if (!next || !spec.backup) return;
  ctx.requeueAfter(next - state.now);
  if (!state.group || due <= Date.parse(status?.lastScheduleTime ?? metadata.creationTimestamp)) return;
  const name = `${metadata.name}-${stampOf(due)}`;
  const unfinished = seriesOf(state, backups, SCHEDULED).filter(
    (each) => !each.status?.completedAt && each.metadata.name !== name,
  );
  if (unfinished.some((each) => !viewOfBackup(each, metadata.name, state.ledger.lineage).problem)) return;
  await requestBackup(cluster, name, { series: SCHEDULED, keep: spec.backup.keep }, ctx);
  ctx.status({ lastScheduleTime: new Date(due).toISOString() });
  // The newest failure stays until the next, so that the trouble does not seem to pass at each run.
  for (const backup of unfinished.slice(1)) await ctx.delete(EtcdBackup, backup);
}

export async function pruneBackups(state: State, backups: readonly EtcdBackup[], ctx: Ctx): Promise<void> {
  if (state.ledger.recovering) return;
  for (const series of new Set(backups.flatMap(({ spec }) => spec.retention?.series ?? []))) {
    for (const backup of expiredOf(seriesOf(state, backups, series))) await ctx.delete(EtcdBackup, backup);
  }
}

/** Of one series, newest first: those whose object is gone, those on volumes past the count, and overtaken failures. */
export function expiredOf(series: readonly EtcdBackup[]): EtcdBackup[] {
  const done = series.filter(({ status }) => status?.completedAt);
  const [newest] = done;
  if (!newest) return [];
  const { oldestKeptKey = "", s3 } = newest.status ?? {};
  const folder = oldestKeptKey.slice(0, oldestKeptKey.lastIndexOf("/") + 1);
  return series.slice(series.indexOf(newest) + 1).filter((backup) => {
    const { completedAt, claim, key = "", s3: place } = backup.status ?? {};
    if (!completedAt) return true;
    if (claim) return done.indexOf(backup) >= (newest.spec.retention?.keep ?? Infinity);
    return (
      place?.endpoint === s3?.endpoint &&
      place?.bucket === s3?.bucket &&
      key.startsWith(folder) &&
      key < oldestKeptKey
    );
  });
}

function seriesOf({ place, ledger }: State, backups: readonly EtcdBackup[], series: string): EtcdBackup[] {
  const order = ({ metadata }: EtcdBackup): string => `${metadata.creationTimestamp} ${metadata.name}`;
  return backups
    .filter(
      (each) => each.spec.retention?.series === series && viewOfBackup(each, place.name, ledger.lineage).ours,
    )
    .sort((a, b) => (order(a) < order(b) ? 1 : -1));
}
