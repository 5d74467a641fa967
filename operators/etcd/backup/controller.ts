import { createHash } from "node:crypto";
import { childName, controller, helper } from "setpoint";
import { PersistentVolumeClaim, Pod, type PodSpec } from "setpoint/kinds";
import {
  asTask,
  bytesOf,
  podState,
  quantityOf,
  restrictedPod,
  resultOfTask,
  s3Access,
} from "setpoint/stateful";
import { image } from "../image.ts";
import { EtcdBackup } from "../kinds/backup.ts";
import { EtcdCluster } from "../kinds/cluster.ts";
import { clientHost, clientName, labelsOf, PATHS, stampOf } from "../names.ts";
import type { BackupInput, BackupResult } from "../tasks/messages.ts";
import { IN_PROGRESS } from "./view.ts";

const INPUT_ANNOTATION = "etcd.setpoint.dev/input";

/** Runs one Pod until it has stored and verified a snapshot. It keeps trying, so mending the cause is enough. */
export const backups = controller(EtcdBackup, {
  owns: [Pod, PersistentVolumeClaim],
  reads: [EtcdCluster],
  async reconcile(backup, ctx) {
    const { metadata, spec, status } = backup;
    const pods = await ctx.children(Pod);
    const live = pods.filter((pod) => !pod.metadata.deletionTimestamp);
    if (status?.completedAt) {
      for (const pod of live) await ctx.delete(Pod, pod);
      return;
    }
    const [pod] = live;
    const result = pod && (resultOfTask(pod) as BackupResult | undefined);
    if (pod && result) {
      const { s3, key, claim, lineage } = JSON.parse(
        pod.metadata.annotations?.[INPUT_ANNOTATION] ?? "",
      ) as BackupInput;
      const { warning, ...facts } = result;
      const location = s3 ? `s3://${s3.bucket}/${key}` : `persistentvolumeclaim/${claim}`;
      ctx.status({ ...facts, s3, key, claim, lineage, location });
      ctx.event("BackedUp", `Stored and verified revision ${facts.revision} at ${location}.`);
      if (warning) ctx.event("PruneFailed", warning, "Warning");
      // The Pod is the only other record, so it goes once the status is stored.
      return ctx.requeueAfter(0);
    }

    const cluster = await ctx.get(EtcdCluster, spec.cluster);
    if (!cluster)
      return ctx.waiting("ClusterMissing", `There is no EtcdCluster "${spec.cluster}" in this namespace.`);
    const { lineage, clusterID, databaseSize = 0, conditions } = cluster.status ?? {};
    const input = lineage && inputOf(backup, cluster, lineage);
    if (pod) {
      const { problem, failed } = podState(pod);
      if (!failed && pod.metadata.annotations?.[INPUT_ANNOTATION] === JSON.stringify(input))
        return problem
          ? ctx.waiting("BackupFailing", problem)
          : ctx.waiting(IN_PROGRESS.running, "Taking the snapshot.");
      await ctx.delete(Pod, pod);
    }
    if (
      !input ||
      !clusterID ||
      !conditions?.some(({ type, status }) => type === "Available" && status === "True")
    )
      return ctx.waiting(IN_PROGRESS.waiting, `Waiting for "${spec.cluster}" to have a quorum.`);

    const labels = labelsOf(spec.cluster, "backup");
    if (input.claim) {
      const storage = quantityOf(Math.max(2 * bytesOf(databaseSize), bytesOf("1Gi")));
      const { className: storageClassName } = cluster.spec.storage;
      const claim = {
        accessModes: ["ReadWriteOnce" as const],
        storageClassName,
        resources: { requests: { storage } },
      };
      await ctx.create(
        PersistentVolumeClaim,
        { metadata: { name: input.claim, labels }, spec: claim },
        { retain: false },
      );
    }
    // A Pod on a lost node keeps its name, so the next takes another.
    const before = createHash("sha256")
      .update(pods.map((each) => each.metadata.uid).join())
      .digest("hex");
    const { pod: settings } = cluster.spec;
    await ctx.create(Pod, {
      metadata: {
        name: childName(metadata.name, "backup", before.slice(0, 5)),
        labels: { ...settings?.labels, ...labels },
        annotations: { ...settings?.annotations, [INPUT_ANNOTATION]: JSON.stringify(input) },
      },
      // A rule that keeps members apart would keep this Pod off their nodes.
      spec: restrictedPod(specOf(spec.cluster, input), {
        ...settings,
        affinity: { nodeAffinity: settings?.affinity?.nodeAffinity },
        topologySpreadConstraints: undefined,
      }),
    });
    return ctx.waiting(IN_PROGRESS.running, "Taking the snapshot.");
  },
});

function inputOf({ metadata, spec }: EtcdBackup, cluster: EtcdCluster, lineage: string): BackupInput {
  const s3 = spec.s3 ?? cluster.spec.backup?.s3;
  const common = { host: clientHost(cluster.metadata), lineage };
  if (!s3) return { ...common, claim: childName(metadata.name, "snapshot") };
  // The lineage keeps retention away from the backups of any other cluster of this name.
  const folder = [
    s3.prefix?.replace(/\/$/, ""),
    metadata.namespace,
    spec.cluster,
    lineage,
    spec.retention?.series,
  ];
  const file = `${stampOf(Date.parse(metadata.creationTimestamp))}-${metadata.name}.db`;
  return { ...common, s3, key: [...folder, file].filter(Boolean).join("/"), keep: spec.retention?.keep };
}

function specOf(cluster: string, input: BackupInput): PodSpec {
  const s3 = s3Access(input.s3);
  const { claim: claimName } = input;
  const container = {
    name: "backup",
    ...helper(image, "backup").standalone,
    env: s3.env,
    resources: { requests: { cpu: "50m", memory: "128Mi" }, limits: { memory: "512Mi" } },
    volumeMounts: [
      { name: "client", mountPath: `${PATHS.tls}/client`, readOnly: true },
      ...(claimName ? [{ name: "snapshot", mountPath: PATHS.volume }] : s3.volumeMounts),
    ],
  };
  const volumes = [
    { name: "client", secret: { secretName: clientName(cluster) } },
    ...(claimName ? [{ name: "snapshot", persistentVolumeClaim: { claimName } }] : s3.volumes),
  ];
  return asTask({ containers: [container], volumes }, input);
}
