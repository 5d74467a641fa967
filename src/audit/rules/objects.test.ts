import fc from "fast-check";
import { expect, test } from "vitest";
import { auditObjects } from "../findings.ts";
import { binding, crd, deployment, found, granted, PINNED, podSpec } from "../fixtures/objects.ts";

const messages = (...objects) => auditObjects(objects).map(({ message }) => message);
const service = (spec, annotations?) => ({
  apiVersion: "v1",
  kind: "Service",
  metadata: { name: "web", namespace: "shop", annotations },
  spec,
});
const notIn = (...values) => ({
  matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "NotIn", values }],
});
const covering = (resources, more = {}) => ({
  rules: [{ apiGroups: ["*"], operations: ["*"], resources, ...more }],
});
const webhook = (changes) => ({
  apiVersion: "admissionregistration.k8s.io/v1",
  kind: "ValidatingWebhookConfiguration",
  metadata: { name: "web" },
  webhooks: [
    {
      name: "w",
      clientConfig: { service: { name: "web", namespace: "shop" } },
      ...covering(["pods"]),
      ...changes,
    },
  ],
});

test("each breach of the baseline has its own field, in any kind of workload", () => {
  const spec = podSpec({ pod: { hostPID: true, volumes: [{ name: "v", hostPath: { path: "/run" } }] } });
  const template = {
    spec,
    metadata: { annotations: { "container.apparmor.security.beta.kubernetes.io/web": "unconfined" } },
  };
  const cron = { apiVersion: "batch/v1", kind: "CronJob", spec: { jobTemplate: { spec: { template } } } };
  expect(
    auditObjects([cron]).map(({ field, message }) => [
      field.replace("spec.jobTemplate.spec.template.", ""),
      message,
    ]),
  ).toEqual([
    ["spec.hostPID", "The Pod sets hostPID."],
    ["spec.volumes[0]", "The Pod mounts the node's /run."],
    [
      "metadata.annotations.container.apparmor.security.beta.kubernetes.io/web",
      "The Pod sets AppArmor to unconfined.",
    ],
  ]);
  expect(found([{ ...cron, apiVersion: "example.com/v1" }])).toEqual([]);
});

test.each([
  [PINNED, []],
  [`web:latest@sha256:${"a".repeat(64)}`, []],
  ["web:1.2", ["low unpinned-image"]],
  ["web:latest", ["medium unpinned-image"]],
  ["registry:5000/web", ["medium unpinned-image"]],
])("the image %s", (image, expected) => {
  const env = [
    { name: "RELATED_IMAGE_DB", value: image },
    { name: "OTHER", value: "x" },
  ];
  for (const container of [{ image }, { env }, { image, env }])
    expect(found([deployment(podSpec({ container }))])).toEqual(expected);
});

test.each([
  [{}, "pods in kube-system and its own namespace shop"],
  [{ failurePolicy: "Ignore" }, undefined],
  [{ namespaceSelector: notIn("kube-system") }, "pods in its own namespace shop"],
  [{ namespaceSelector: notIn("shop") }, "pods in kube-system"],
  [{ namespaceSelector: notIn("shop", "kube-system") }, undefined],
  [{ namespaceSelector: { matchLabels: { inject: "on" } } }, undefined],
  [{ objectSelector: { matchLabels: { inject: "on" } } }, undefined],
  [{ objectSelector: { matchLabels: { app: "web" } } }, "pods in its own namespace shop"],
  [
    { objectSelector: { matchExpressions: [{ key: "app", operator: "NotIn", values: ["web"] }] } },
    "pods in kube-system",
  ],
  [{ clientConfig: { url: "https://example.com" } }, "pods in kube-system"],
  [covering(["notes", "pods/exec"]), undefined],
  [covering(["pods"], { operations: ["DELETE"] }), undefined],
  [covering(["*"], { apiGroups: ["example.com"] }), undefined],
  [{ ...covering(["*"]), namespaceSelector: notIn("shop", "kube-system") }, "nodes"],
  [
    { ...covering(["*"], { scope: "Namespaced" }), namespaceSelector: notIn("shop", "kube-system") },
    undefined,
  ],
])("a webhook with %j blocks %s", (changes, blocked) => {
  expect(messages(webhook(changes), service({ selector: { app: "web" } }), deployment())).toEqual(
    blocked ? [`While it is down, the webhook w blocks ${blocked}.`] : [],
  );
});

test("a webhook's own Namespace can opt out by a label, and conditions lower the severity", () => {
  const namespaceSelector = {
    matchExpressions: [{ key: "skip", operator: "DoesNotExist" }, ...notIn("kube-system").matchExpressions],
  };
  const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop", labels: { skip: "" } } };
  expect(found([webhook({ namespaceSelector })])).toEqual(["high webhook-lockout"]);
  expect(found([webhook({ namespaceSelector }), namespace])).toEqual([]);
  expect(found([webhook({ matchConditions: [{ name: "c", expression: "false" }] })])).toEqual([
    "low webhook-lockout",
  ]);
});

test.each([
  [service({}), undefined],
  [service({ type: "NodePort" }), "medium"],
  [service({ externalIPs: ["192.0.2.1"] }), "medium"],
  [service({ type: "LoadBalancer" }), "medium"],
  [service({ type: "LoadBalancer", loadBalancerSourceRanges: ["10.0.0.0/8"] }), "low"],
  [service({ type: "LoadBalancer", loadBalancerSourceRanges: ["0.0.0.0/0"] }), "medium"],
  [service({ type: "LoadBalancer" }, { "networking.gke.io/load-balancer-type": "Internal" }), undefined],
  [
    service({ type: "LoadBalancer" }, { "service.beta.kubernetes.io/aws-load-balancer-scheme": "internal" }),
    undefined,
  ],
  [
    service({ type: "LoadBalancer" }, { "service.beta.kubernetes.io/azure-load-balancer-internal": "false" }),
    "medium",
  ],
  [{ apiVersion: "networking.k8s.io/v1", kind: "Ingress" }, "medium"],
  [{ apiVersion: "route.openshift.io/v1", kind: "Route" }, "medium"],
  [
    { apiVersion: "gateway.networking.k8s.io/v1", kind: "HTTPRoute", spec: { parentRefs: [{ name: "g" }] } },
    "medium",
  ],
  [
    {
      apiVersion: "gateway.networking.k8s.io/v1",
      kind: "HTTPRoute",
      spec: { parentRefs: [{ kind: "Service" }] },
    },
    undefined,
  ],
])("the endpoint %j is %s", (object, severity) => {
  expect(found([object])).toEqual(severity ? [`${severity} public-endpoint`] : []);
});

test("fields that name another namespace are found, but not those that only look so", () => {
  const text = { type: "string" };
  const object = (properties) => ({ type: "object", properties });
  const ref = object({ name: text, namespace: text });
  const risky = {
    secretRef: ref,
    peers: { type: "array", items: ref },
    targetNamespace: text,
    namespaceSelector: object({}),
  };
  expect(messages(crd(risky))).toEqual([
    "Each Note can name a Secret in another namespace, in spec.secretRef.namespace.",
    "Each Note can name another namespace, in spec.peers[].namespace, spec.targetNamespace and spec.namespaceSelector.",
  ]);
  expect(messages(crd(risky, "Cluster"))).toEqual([]);
  const harmless = {
    template: object({ metadata: ref }),
    term: object({ topologyKey: text, namespaces: { type: "array", items: text } }),
    peer: object({ ipBlock: object({}), namespaceSelector: object({}) }),
    vault: ref,
    metricsNamespace: text,
    createNamespace: { type: "boolean" },
    namespaces: { type: "string", enum: ["Same", "All"] },
  };
  expect(messages(crd(harmless))).toEqual([]);
});

test("no value in any field makes the audit throw", () => {
  const objects = [
    ...granted(["* * *"]),
    { ...binding("ClusterRole/edit", "shop"), aggregationRule: { clusterRoleSelectors: [{}] } },
    deployment(
      podSpec({
        pod: { volumes: [{ name: "v" }] },
        context: { seLinuxOptions: { type: "t" }, privileged: true },
      }),
    ),
    webhook({ namespaceSelector: notIn("a") }),
    service({ type: "LoadBalancer", selector: { app: "web" } }, { "a/scheme": "b" }),
    crd({ ref: { type: "object", properties: { namespace: { type: "string" } } } }),
  ];
  const places = (value, path = []) =>
    Object.keys(typeof value === "object" && value ? value : {}).flatMap((key) => [
      [...path, key],
      ...places(value[key], [...path, key]),
    ]);
  // The reader has checked these two.
  const fields = places(objects).filter(
    (path) => path.length > 1 && !/^\d+,(apiVersion|kind)$/.test(path.join()),
  );
  const junk = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom({ toString: 1 }, [{ toString: 1 }], 10n ** 30n),
  );
  fc.assert(
    fc.property(fc.constantFrom(...fields), junk, (path, value) => {
      const copy = structuredClone(objects);
      path.slice(0, -1).reduce((parent, key) => parent[key], copy)[path.at(-1)] = value;
      expect(auditObjects(copy, { since: objects }).length).toBeGreaterThan(0);
    }),
    { seed: 8, numRuns: 1500 },
  );
});
