// All that the operator knows comes from the API server: it never connects to an instance.
import { conditionOf, type Stored } from "setpoint";
import { ConfigMap, Node, type PersistentVolumeClaim, Pod } from "setpoint/kinds";
import { holdClaims, podState, problemOfBackup, problemOfTask, resultOfTask } from "setpoint/stateful";
import { upgradeBackupName } from "../backup/schedule.ts";
import type { Member, State } from "../decide/state.ts";
import { PostgresBackup } from "../kinds/backup.ts";
import type { PostgresCluster } from "../kinds/cluster.ts";
import type { Entry, Ledger } from "../ledger.ts";
import { REPORT_KEY, reportIn } from "../messages.ts";
import { LAUNCH_ANNOTATION, ROLE_LABEL, reportName, SWITCH_ANNOTATION } from "../names.ts";
import type { Verdict } from "../tasks/messages.ts";
import { type Ctx, dataOptions } from "./context.ts";
import { newLineage } from "./open-ledger.ts";
import { taskName } from "./task-pods.ts";
import { isUnfit } from "./volumes.ts";
import { sourceOf, wantedOf } from "./wanted.ts";

/** The state for the rules, and the very objects that it was read from, for the acts. */
export interface Sight {
  readonly state: State;
  readonly pods: readonly Stored<Pod>[];
  readonly claims: readonly Stored<PersistentVolumeClaim>[];
  readonly backups: readonly PostgresBackup[];
}

export function named<T extends { readonly metadata: { readonly name: string } }>(
  all: readonly T[],
  name: string,
): T | undefined {
  return all.find(({ metadata }) => metadata.name === name);
}

export async function observe(cluster: PostgresCluster, ledger: Ledger, ctx: Ctx): Promise<Sight> {
  const { name, generation = 0, annotations } = cluster.metadata;
  const [pods, reports] = [await ctx.children(Pod), await ctx.children(ConfigMap)];
  const backups = (await ctx.list(PostgresBackup)).filter(({ spec }) => spec.cluster === name);
  const expected = ledger.instances.map((each) => ({ name: each.name, served: each.claim !== undefined }));
  const claims = await holdClaims(ctx, expected, dataOptions(cluster));

  const see = async (entry: Entry): Promise<Member> => {
    const [pod, claim] = [named(pods, entry.name), named(claims, entry.name)];
    const { uid, labels, annotations } = pod?.metadata ?? {};
    const view = pod && {
      ...podState(pod),
      launch: annotations?.[LAUNCH_ANNOTATION],
      role: labels?.[ROLE_LABEL],
    };
    const report = reportIn(named(reports, reportName(entry.name))?.data?.[REPORT_KEY]);
    const nodeName = view?.node ?? entry.node;
    const node = nodeName === undefined ? undefined : await ctx.get(Node, nodeName);
    const isUp = conditionOf(node, "Ready")?.status === "True";
    return {
      ...entry,
      pod: view,
      volume: claim && {
        uid: claim.metadata.uid,
        deleting: claim.metadata.deletionTimestamp !== undefined,
        unfit: isUnfit(claim, cluster),
      },
      report: report?.pod === uid && report?.epoch === ledger.epoch ? report : undefined,
      nodeLost: nodeName !== undefined && !isUp && !view?.ready,
      cordoned: node?.spec?.unschedulable ?? false,
    };
  };
  const backup = ledger.upgrade && named(backups, upgradeBackupName(name, ledger.upgrade.since));
  const state: State = {
    now: Date.now(),
    name,
    generation,
    spec: cluster.spec,
    wanted: wantedOf(cluster, ledger.lineage, ledger.systemID ? undefined : await sourceOf(cluster, ctx)),
    ledger,
    members: await Promise.all(ledger.instances.map(see)),
    switchTo: annotations?.[SWITCH_ANNOTATION],
    upgrade: {
      backup: backup && { done: backup.status?.completedAt !== undefined, problem: problemOfBackup(backup) },
      task: viewOfUpgrade(named(pods, taskName(name, "upgrade")), ledger),
      lineage: newLineage(),
    },
  };
  return { state, pods, claims, backups };
}

/** The Pod of an earlier attempt belongs to no stage, but holds the volume just the same. */
function viewOfUpgrade(pod: Stored<Pod> | undefined, { upgrade }: Ledger): State["upgrade"]["task"] {
  if (!pod) return undefined;
  const [stage = "", since] = pod.metadata.annotations?.[LAUNCH_ANNOTATION]?.split(" ") ?? [];
  return {
    stage,
    isCurrent: stage === upgrade?.stage && Number(since) === upgrade.since,
    terminating: podState(pod).terminating,
    verdict: verdictOf(pod),
  };
}

/** A task that cannot start has failed as much as one that says so. */
export function verdictOf(pod: Pod): Verdict | undefined {
  const problem = problemOfTask(pod);
  // The scheduler says this for a moment of every Pod with a new volume.
  const isPassing = problem && /waiting for ephemeral volume|unbound immediate/.test(problem);
  return (
    (resultOfTask(pod) as Verdict | undefined) ??
    (problem && !isPassing ? { passed: false, message: problem } : undefined)
  );
}
