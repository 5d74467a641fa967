import { conditionOf, controller, type z } from "setpoint";
import { PersistentVolumeClaim, Pod } from "setpoint/kinds";
import {
  bytesOf,
  podState,
  problemOfTask,
  quantityOf,
  recordedResult,
  recordResult,
  resultOfTask,
} from "setpoint/stateful";
import { backupFacts, EtcdBackup } from "../kinds/backup.ts";
import { EtcdCluster } from "../kinds/cluster.ts";
import { labelsOf } from "../names.ts";
import type { BackupInput, BackupResult } from "../tasks/messages.ts";
import { backupPod, INPUT_ANNOTATION, inputOf } from "./pod.ts";

type Outcome = Partial<z.output<typeof backupFacts>> & { readonly warning?: string };

/** Runs one Pod until it has stored and verified a snapshot. It keeps trying, so mending the cause is enough. */
export const backups = controller(EtcdBackup, {
  owns: [Pod, PersistentVolumeClaim],
  reads: [EtcdCluster],
  permissions: [{ kind: EtcdBackup, verbs: ["patch"] }],
  async reconcile(backup, ctx) {
    const pods = await ctx.children(Pod);
    const pod = pods.find(({ metadata }) => !metadata.deletionTimestamp);
    const recorded = recordedResult<Outcome>(backup, backupFacts.partial());
    const { warning, ...facts } = recorded ?? (pod && resultOf(pod)) ?? {};
    if (facts.completedAt) {
      if (!recorded) {
        await recordResult(ctx, EtcdBackup, backup, facts);
        ctx.event("BackedUp", `Stored and verified revision ${facts.revision} at ${facts.location}.`);
        if (warning) ctx.event("PruneFailed", warning, "Warning");
      }
      ctx.status(facts);
      return pod && ctx.delete(Pod, pod);
    }
    if (backup.status?.completedAt) return;

    const cluster = await ctx.get(EtcdCluster, backup.spec.cluster);
    if (!cluster)
      return ctx.waiting("ClusterMissing", `There is no EtcdCluster "${backup.spec.cluster}" here.`);
    const { lineage, clusterID, databaseSize = 0 } = cluster.status ?? {};
    const input = lineage && inputOf(backup, cluster, lineage);
    if (
      pod &&
      !podState(pod).failed &&
      pod.metadata.annotations?.[INPUT_ANNOTATION] === JSON.stringify(input)
    ) {
      const problem = problemOfTask(pod);
      return ctx.waiting(problem ? "BackupFailing" : "Running", problem ?? "Taking the snapshot.");
    }
    if (pod) await ctx.delete(Pod, pod);
    if (!input || !clusterID || conditionOf(cluster, "Available")?.status !== "True")
      return ctx.waiting("Waiting", `Waiting for "${backup.spec.cluster}" to have a quorum.`);

    if (input.claim) {
      const storage = quantityOf(Math.max(2 * bytesOf(databaseSize), bytesOf("1Gi")));
      const { className: storageClassName } = cluster.spec.storage;
      const spec = {
        accessModes: ["ReadWriteOnce" as const],
        storageClassName,
        resources: { requests: { storage } },
      };
      const metadata = { name: input.claim, labels: labelsOf(backup.spec.cluster, "backup") };
      await ctx.create(PersistentVolumeClaim, { metadata, spec }, { retain: false });
    }
    await ctx.create(Pod, backupPod(backup, cluster, input, pods));
    return ctx.waiting("Running", "Taking the snapshot.");
  },
});

function resultOf(pod: Pod): Outcome | undefined {
  const result = resultOfTask(pod) as BackupResult | undefined;
  if (!result) return undefined;
  const { s3, key, claim, lineage } = JSON.parse(
    pod.metadata?.annotations?.[INPUT_ANNOTATION] ?? "",
  ) as BackupInput;
  return {
    ...result,
    s3,
    key,
    claim,
    lineage,
    location: s3 ? `s3://${s3.bucket}/${key}` : `persistentvolumeclaim/${claim}`,
  };
}
