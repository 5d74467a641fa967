import { helper, type ObjectMeta } from "setpoint";
import type { Container, Pod, PodSpec, Volume } from "setpoint/kinds";
import { asTask, literal, restrictedPod, s3Access, spreadApart } from "setpoint/stateful";
import type { Launch } from "../decide/state.ts";
import { image } from "../image.ts";
import type { EtcdCluster } from "../kinds/cluster.ts";
import type { Entry, Ledger, Settings } from "../ledger.ts";
import {
  clientName,
  LAUNCH_ANNOTATION,
  labelsOf,
  memberHost,
  PATHS,
  type Place,
  PORTS,
  peersName,
  peerUrl,
  ROLE_LABEL,
} from "../names.ts";
import type { SeedInput } from "../tasks/messages.ts";
import { isAtLeast } from "../versions.ts";

interface Parts {
  readonly cluster: EtcdCluster;
  readonly ledger: Ledger;
  readonly member: Entry;
  readonly launch: Launch;
}

export function launchOf({ metadata }: Pod): Launch | undefined {
  try {
    return JSON.parse(metadata?.annotations?.[LAUNCH_ANNOTATION] ?? "") as Launch;
  } catch {
    return undefined;
  }
}

export function memberPod(parts: Parts): { metadata: ObjectMeta & { name: string }; spec: PodSpec } {
  const { cluster, member, launch } = parts;
  const { pod } = launch.settings;
  const labels = labelsOf(cluster.metadata.name, "member");
  const role = member.phase === "voter" && launch.mode === "serve" ? "voter" : "pending";
  const spec: PodSpec = {
    // A seed needs its name too: some versions' restore looks it up.
    hostname: member.name,
    subdomain: peersName(cluster.metadata.name),
    affinity: spreadApart(labels),
    ...(launch.mode === "seed" ? seedSpec(parts) : etcdSpec(parts)),
  };
  return {
    metadata: {
      name: member.name,
      labels: { ...pod.labels, ...labels, [ROLE_LABEL]: role },
      annotations: { ...pod.annotations, [LAUNCH_ANNOTATION]: JSON.stringify(launch) },
    },
    spec: restrictedPod(spec, pod),
  };
}

function claimVolume(name: string, claimName: string): Volume {
  return { name, persistentVolumeClaim: { claimName } };
}

function etcdSpec(parts: Parts): PodSpec {
  const { cluster, member, launch } = parts;
  const { name } = cluster.metadata;
  const secrets = { server: `${name}-server`, peer: `${name}-peer`, client: clientName(name) };
  const etcdctl = {
    API: "3",
    ENDPOINTS: `https://127.0.0.1:${PORTS.client}`,
    CACERT: `${PATHS.tls}/client/ca.crt`,
    CERT: `${PATHS.tls}/client/tls.crt`,
    KEY: `${PATHS.tls}/client/tls.key`,
  };
  const container: Container = {
    name: "etcd",
    image: launch.settings.image,
    command: ["etcd"],
    args: Object.entries(flagsOf(parts)).map(([flag, value]) => literal(`--${flag}=${value}`)),
    env: Object.entries(etcdctl).map(([key, value]) => ({ name: `ETCDCTL_${key}`, value })),
    ports: Object.entries(PORTS).map(([name, containerPort]) => ({ name, containerPort })),
    resources: launch.settings.resources,
    volumeMounts: [
      { name: "data", mountPath: PATHS.volume },
      ...Object.keys(secrets).map((use) => ({ name: use, mountPath: `${PATHS.tls}/${use}`, readOnly: true })),
    ],
    ...probesOf(launch.settings),
  };
  return {
    containers: [container],
    volumes: [
      claimVolume("data", member.name),
      ...Object.entries(secrets).map(([use, secretName]) => ({ name: use, secret: { secretName } })),
    ],
  };
}

function flagsOf({
  cluster: { metadata },
  ledger: { lineage },
  member: { name },
  launch,
}: Parts): Record<string, string | number> {
  const { version, options, quota, history } = launch.settings;
  const tls = (prefix: string, use: string): Record<string, string> => ({
    [`${prefix}cert-file`]: `${PATHS.tls}/${use}/tls.crt`,
    [`${prefix}key-file`]: `${PATHS.tls}/${use}/tls.key`,
    [`${prefix}trusted-ca-file`]: `${PATHS.tls}/${use}/ca.crt`,
    [`${prefix}client-cert-auth`]: "true",
  });
  return {
    ...options,
    name,
    "data-dir": PATHS.data,
    "listen-client-urls": `https://0.0.0.0:${PORTS.client}`,
    "listen-peer-urls": `https://0.0.0.0:${PORTS.peer}`,
    "listen-metrics-urls": `http://0.0.0.0:${PORTS.metrics}`,
    "advertise-client-urls": `https://${memberHost(metadata, name)}:${PORTS.client}`,
    "initial-advertise-peer-urls": peerUrl(metadata, name),
    // "existing" with no peer to ask is what keeps a wiped member from starting.
    "initial-cluster": initialCluster(metadata, launch.peers ?? [name]),
    "initial-cluster-state": launch.mode === "bootstrap" ? "new" : "existing",
    "initial-cluster-token": lineage,
    ...tls("", "server"),
    ...tls("peer-", "peer"),
    // The peers' own authority vouches for them. This check would add reverse DNS, which lags behind a new Pod.
    [`${isAtLeast(version, "3.6.0") ? "" : "experimental-"}peer-skip-client-san-verification`]: "true",
    "pre-vote": "true",
    "quota-backend-bytes": quota,
    "auto-compaction-mode": "periodic",
    "auto-compaction-retention": history,
    logger: "zap",
  };
}

function initialCluster(place: Place, members: readonly string[]): string {
  return members.map((member) => `${member}=${peerUrl(place, member)}`).join(",");
}

/** Neither liveness nor startup depends on quorum, and NOSPACE leaves a member ready, so that keys can be deleted. */
function probesOf({
  version,
}: Settings): Pick<Container, "startupProbe" | "livenessProbe" | "readinessProbe"> {
  const [live, ready] = isAtLeast(version, "3.5.11")
    ? ["/livez", "/readyz"]
    : ["/metrics", "/health?exclude=NOSPACE"];
  const get = (path: string): Pick<NonNullable<Container["livenessProbe"]>, "httpGet"> => ({
    httpGet: { path, port: PORTS.metrics },
  });
  return {
    startupProbe: { ...get(live), periodSeconds: 1, timeoutSeconds: 2, failureThreshold: 1800 },
    // Long enough for a defragmentation.
    livenessProbe: { ...get(live), periodSeconds: 15, timeoutSeconds: 10, failureThreshold: 40 },
    readinessProbe: { ...get(ready), periodSeconds: 3, timeoutSeconds: 3, failureThreshold: 2 },
  };
}

/** The script runs in etcd's own image, so that the data is made by the version that will serve it. */
function seedSpec({
  cluster,
  ledger: { lineage, floor },
  member: { name, source },
  launch: { settings },
}: Parts): PodSpec {
  const seed = helper(image, "seed");
  const s3 = s3Access(source?.s3);
  const claim = source?.survivor ?? source?.claim;
  const input: SeedInput = {
    source: source ?? { title: "nothing" },
    name,
    peerUrl: peerUrl(cluster.metadata, name),
    token: lineage,
    version: settings.version,
    bump: cluster.spec.revisionBump,
    floor,
  };
  const mounts = claim ? [{ name: "source", mountPath: PATHS.source, readOnly: true }] : [];
  const spec: PodSpec = {
    initContainers: [seed.initContainer],
    containers: [
      {
        name: "seed",
        image: settings.image,
        command: seed.command,
        env: s3.env,
        resources: settings.resources,
        volumeMounts: [
          seed.volumeMount,
          { name: "data", mountPath: PATHS.volume },
          ...mounts,
          ...s3.volumeMounts,
        ],
      },
    ],
    volumes: [
      seed.volume,
      claimVolume("data", name),
      ...(claim ? [claimVolume("source", claim)] : []),
      ...s3.volumes,
    ],
  };
  return asTask(spec, input);
}
