// The scheduled drill: a Pod that restores the newest backup, and whose verdict goes into the status.

import { Pod } from "setpoint/kinds";
import { runsOrProblem } from "setpoint/stateful";
import type { Ctx } from "../cluster/context.ts";
import { named, type Sight, verdictOf } from "../cluster/observe.ts";
import type { BackupFigures } from "../cluster/report.ts";
import { drillPod, taskName } from "../cluster/task-pods.ts";
import { claimSpecOf } from "../cluster/volumes.ts";
import { primaryOf } from "../decide/facts.ts";
import type { PostgresCluster } from "../kinds/cluster.ts";
import { LAUNCH_ANNOTATION } from "../names.ts";
import { completedIn } from "./schedule.ts";

export async function tendDrill(
  cluster: PostgresCluster,
  sight: Sight,
  ctx: Ctx,
): Promise<Pick<BackupFigures, "drill_failing">> {
  const { name, ledger, now } = sight.state;
  const { archive, major } = ledger;
  const schedule = cluster.spec.backup?.drill;
  const { due = 0, next, problem } = runsOrProblem(now, { ...cluster.spec.backup, schedule });
  const pod = named(sight.pods, taskName(name, "drill"));
  const mark = pod?.metadata.annotations?.[LAUNCH_ANNOTATION];
  let last = cluster.status?.lastDrill;
  const verdict = pod && !pod.metadata.deletionTimestamp ? verdictOf(pod) : undefined;

  // The Pod goes only once its verdict is in the stored status.
  if (pod && (!schedule || mark === last?.time)) await ctx.delete(Pod, pod);
  else if (verdict && mark) {
    last = { time: mark, passed: verdict.passed, message: verdict.message };
    ctx.status({ lastDrill: last });
    ctx.event(last.passed ? "DrillPassed" : "DrillFailed", last.message, last.passed ? "Normal" : "Warning");
    ctx.requeueAfter("1s");
  }
  const isDue = due > Date.parse(last?.time ?? cluster.metadata.creationTimestamp);
  if (!pod && isDue && archive && completedIn(archive, sight.backups).length > 0) {
    const { launch, parameters } = primaryOf(sight.state);
    const common = { cluster: name, launch, mark: new Date(now).toISOString() };
    await ctx.create(Pod, drillPod(common, { archive, major, parameters }, claimSpecOf(cluster, sight)));
  }
  if (next) ctx.requeueAfter(next - now);

  const outcome = last && {
    status: last.passed,
    reason: last.passed ? "DrillPassed" : "DrillFailed",
    message: last.message,
  };
  const condition = problem
    ? { status: false, reason: "InvalidSchedule", message: problem }
    : schedule && outcome;
  ctx.condition("Restorable", condition || null);
  return { drill_failing: Number(Boolean(condition && !condition.status)) };
}
