// The Pods that run once: a backup, a drill, and a major upgrade with its rehearsal.
import { childName, helper } from "setpoint";
import type { PersistentVolumeClaimSpec, PodSpec } from "setpoint/kinds";
import { asTask, type PodSettings, s3Access } from "setpoint/stateful";
import { image } from "../image.ts";
import type { Launch } from "../ledger.ts";
import { LAUNCH_ANNOTATION, labelsOf, nameOf, PATHS } from "../names.ts";
import type { BackupInput, DrillInput, UpgradeInput } from "../tasks/messages.ts";
import { agentPod, type Made } from "./instance-pod.ts";

type Task = "backup" | "drill" | "upgrade";

interface Common {
  readonly cluster: string;
  readonly launch: Pick<Launch, "image" | "resources" | "pod">;
  /** It tells this Pod from another of its name. */
  readonly mark: string;
}

export function taskName(owner: string, task: Task): string {
  return childName(owner, `pg-${task}`);
}

function taskPod(
  task: Task,
  { cluster, launch, mark }: Common,
  input: object,
  more: Parameters<typeof agentPod>[3],
  owner = cluster,
): Made {
  const { pod } = launch;
  // A rule that keeps instances apart would keep this Pod off their nodes.
  const settings: PodSettings = {
    ...pod,
    affinity: { nodeAffinity: pod.affinity?.nodeAffinity },
    topologySpreadConstraints: undefined,
  };
  return {
    metadata: {
      name: taskName(owner, task),
      labels: { ...pod.labels, ...labelsOf(cluster, task) },
      annotations: { ...pod.annotations, [LAUNCH_ANNOTATION]: mark },
    },
    spec: asTask(agentPod(launch, settings, [task], more), input),
  };
}

export function backupPod(common: Common, input: BackupInput, owner: string): Made {
  const s3 = s3Access(input.archive.s3);
  const secret = { secretName: nameOf(common.cluster, "server"), defaultMode: 0o640 };
  const container = {
    env: s3.env,
    resources: { requests: { cpu: "50m", memory: "128Mi" } },
    volumeMounts: [{ name: "tls", mountPath: PATHS.mountedTls, readOnly: true }, ...s3.volumeMounts],
  };
  return taskPod(
    "backup",
    common,
    input,
    { container, volumes: [{ name: "tls", secret }, ...s3.volumes] },
    owner,
  );
}

/** Its volume goes with it. */
export function drillPod(common: Common, input: DrillInput, claim: PersistentVolumeClaimSpec): Made {
  const s3 = s3Access(input.archive.s3);
  return taskPod("drill", common, input, {
    container: { env: s3.env, volumeMounts: [{ name: "data", mountPath: PATHS.volume }, ...s3.volumeMounts] },
    volumes: [{ name: "data", ephemeral: { volumeClaimTemplate: { spec: claim } } }, ...s3.volumes],
  });
}

/** `from` is the primary. The rehearsal runs on its node, so that the image is there before the database stops. */
export function upgradePod(
  common: Common,
  input: UpgradeInput,
  from: { name: string; image: string; node?: string },
): Made {
  const agent = helper(image, "agent");
  const old = { name: "old", mountPath: PATHS.oldPrograms };
  const placed: Partial<PodSpec> = input.rehearsal ? { nodeName: from.node } : {};
  return taskPod("upgrade", common, input, {
    ...placed,
    initContainers: [
      {
        name: "old-programs",
        image: from.image,
        command: [...agent.command, "lend-programs"],
        volumeMounts: [agent.volumeMount, old],
      },
    ],
    // The node has no room to set aside for a second instance.
    container: {
      ...(input.rehearsal && { resources: {} }),
      volumeMounts: [old, { name: "data", mountPath: PATHS.volume }],
    },
    volumes: [
      { name: "old", emptyDir: {} },
      {
        name: "data",
        ...(input.rehearsal ? { emptyDir: {} } : { persistentVolumeClaim: { claimName: from.name } }),
      },
    ],
  });
}
