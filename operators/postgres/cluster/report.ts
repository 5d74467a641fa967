// Status, conditions and metrics. What goes into the status must hold still while nothing happens.

import { formatSelector, gauge, type Metric, type StatusChange } from "setpoint";
import { conditionsOf } from "../decide/conditions.ts";
import { isHealthy, isStaying, isVoter, primaryOf, troubleOf } from "../decide/facts.ts";
import type { Member, State } from "../decide/state.ts";
import type { PostgresCluster } from "../kinds/cluster.ts";
import { PORTS, serviceHost } from "../names.ts";
import type { Ctx } from "./context.ts";
import type { Sight } from "./observe.ts";
import { volumesOf } from "./volumes.ts";

type ClusterLabel = "cluster_namespace" | "cluster_name";

function gauges<Name extends string, Label extends string>(
  helps: Record<Name, string>,
  labels: readonly Label[],
): Record<Name, Metric<"gauge", Label>> {
  const made = Object.entries<string>(helps).map(([name, help]) => [
    name,
    gauge({ name: `postgres_operator_${name}`, help, labels, maxSeries: 50_000 }),
  ]);
  return Object.fromEntries(made) as Record<Name, Metric<"gauge", Label>>;
}

const OF_CLUSTER = gauges(
  {
    replicas_wanted: "Instances that the spec asks for.",
    replicas_healthy: "Those of them that serve or stream.",
    writable: "1 if a primary serves, and has the standbys that a commit waits for.",
    failover_ready: "1 if a standby could be promoted with proof, were the primary lost now.",
    timeline: "It rises with each promotion.",
    archive_failing: "1 if the primary cannot archive its WAL.",
    archive_waiting_files: "WAL files on the primary that the archive lacks.",
    backup_failing: "1 if the newest backup is failing.",
    backup_interval_seconds: "From the last scheduled time to the next; 0 with no schedule.",
    last_backup_timestamp_seconds: "When the newest backup was completed; 0 if there is none.",
    drill_failing: "1 if the last drill failed.",
  },
  ["cluster_namespace", "cluster_name"] as ClusterLabel[],
);
const OF_INSTANCE = gauges(
  {
    lag_bytes: "WAL that a standby has yet to replay.",
    lag_seconds: "How long ago the primary wrote what a standby last replayed, while it is behind.",
    connections: "Clients' connections.",
    max_connections: "The most that the server takes.",
    running_queries: "The mean number of statements at work.",
    volume_used_bytes: "What the volume holds.",
    volume_bytes: "The volume's size.",
  },
  ["cluster_namespace", "cluster_name", "member"] as (ClusterLabel | "member")[],
);

export interface BackupFigures {
  readonly backup_failing: number;
  readonly backup_interval_seconds: number;
  readonly last_backup_timestamp_seconds: number;
  readonly drill_failing: number;
}

export function reportStatus({ metadata }: PostgresCluster, { state }: Sight, ctx: Ctx): void {
  const { ledger, members } = state;
  const { names, acks } = ledger.listed;
  const voters = members.filter(isVoter);
  ctx.status({
    primary:
      ledger.systemID && ledger.handover?.stage !== "electing" && !ledger.promotion ? ledger.primary : null,
    replicas: voters.length,
    readyReplicas: voters.filter((each) => isHealthy(state, each)).length,
    selector: formatSelector({ ...ctx.labels, "app.kubernetes.io/component": "instance" }),
    members: members.map((member) => statusOf(state, member)),
    quorum: acks > 0 ? `${acks} of ${names.join(", ")}` : "no standby",
    version: versionOf(primaryOf(state)),
    image: primaryOf(state).launch.image,
    major: ledger.major,
    endpoint: `postgresql://${serviceHost(metadata, "rw")}:${PORTS.postgres}`,
    systemID: ledger.systemID ?? null,
    timeline: ledger.timeline,
    lastHandover: ledger.lastHandover ?? null,
    archive: ledger.archive ?? null,
  });
  for (const [type, condition] of Object.entries(conditionsOf(state))) ctx.condition(type, condition);
}

export function reportMetrics(
  { metadata }: PostgresCluster,
  sight: Sight,
  backups: BackupFigures,
  ctx: Ctx,
): void {
  const { state } = sight;
  const labels = { cluster_namespace: metadata.namespace ?? "", cluster_name: metadata.name };
  const conditions = conditionsOf(state);
  const { archive, lag } = primaryOf(state).report ?? {};
  const values = {
    replicas_wanted: state.spec.replicas,
    replicas_healthy: state.members.filter((each) => isVoter(each) && isHealthy(state, each)).length,
    writable: Number(conditions.Available?.status === true),
    failover_ready: Number(conditions.FailoverReady?.status === true),
    timeline: state.ledger.timeline,
    archive_failing: Number(conditions.Archiving?.status === false),
    archive_waiting_files: archive?.waiting ?? 0,
    ...backups,
  };
  for (const [name, value] of Object.entries(values))
    ctx.metric(OF_CLUSTER[name as keyof typeof values], labels).set(value);

  const told = ctx.hold("instances in metrics", () => new Set<string>());
  for (const { name } of state.members) told.add(name);
  const volumes = volumesOf(sight);
  for (const member of told) {
    const { usage } = state.members.find(({ name }) => name === member)?.report ?? {};
    const volume = volumes.find(({ name }) => name === member);
    const own = {
      lag_bytes: lag?.[member]?.bytes,
      lag_seconds: lag?.[member]?.seconds,
      connections: usage?.connections,
      max_connections: usage?.most,
      running_queries: usage?.load,
      volume_used_bytes: volume?.used,
      volume_bytes: volume?.capacity,
    };
    // What is not known is no zero.
    for (const [name, value] of Object.entries(own)) {
      const series = ctx.metric(OF_INSTANCE[name as keyof typeof own], { ...labels, member });
      if (value === undefined) series.remove();
      else series.set(value);
    }
    if (!state.members.some(({ name }) => name === member)) told.delete(member);
  }
}

type MemberStatus = NonNullable<StatusChange<typeof PostgresCluster>["members"]>[number];

function statusOf(state: State, member: Member): MemberStatus {
  const { name, reader, node, report } = member;
  const healthy = isHealthy(state, member);
  const lag = primaryOf(state).report?.lag?.[name];
  return {
    name,
    role:
      name === state.ledger.primary
        ? "Primary"
        : !isStaying(member)
          ? "Leaving"
          : reader
            ? "Reader"
            : "Standby",
    healthy,
    version: versionOf(member),
    node,
    connections: report?.usage?.connections,
    lagBytes: lag?.bytes,
    lagSeconds: lag?.seconds,
    problem: healthy ? undefined : troubleOf(member),
  };
}

function versionOf({ report, launch }: Member): string {
  return report?.version ?? launch.version;
}
