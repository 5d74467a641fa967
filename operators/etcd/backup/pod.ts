import { createHash } from "node:crypto";
import { childName, helper, type ObjectMeta } from "setpoint";
import type { Pod, PodSpec } from "setpoint/kinds";
import { asTask, restrictedPod, s3Access, stampOf } from "setpoint/stateful";
import { image } from "../image.ts";
import type { EtcdBackup } from "../kinds/backup.ts";
import type { EtcdCluster } from "../kinds/cluster.ts";
import { clientHost, clientName, labelsOf, PATHS } from "../names.ts";
import type { BackupInput } from "../tasks/messages.ts";

export const INPUT_ANNOTATION = "etcd.setpoint.dev/input";

/** A Pod on a lost node keeps its name, so the next takes one that depends on those that are left. */
export function backupPod(
  { metadata, spec }: EtcdBackup,
  { spec: { pod: settings } }: EtcdCluster,
  input: BackupInput,
  earlier: readonly Pod[],
): { metadata: ObjectMeta & { name: string }; spec: PodSpec } {
  const uids = earlier.map((each) => each.metadata?.uid).join();
  return {
    metadata: {
      name: childName(metadata.name, "backup", createHash("sha256").update(uids).digest("hex").slice(0, 5)),
      labels: { ...settings?.labels, ...labelsOf(spec.cluster, "backup") },
      annotations: { ...settings?.annotations, [INPUT_ANNOTATION]: JSON.stringify(input) },
    },
    // A rule that keeps members apart would keep this Pod off their nodes.
    spec: restrictedPod(specOf(spec.cluster, input), {
      ...settings,
      affinity: { nodeAffinity: settings?.affinity?.nodeAffinity },
      topologySpreadConstraints: undefined,
    }),
  };
}

export function inputOf({ metadata, spec }: EtcdBackup, cluster: EtcdCluster, lineage: string): BackupInput {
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
