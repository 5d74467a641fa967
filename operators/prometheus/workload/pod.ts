import { type HelperOptions, helper, type Labels } from "setpoint";
import type { Container, PodTemplateSpec } from "setpoint/kinds";
import { restrictedPod, spreadApart } from "setpoint/stateful";
import { image } from "../image.ts";
import { baseName, configFile, DATA_FOLDER, labelsOf, liveFolder, VERSION_ANNOTATION } from "../names.ts";
import type { Parent, Workload } from "./workload.ts";

const FIELDS = { POD_NAME: "metadata.name", POD_UID: "metadata.uid", POD_IP: "status.podIP" };
const ENV = Object.entries(FIELDS).map(([name, fieldPath]) => ({
  name,
  valueFrom: { fieldRef: { fieldPath } },
}));

interface Placing {
  readonly shard: number;
  readonly selector: Labels;
  readonly current: HelperOptions["current"];
}

/** Nothing of the configuration is in it, so a change to that restarts nothing. */
export function podTemplate(
  { metadata: { name }, spec }: Parent,
  workload: Workload,
  { shard, selector, current }: Placing,
): PodTemplateSpec {
  const { app, args, ports } = workload;
  const base = baseName(name, app);
  const script = helper(image, "config", { current });
  const common = { image: spec.image ?? workload.image, env: ENV };
  const [live, data] = [
    { name: "live", mountPath: liveFolder(app) },
    { name: "data", mountPath: DATA_FOLDER },
  ];
  const helping = (name: string, mode: "prepare" | "follow"): Container => ({
    ...common,
    name,
    command: [...script.command, mode, app, base, String(shard), "$(POD_NAME)", "$(POD_UID)"],
    volumeMounts: [script.volumeMount, live, { ...data, readOnly: true }],
    resources: { requests: { cpu: "10m", memory: "96Mi" } },
  });
  const probe = (path: string): Container["livenessProbe"] => ({
    httpGet: { path, port: "web" },
    timeoutSeconds: 5,
  });
  const server: Container = {
    ...common,
    name: app,
    args: [`--config.file=${configFile(app)}`, ...args],
    ports: ports.map(({ port, ...rest }) => ({ ...rest, containerPort: port })),
    volumeMounts: [{ ...live, readOnly: true }, data],
    resources: spec.resources,
    // It is healthy while it replays its log, however long that takes, and ready only afterwards.
    livenessProbe: { ...probe("/-/healthy"), periodSeconds: 10, failureThreshold: 12 },
    readinessProbe: { ...probe("/-/ready"), periodSeconds: 2, failureThreshold: 5 },
  };
  return {
    metadata: {
      labels: { ...spec.pod?.labels, ...labelsOf(name, app), ...selector },
      annotations: { ...spec.pod?.annotations, [VERSION_ANNOTATION]: spec.version },
    },
    spec: restrictedPod(
      {
        serviceAccountName: base,
        automountServiceAccountToken: true,
        // The helper reloads the server with a signal, so that nobody can do so through its port.
        shareProcessNamespace: true,
        // To write out what it holds in memory, and to send what is queued.
        terminationGracePeriodSeconds: 600,
        affinity: spreadApart(selector),
        initContainers: [script.initContainer, helping("prepare", "prepare")],
        containers: [server, helping("reloader", "follow")],
        // It holds passwords, so it is kept off the node's disk.
        volumes: [script.volume, { name: "live", emptyDir: { medium: "Memory" } }],
      },
      spec.pod,
    ),
  };
}
