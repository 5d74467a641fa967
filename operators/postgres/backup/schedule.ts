// The backups that a cluster asks for itself, and the PostgresBackups that retention has left with no data.
import { problemOfBackup, runsOrProblem, stampOf } from "setpoint/stateful";
import type { Ctx } from "../cluster/context.ts";
import type { Sight } from "../cluster/observe.ts";
import type { BackupFigures } from "../cluster/report.ts";
import { isServing } from "../decide/facts.ts";
import { PostgresBackup } from "../kinds/backup.ts";
import type { PostgresCluster } from "../kinds/cluster.ts";
import type { Archive } from "../ledger.ts";
import { digestOf } from "../messages.ts";
import { labelsOf } from "../names.ts";

export function upgradeBackupName(cluster: string, since: number): string {
  return `${cluster}-upgrade-${stampOf(since)}`;
}

/** Backups outlive their cluster, whatever its deletion policy. */
export async function requestBackup(cluster: string, name: string, ctx: Ctx): Promise<void> {
  await ctx.create(
    PostgresBackup,
    { metadata: { name, labels: labelsOf(cluster) }, spec: { cluster } },
    { retain: true, adopt: true },
  );
}

/** The completed backups in this archive, the newest first. */
export function completedIn({ s3, folder }: Archive, backups: readonly PostgresBackup[]): PostgresBackup[] {
  const time = ({ status }: PostgresBackup): number => Date.parse(status?.completedAt ?? "");
  return backups
    .filter(
      ({ status }) =>
        status?.completedAt &&
        status.folder === folder &&
        status.s3?.endpoint === s3.endpoint &&
        status.s3.bucket === s3.bucket,
    )
    .sort((a, b) => time(b) - time(a));
}

export async function tendBackups(
  cluster: PostgresCluster,
  { state, backups }: Sight,
  ctx: Ctx,
): Promise<Omit<BackupFigures, "drill_failing">> {
  const { name, ledger, now } = state;
  const { archive } = ledger;
  const { due = 0, next = 0, problem: invalid } = runsOrProblem(now, cluster.spec.backup);
  const done = archive ? completedIn(archive, backups) : [];
  const unfinished = backups.filter(({ status }) => !status?.completedAt);
  const isOwn = ({ metadata }: PostgresBackup): boolean =>
    Object.entries(ctx.labels).every(([key, value]) => metadata.labels?.[key] === value);
  const [newest] = done;
  const { completedAt, oldestKept } = newest?.status ?? {};
  const isOvertaken = ({ metadata }: PostgresBackup): boolean =>
    metadata.creationTimestamp < (newest?.metadata.creationTimestamp ?? "");
  const failing = unfinished
    .filter((each) => !isOvertaken(each))
    .flatMap((each) => problemOfBackup(each) ?? []);

  if (next) ctx.requeueAfter(next - now);
  if (archive && isServing(state) && ledger.open && ledger.upgrade?.stage !== "running") {
    // Of the runs that were missed, the latest is made up for. One that is failing goes on trying in its place.
    const isDue = due > Date.parse(cluster.status?.lastScheduleTime ?? cluster.metadata.creationTimestamp);
    const isBusy = unfinished.some((each) => isOwn(each) || !problemOfBackup(each));
    if (isDue && !isBusy) {
      await requestBackup(name, `${name}-${stampOf(due)}`, ctx);
      ctx.status({ lastScheduleTime: new Date(due).toISOString() });
    }
    // An archive is of no use until it has a base backup.
    else if (!newest && !isBusy)
      await requestBackup(
        name,
        `${name}-first-${digestOf([archive.s3.endpoint, archive.s3.bucket, archive.folder]).slice(0, 8)}`,
        ctx,
      );
  }
  for (const backup of done)
    if ((backup.status?.completedAt ?? "") < (oldestKept ?? "")) await ctx.delete(PostgresBackup, backup);

  ctx.status({
    lastBackup: newest && completedAt ? { name: newest.metadata.name, time: completedAt } : null,
    restorableFrom: oldestKept ?? done.at(-1)?.status?.completedAt ?? null,
  });
  const [reason, message] = invalid
    ? ["InvalidSchedule", invalid]
    : failing[0]
      ? ["BackupFailing", failing[0]]
      : newest
        ? []
        : ["NoBackupYet", "The first base backup has yet to be completed."];
  ctx.condition("BackedUp", archive ? { status: !reason, reason: reason ?? "Verified", message } : null);
  return {
    backup_failing: Number(Boolean(archive && (invalid || failing[0]))),
    backup_interval_seconds: (next - due) / 1000,
    last_backup_timestamp_seconds: Date.parse(completedAt ?? "") / 1000 || 0,
  };
}
