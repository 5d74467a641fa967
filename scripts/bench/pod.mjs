// A running Pod of a Deployment, as the API server holds it. The same numbers give the same Pod.
import { createHash } from "node:crypto";
import { NAMESPACE } from "./plane.mjs";
import { APP } from "./widgets.mjs";

const WORDS = `billing search cart auth media ledger mail router index queue report gateway profile
  catalog pricing session audit export vision stream orders stock notify geo`.split(/\s+/);
const CONDITIONS = ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"];
const TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount";
/** The lists that managedFields tracks by a key, with that key. */
const KEYS = {
  containers: "name",
  env: "name",
  ports: "containerPort",
  ownerReferences: "uid",
  conditions: "type",
  podIPs: "ip",
};

const hex = (...seed) => createHash("sha256").update(seed.join()).digest("hex");
const number = (below, ...seed) => Number.parseInt(hex(...seed).slice(0, 8), 16) % below;
const word = (...seed) => WORDS[number(WORDS.length, ...seed)];
const uuid = (...seed) => hex(...seed).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-4$3-a$4-$5");
const suffix = (...seed) =>
  number(36 ** 5, ...seed)
    .toString(36)
    .padStart(5, "x");

export function appOf(template) {
  return `${word("app", template)}-${word("role", template)}-${template}`;
}

export function podOf(template, index) {
  const [app, revision] = [appOf(template), hex("revision", template).slice(0, 10)];
  const born = Date.UTC(2025, 0, 1) + number(90 * 86_400, "born", index) * 1000;
  const time = (seconds) => new Date(born + seconds * 1000).toISOString().replace(".000", "");
  const [node, volume] = [number(1000, "node", index), `kube-api-access-${suffix("volume", index)}`];
  const [hostIP, podIP] = [
    `172.16.${node >> 8}.${node & 255}`,
    `10.${64 + (index >> 16)}.${(index >> 8) & 255}.${index & 255}`,
  ];
  const owner = {
    apiVersion: "apps/v1",
    kind: "ReplicaSet",
    name: `${app}-${revision}`,
    uid: uuid("owner", template),
  };
  const declared = {
    generateName: `${owner.name}-`,
    labels: { [APP]: app, "pod-template-hash": revision, team: word("team", template) },
    annotations: { "checksum/config": hex("config", template) },
    ownerReferences: [{ ...owner, controller: true, blockOwnerDeletion: true }],
  };
  const spec = specOf(template, app);
  const mount = { name: volume, readOnly: true, mountPath: TOKEN };
  const conditions = CONDITIONS.map((type) => ({
    type,
    status: "True",
    lastTransitionTime: time(type === "PodScheduled" ? 0 : 1 + number(20, type, index)),
  }));
  const addresses = { hostIP, hostIPs: [{ ip: hostIP }], podIP, podIPs: [{ ip: podIP }] };
  const status = { phase: "Running", conditions, ...addresses, startTime: time(0) };
  const containerStatuses = spec.containers.map(({ name, image, resources }) => ({
    name,
    state: { running: { startedAt: time(3) } },
    ready: true,
    restartCount: 0,
    image,
    imageID: `${image.split(":")[0]}@sha256:${hex(image)}`,
    containerID: `containerd://${hex("container", name, index)}`,
    started: true,
    allocatedResources: resources.requests,
    resources,
    volumeMounts: [{ ...mount, recursiveReadOnly: "Disabled" }],
  }));
  const entry = (manager, seconds, fields) => ({
    manager,
    operation: "Update",
    apiVersion: "v1",
    time: time(seconds),
    fieldsType: "FieldsV1",
    fieldsV1: fieldsOf(fields),
  });
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      ...declared,
      // The index keeps names unique, however the suffixes fall.
      name: `${owner.name}-${suffix("name", index).slice(0, 2)}${index.toString(36)}`,
      namespace: NAMESPACE,
      uid: uuid("pod", index),
      annotations: {
        ...declared.annotations,
        "cni.example.com/containerID": hex("sandbox", index),
        "cni.example.com/podIP": `${podIP}/32`,
      },
      generation: 1,
      creationTimestamp: time(0),
      managedFields: [
        entry("kube-controller-manager", 0, { metadata: declared, spec }),
        { ...entry("kubelet", 21, { status: { ...status, containerStatuses } }), subresource: "status" },
      ],
    },
    spec: {
      ...spec,
      containers: spec.containers.map((container) => ({ ...container, volumeMounts: [mount] })),
      volumes: [tokenVolume(volume)],
      nodeName: `node-${hex("node", node).slice(0, 8)}`,
      priority: 0,
      preemptionPolicy: "PreemptLowerPriority",
      tolerations: ["not-ready", "unreachable"].map((state) => ({
        key: `node.kubernetes.io/${state}`,
        operator: "Exists",
        effect: "NoExecute",
        tolerationSeconds: 300,
      })),
    },
    status: { ...status, containerStatuses, qosClass: "Burstable" },
  };
}

/** Templates differ in image, port, variables, resources and probe, and one in five has a sidecar. */
function specOf(template, app) {
  const pick = (below, what) => number(below, what, template);
  const container = (name, variables) => ({
    name,
    image: `registry.example.com/${word("team", template)}/${name}:${pick(9, name)}.${pick(40, "minor")}.0`,
    ports: [{ containerPort: 3000 + pick(6000, name), protocol: "TCP" }],
    env: Array.from({ length: variables }, (_, at) => ({
      name: `${word("variable", template, at)}_${["url", "host", "key", "mode", "id", "dir"][at]}`.toUpperCase(),
      value: `${word("value", template, at)}-${hex(template, at).slice(0, 4 + pick(12, at))}`,
    })),
    resources: {
      requests: { cpu: `${50 * (1 + pick(16, "cpu"))}m`, memory: `${64 * (1 + pick(12, "memory"))}Mi` },
    },
    terminationMessagePath: "/dev/termination-log",
    terminationMessagePolicy: "File",
    imagePullPolicy: "IfNotPresent",
  });
  const main = container(app, 1 + pick(5, "variables"));
  const httpGet = {
    path: `/${word("probe", template)}/ready`,
    port: main.ports[0].containerPort,
    scheme: "HTTP",
  };
  const readinessProbe = pick(2, "probe") ? { httpGet, periodSeconds: 5 + pick(25, "period") } : undefined;
  return {
    containers: [{ ...main, readinessProbe }, ...(pick(5, "sidecar") ? [] : [container("proxy", 1)])],
    restartPolicy: "Always",
    terminationGracePeriodSeconds: 30,
    dnsPolicy: "ClusterFirst",
    serviceAccountName: app,
    schedulerName: "default-scheduler",
    enableServiceLinks: true,
  };
}

function tokenVolume(name) {
  const fieldRef = { apiVersion: "v1", fieldPath: "metadata.namespace" };
  const sources = [
    { serviceAccountToken: { expirationSeconds: 3607, path: "token" } },
    { configMap: { name: "kube-root-ca.crt", items: [{ key: "ca.crt", path: "ca.crt" }] } },
    { downwardAPI: { items: [{ path: "namespace", fieldRef }] } },
  ];
  return { name, projected: { sources, defaultMode: 420 } };
}

/** The FieldsV1 of a manager that set all of this value. */
function fieldsOf(value, key) {
  if (typeof value !== "object") return {};
  if (!Array.isArray(value)) {
    const set = Object.entries(value).filter(([, part]) => part !== undefined);
    return Object.fromEntries(set.map(([name, part]) => [`f:${name}`, fieldsOf(part, KEYS[name])]));
  }
  const item = (each) => [
    `k:${JSON.stringify({ [key]: each[key] })}`,
    { ".": {}, ...(key !== "uid" && fieldsOf(each)) },
  ];
  return key ? Object.fromEntries(value.map(item)) : {};
}
