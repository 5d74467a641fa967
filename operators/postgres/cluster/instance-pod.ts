import { helper, type ObjectMeta } from "setpoint";
import type { Container, PodSpec, Volume } from "setpoint/kinds";
import { type PodSettings, restrictedPod, s3Access, spreadApart } from "setpoint/stateful";
import { COMMAND_VARIABLE } from "../archive/wal-command.ts";
import { image } from "../image.ts";
import type { Entry, Launch } from "../ledger.ts";
import { digestOf } from "../messages.ts";
import { LAUNCH_ANNOTATION, labelsOf, nameOf, PATHS, PORTS, ROLE_LABEL } from "../names.ts";

export interface Made {
  readonly metadata: ObjectMeta & { readonly name: string };
  readonly spec: PodSpec;
}

/** The official image's "postgres". initdb needs a user that has a name. */
const POSTGRES = 999;

/** A Pod in PostgreSQL's image that runs one of the agent's commands. `more` is merged into its container. */
export function agentPod(
  { image: from, resources }: Pick<Launch, "image" | "resources">,
  settings: PodSettings,
  args: readonly string[],
  { container, volumes = [], ...rest }: Partial<PodSpec> & { readonly container?: Partial<Container> },
): PodSpec {
  const agent = helper(image, "agent");
  const scratch: (Volume & { readonly path: string })[] = [
    { name: "run", path: PATHS.run, emptyDir: { medium: "Memory" } },
    // Parallel queries need more than a container's usual 64 MiB.
    { name: "shm", path: "/dev/shm", emptyDir: { medium: "Memory" } },
    { name: "tmp", path: "/tmp", emptyDir: {} },
  ];
  const main: Container = {
    name: "postgres",
    image: from,
    command: [...agent.command, ...args],
    resources,
    ...container,
    env: [
      // The server runs it for each segment, and reading the source map would be most of its time.
      {
        name: COMMAND_VARIABLE,
        value: agent.command.filter((word) => word !== "--enable-source-maps").join(" "),
      },
      ...(container?.env ?? []),
    ],
    volumeMounts: [
      agent.volumeMount,
      ...scratch.map(({ name, path }) => ({ name, mountPath: path })),
      ...(container?.volumeMounts ?? []),
    ],
  };
  const spec: PodSpec = {
    securityContext: { runAsUser: POSTGRES, runAsGroup: POSTGRES, fsGroup: POSTGRES },
    ...rest,
    initContainers: [agent.initContainer, ...(rest.initContainers ?? [])],
    containers: [main],
    volumes: [agent.volume, ...scratch.map(({ path: _path, ...volume }) => volume), ...volumes],
  };
  return restrictedPod(spec, settings);
}

export function instancePod(cluster: string, { name, launch }: Entry): Made {
  const labels = labelsOf(cluster, "instance");
  const field = (variable: string, fieldPath: string): NonNullable<Container["env"]>[number] => ({
    name: variable,
    valueFrom: { fieldRef: { fieldPath } },
  });
  const probe = (path: string): Container["livenessProbe"] => ({
    httpGet: { path, port: PORTS.probes },
    timeoutSeconds: 3,
  });
  const trust = s3Access(launch.authority ? { caConfigMap: launch.authority } : undefined);
  const spec = agentPod(launch, launch.pod, ["instance", cluster, name, "$(POD_UID)"], {
    hostname: name,
    subdomain: nameOf(cluster, "peers"),
    serviceAccountName: nameOf(cluster, "agent"),
    automountServiceAccountToken: true,
    terminationGracePeriodSeconds: 120,
    affinity: spreadApart(labels),
    volumes: [{ name: "data", persistentVolumeClaim: { claimName: name } }, ...trust.volumes],
    container: {
      env: [
        field("POD_UID", "metadata.uid"),
        { name: "PGHOST", value: PATHS.run },
        { name: "PGUSER", value: "postgres" },
        ...trust.env,
      ],
      ports: Object.entries(PORTS).map(([port, containerPort]) => ({ name: port, containerPort })),
      volumeMounts: [{ name: "data", mountPath: PATHS.volume }, ...trust.volumeMounts],
      livenessProbe: { ...probe("/live"), periodSeconds: 10, failureThreshold: 12 },
      readinessProbe: { ...probe("/ready"), periodSeconds: 1, failureThreshold: 5 },
    },
  });
  const annotations = {
    "kubectl.kubernetes.io/default-container": "postgres",
    [LAUNCH_ANNOTATION]: digestOf(launch),
  };
  return {
    metadata: {
      name,
      labels: { ...launch.pod.labels, ...labels, [ROLE_LABEL]: "none" },
      annotations: { ...launch.pod.annotations, ...annotations },
    },
    spec,
  };
}
