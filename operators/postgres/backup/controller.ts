import { conditionOf, controller, TerminalError, type z } from "setpoint";
import { Pod } from "setpoint/kinds";
import {
  podState,
  problemOfBackup,
  problemOfTask,
  recordedResult,
  recordResult,
  resultOfTask,
  stampOf,
} from "setpoint/stateful";
import { backupPod } from "../cluster/task-pods.ts";
import { wantedOf } from "../cluster/wanted.ts";
import { backupFacts, PostgresBackup } from "../kinds/backup.ts";
import { PostgresCluster } from "../kinds/cluster.ts";
import type { Archive } from "../ledger.ts";
import { digestOf } from "../messages.ts";
import { LAUNCH_ANNOTATION, serviceHost } from "../names.ts";
import type { BackupInput, BackupResult } from "../tasks/messages.ts";

type Facts = Partial<z.output<typeof backupFacts>>;

/** Runs one Pod until it has stored and verified a base backup. It keeps trying, so mending the cause is enough. */
export const backups = controller(PostgresBackup, {
  owns: [Pod],
  reads: [PostgresCluster, PostgresBackup],
  permissions: [{ kind: PostgresBackup, verbs: ["patch"] }],
  async reconcile(backup, ctx) {
    const { name, creationTimestamp } = backup.metadata;
    const pods = await ctx.children(Pod);
    const pod = pods.find(({ metadata }) => !metadata.deletionTimestamp);
    const recorded = recordedResult(backup, backupFacts.partial());
    const result = recorded ? undefined : pod && (resultOfTask(pod) as BackupResult | undefined);
    const facts = recorded ?? (result && factsOf(result));
    if (facts) {
      if (result) {
        await recordResult(ctx, PostgresBackup, backup, facts);
        ctx.event("BackedUp", `Stored and verified ${facts.location}.`);
        if (result.warning) ctx.event("PruneFailed", result.warning, "Warning");
      }
      ctx.status(facts);
      return pod && ctx.delete(Pod, pod);
    }

    const cluster = await ctx.get(PostgresCluster, backup.spec.cluster);
    if (!cluster)
      return ctx.waiting("ClusterMissing", `There is no PostgresCluster "${backup.spec.cluster}" here.`);
    if (!cluster.spec.backup)
      throw new TerminalError("NoArchive", `The cluster has no spec.backup.s3 to store it in.`);
    const { archive } = cluster.status ?? {};
    const input: BackupInput | undefined = archive && {
      host: serviceHost(cluster.metadata, "rw"),
      archive: archive as Archive,
      name: `${stampOf(Date.parse(creationTimestamp))}-${name}`,
      keep: cluster.spec.backup.keep,
    };
    const launch = launchOf(cluster);
    const mark = digestOf([input, launch.image]);
    if (pod && !podState(pod).failed && pod.metadata.annotations?.[LAUNCH_ANNOTATION] === mark) {
      // pg_basebackup waits without end for an archive that fails.
      const archiving = conditionOf(cluster, "Archiving");
      const problem = problemOfTask(pod) ?? (archiving?.status === "False" ? archiving.message : undefined);
      return ctx.waiting(problem ? "BackupFailing" : "Running", problem ?? "Taking the base backup.");
    }
    if (pod) await ctx.delete(Pod, pod);
    if (!input || conditionOf(cluster, "Available")?.status !== "True")
      return ctx.waiting("Waiting", `Waiting for "${backup.spec.cluster}" to be available.`);
    // One that ended first could prune the WAL of one that began before it.
    const ahead = (await ctx.list(PostgresBackup)).find((each) => isAhead(each, backup));
    if (ahead) return ctx.waiting("Waiting", `Waiting for the backup ${ahead.metadata.name}.`);
    // A Pod on a lost node keeps its name.
    const owner =
      pods.length > 0 ? `${name}-${digestOf(pods.map(({ metadata }) => metadata.uid)).slice(0, 5)}` : name;
    await ctx.create(Pod, backupPod({ cluster: backup.spec.cluster, launch, mark }, input, owner));
    return ctx.waiting("Running", "Taking the base backup.");
  },
});

/** With the primary's image, since the spec's may be bad, or yet to come. */
function launchOf(cluster: PostgresCluster): ReturnType<typeof wantedOf>["launch"] {
  const { launch } = wantedOf(cluster, "", undefined);
  return { ...launch, image: cluster.status?.image ?? launch.image };
}

function isAhead(other: PostgresBackup, { metadata, spec }: PostgresBackup): boolean {
  const order = ({ creationTimestamp, name }: PostgresBackup["metadata"]): string =>
    `${creationTimestamp} ${name}`;
  return (
    other.spec.cluster === spec.cluster &&
    order(other.metadata) < order(metadata) &&
    !other.status?.completedAt &&
    !problemOfBackup(other)
  );
}

function factsOf({
  archive: { s3, folder },
  name,
  completedAt,
  version,
  size,
  sha256,
  oldestKept,
}: BackupResult): Facts {
  const location = `s3://${s3.bucket}/${folder}/base/${name}.tar.gz`;
  return { s3, folder, name, location, completedAt, version, size, sha256, oldestKept };
}
