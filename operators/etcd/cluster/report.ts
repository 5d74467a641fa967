// Status, conditions and metrics. What goes into the status must hold still while nothing happens.
import { formatSelector, gauge, type StatusChange } from "setpoint";
import { quantityOf, runsOrProblem } from "setpoint/stateful";
import { conditionsOf } from "../decide/conditions.ts";
import { isHealthy, isInPlace, troubleOf, votersOf } from "../decide/facts.ts";
import type { Member, State } from "../decide/state.ts";
import type { EtcdCluster } from "../kinds/cluster.ts";
import { clientHost, clientName, PORTS } from "../names.ts";
import { isAtLeast } from "../versions.ts";
import type { Ctx } from "./context.ts";

const HELP = {
  replicas_wanted: "Members that the spec asks for.",
  replicas_healthy: "Voting members that are caught up with a quorum.",
  members_unstable: "1 if a member is slow or keeps failing.",
  has_quorum: "1 if a leader answers linearizable reads.",
  database_bytes: "The largest member's database file.",
  database_in_use_bytes: "What would be left of it after a defragmentation.",
  quota_bytes: "The size at which etcd stops taking writes.",
  backup_failing: "1 if the newest backup is failing.",
  backup_interval_seconds: "From the last scheduled time to the next; 0 with no schedule.",
  last_backup_timestamp_seconds: "When the newest backup was verified; 0 if there is none.",
  last_recovery_timestamp_seconds: "When the cluster last recovered from a loss of quorum; 0 if never.",
};
const GAUGES = Object.entries(HELP).map(([key, help]) => ({
  key: key as keyof typeof HELP,
  metric: gauge({
    name: `etcd_operator_${key}`,
    help,
    labels: ["cluster_namespace", "cluster_name"],
    maxSeries: 10_000,
  }),
}));

export function report(cluster: EtcdCluster, state: State, ctx: Ctx): void {
  const { name, namespace = "" } = cluster.metadata;
  const { ledger, group } = state;
  const voters = votersOf(state);
  const healthy = voters.filter((member) => isHealthy(state, member)).length;
  const most = (of: "size" | "sizeInUse"): number =>
    Math.max(0, ...voters.map(({ report }) => report?.[of] ?? 0));
  const quota = Math.min(...voters.map(({ settings }) => settings.quota), state.wanted.quota);
  const [backup] = state.backups
    .flatMap(({ name, ours, done }) => (ours && done ? { name, time: done.time } : []))
    .sort((a, b) => b.time - a.time);
  const [oldest] = voters.map(versionOf).sort((a, b) => (isAtLeast(a, b) ? 1 : -1));

  ctx.status({
    replicas: voters.length,
    readyReplicas: healthy,
    selector: formatSelector(ctx.labels),
    members: state.members.map((member) => statusOf(state, member)),
    leader: group?.leader ?? null,
    version: oldest ?? null,
    clusterVersion: ledger.clusterVersion ?? null,
    clusterID: hex(ledger.clusterID) ?? null,
    lineage: ledger.lineage,
    endpoint: `https://${clientHost(cluster.metadata)}:${PORTS.client}`,
    secret: clientName(name),
    ...(most("size") > 0 && { databaseSize: roughly(most("size")) }),
    quota: quantityOf(quota),
    lastBackup: backup ? { name: backup.name, time: new Date(backup.time).toISOString() } : null,
    lastRecovery: ledger.recovery ?? null,
  });
  const conditions = conditionsOf(state);
  for (const [type, condition] of Object.entries(conditions)) ctx.condition(type, condition);

  const { due = 0, next = 0 } = runsOrProblem(state.now, cluster.spec.backup);
  const values = {
    replicas_wanted: cluster.spec.replicas,
    replicas_healthy: healthy,
    members_unstable: Number(conditions.MembersStable?.status === false),
    has_quorum: Number(group !== undefined),
    database_bytes: most("size"),
    database_in_use_bytes: most("sizeInUse"),
    quota_bytes: quota,
    backup_failing: Number(conditions.BackedUp?.reason === "BackupFailing"),
    backup_interval_seconds: (next - due) / 1000,
    last_backup_timestamp_seconds: (backup?.time ?? 0) / 1000,
    last_recovery_timestamp_seconds: Date.parse(ledger.recovery?.time ?? "") / 1000 || 0,
  };
  for (const { key, metric } of GAUGES)
    ctx.metric(metric, { cluster_namespace: namespace, cluster_name: name }).set(values[key]);
}

type MemberStatus = NonNullable<StatusChange<typeof EtcdCluster>["members"]>[number];

function statusOf(state: State, member: Member): MemberStatus {
  const { name, id, phase, node } = member;
  const healthy = isHealthy(state, member);
  const roles = { voter: "Follower", joining: "Learner", learner: "Learner", seeding: "Starting" } as const;
  const role =
    name === state.group?.leader ? "Leader" : phase in roles ? roles[phase as keyof typeof roles] : "Leaving";
  return {
    name,
    id: hex(id),
    role,
    healthy,
    version: versionOf(member),
    node,
    problem: healthy ? undefined : troubleOf(member),
  };
}

/** What it says that it runs, or else what its Pod was given. */
function versionOf(member: Member): string {
  const { report, pod, settings } = member;
  return (
    report?.version ?? ((isInPlace(member) ? undefined : pod?.launch?.settings.version) || settings.version)
  );
}

/** As etcdctl prints it. */
function hex(id: string | undefined): string | undefined {
  return id && BigInt(id).toString(16);
}

/** Up to the next MiB, and to two figures, so that a busy cluster does not rewrite its status at each look. */
function roughly(bytes: number): string {
  return `${Number(Math.ceil(bytes / 1024 ** 2).toPrecision(2))}Mi`;
}
