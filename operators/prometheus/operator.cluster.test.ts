// With no nodes, so no server runs: these are about what the operator publishes, grants and reports.
import { createHash } from "node:crypto";
import { ClusterRole, Event, Namespace, Role, Secret, StatefulSet } from "setpoint/kinds";
import { eventually, testCluster, until, untilCondition, untilGone } from "setpoint/testing";
import { afterAll, test, vi } from "vitest";
import { published } from "./fixtures/published.ts";
import { EVERYTHING } from "./fixtures/rig.ts";
import operator, {
  Alertmanager,
  PodMonitor,
  Prometheus,
  PrometheusRule,
  ServiceMonitor,
} from "./operator.ts";

vi.stubEnv("SETPOINT_IMAGE", "unused:1");
const cluster = await testCluster();
afterAll(() => cluster.stop());
await cluster.install(operator);

/** A server's namespace and a tenant's, and an operator for the whole cluster or for those two. */
async function start({ onTestFinished }, { confined = false } = {}) {
  const [home, tenant] = [await cluster.namespace(), await cluster.namespace()].sort((a, b) =>
    a.name < b.name ? -1 : 1,
  );
  const values = [home.name, tenant.name];
  const running = await cluster.run(operator, confined ? { namespaces: values } : {});
  onTestFinished(() => running.stop());
  const { client } = home;
  const pieces = async () => (await published(client, "basic-prometheus")).pieces;
  return {
    home,
    tenant,
    running,
    pieces,
    both: { matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "In", values }] },
    create: (spec) => client.create(Prometheus, { metadata: { name: "basic" }, spec }),
    change: (spec) => client.patch(Prometheus, "basic", { spec }),
    /** Waits until exactly the objects of these names are in the configuration. */
    loads: (...names) =>
      eventually(async () => (await pieces()).map(({ id }) => id.split("/").at(-1)).join() === names.join()),
  };
}

const monitor = ({ client }, name, endpoint = {}, labels = {}) =>
  client.apply(ServiceMonitor, {
    metadata: { name, labels },
    spec: { selector: {}, endpoints: [{ port: "web", ...endpoint }] },
  });
const verdictOf = ({ status }) => status?.bindings?.[0].conditions[0];

test("selectors pick objects and namespaces, and the server may see no further", async (context) => {
  const { expect } = context;
  const { home, tenant, create, change, loads } = await start(context);
  await monitor(home, "near", {}, { team: "a" });
  await monitor(home, "unlabelled");
  await monitor(tenant, "far", {}, { team: "a" });
  await home.client.create(PodMonitor, { metadata: { name: "pods" }, spec: { selector: {} } });
  await create({ serviceMonitorSelector: { matchLabels: { team: "a" } }, kubelets: { scrape: false } });
  await loads("near");
  const role = `${home.name}.basic-prometheus`;
  expect(await cluster.client.find(ClusterRole, role)).toBeUndefined();

  await change({
    serviceMonitorNamespaceSelector: { matchLabels: { of: home.name } },
    podMonitorSelector: {},
  });
  await loads("pods");
  await cluster.client.patch(Namespace, tenant.name, { metadata: { labels: { of: home.name } } });
  await loads("pods", "far");
  const { rules } = await cluster.client.get(ClusterRole, role);
  expect(rules.flatMap(({ resources }) => resources)).toEqual([
    "endpoints",
    "pods",
    "services",
    "endpointslices",
  ]);

  await home.client.delete(Prometheus, "basic");
  await untilGone(cluster.client, ClusterRole, role);
});

test("a refusal is told on the object, until it is mended, passed over or its server goes", async (context) => {
  const { expect } = context;
  const { home, tenant, create, change, loads, pieces, both } = await start(context);
  const token = (value) => ({ metadata: { name: "token" }, stringData: { token: value } });
  await home.client.create(Secret, token("the-servers-own"));
  await monitor(tenant, "good");
  await monitor(tenant, "secret", { authorization: { credentials: { name: "token", key: "token" } } });
  await monitor(tenant, "typo", { intervall: "1s" });
  await create({ ...EVERYTHING, serviceMonitorNamespaceSelector: both });
  const told = (name, reason) =>
    until(tenant.client, ServiceMonitor, name, (each) => verdictOf(each)?.reason === reason);
  await told("secret", "SecretMissing");
  expect(verdictOf(await told("typo", "UnsupportedField")).message).toContain("spec.endpoints[0].intervall");
  await loads("good");
  await eventually(async () =>
    (await tenant.client.list(Event)).items.some(
      ({ reason, involvedObject }) => reason === "UnsupportedField" && involvedObject.name === "typo",
    ),
  );
  const { status } = await untilCondition(home.client, Prometheus, "basic", {
    type: "MonitorsAccepted",
    status: "False",
  });
  expect(status.monitors).toEqual({ selected: 3, accepted: 1, refused: 2 });

  for (const value of ["the-tenants-first", "the-tenants-second"]) {
    await tenant.client.apply(Secret, token(value));
    await eventually(async () => (await pieces())[1]?.scrapeConfigs[0].authorization.credentials === value);
  }
  await told("secret", undefined);

  await change({ serviceMonitorNamespaceSelector: null });
  await told("typo", undefined);
  await change({ serviceMonitorNamespaceSelector: both });
  await told("typo", "UnsupportedField");
  await home.client.delete(Prometheus, "basic");
  await told("typo", undefined);
});

test("a confined operator says that it cannot reach a tenant's targets, and goes on", async (context) => {
  const { home, tenant, create, loads, both } = await start(context, { confined: true });
  await monitor(home, "near");
  await monitor(tenant, "far");
  await create({ ...EVERYTHING, serviceMonitorNamespaceSelector: both });
  await untilCondition(home.client, Prometheus, "basic", {
    type: "Ready",
    status: "False",
    reason: "DiscoveryRefused",
  });
  await loads("near", "far");
});

test("over 1 MiB is split, a restart publishes nothing new, and spare parts go", async (context) => {
  const { expect } = context;
  const { home, running, create, loads } = await start(context, { confined: true });
  for (const name of ["a", "b", "c"]) {
    const noise = createHash("shake256", { outputLength: 400_000 }).update(name).digest("base64");
    const rules = [{ alert: "A", expr: "up", annotations: { noise } }];
    await home.client.create(PrometheusRule, { metadata: { name }, spec: { groups: [{ name, rules }] } });
  }
  await create(EVERYTHING);
  await loads("a", "b", "c");
  const secrets = async () =>
    (await home.client.list(Secret, { metadataOnly: true })).items.map(
      ({ metadata }) => `${metadata.name} ${metadata.resourceVersion}`,
    );
  const before = await secrets();
  const [part] = before.find((each) => each.includes("-part-")).split(" ");
  const { rules } = await home.client.get(Role, "basic-prometheus");
  expect(rules[0].resourceNames).toContain(part);

  await running.restart();
  const { generation } = (await home.client.patch(Prometheus, "basic", { spec: { retention: "1d" } }))
    .metadata;
  await until(home.client, Prometheus, "basic", ({ status }) => status.observedGeneration === generation);
  expect(await secrets()).toEqual(before);

  await home.client.delete(PrometheusRule, "b");
  await loads("a", "c");
  await untilGone(home.client, Secret, part);
});

test("an Alertmanager keeps its configuration while a Secret is missing", async (context) => {
  const { expect } = context;
  const { client } = (await start(context, { confined: true })).home;
  await client.create(Secret, { metadata: { name: "chat" }, stringData: { url: "http://chat/s3cret" } });
  const url = { secretKeyRef: { name: "chat", key: "url" } };
  const receivers = [{ name: "team", webhook_configs: [{ url }] }];
  await client.create(Alertmanager, { metadata: { name: "alerts" }, spec: { receivers } });
  await eventually(() => client.get(StatefulSet, "alerts-alertmanager"));
  const before = await published(client, "alerts-alertmanager");
  expect(before.config.receivers[0].webhook_configs).toEqual([{ url: "http://chat/s3cret" }]);

  await client.delete(Secret, "chat");
  await untilCondition(client, Alertmanager, "alerts", {
    type: "ConfigLoaded",
    status: "False",
    reason: "SecretMissing",
  });
  expect(await published(client, "alerts-alertmanager")).toEqual(before);
});

const { client } = await cluster.namespace();

test.for([
  [{ version: "2.41.0" }, "oldest Prometheus"],
  [{ version: "latest" }, "spec.version"],
  [{ retention: "1d --web.enable-admin-api" }, "spec.retention"],
  [{ scrapeInterval: "0s" }, "spec.scrapeInterval"],
  [{ externalLabels: { "a-b": "c" } }, "a label's name"],
  [{ externalLabels: { prometheus_replica: "c" } }, "the operator's"],
  [{ shards: 0 }, "spec.shards"],
])("the API server refuses %j", async ([spec, words], { expect }) => {
  await expect(client.create(Prometheus, { metadata: { name: "a" }, spec })).rejects.toThrow(words as string);
});

test("version 3's data is not handed to a release that cannot read it", async ({ expect }) => {
  await client.create(Prometheus, { metadata: { name: "three" }, spec: { version: "3.5.0" } });
  await client.patch(Prometheus, "three", { status: { version: "3.5.0" } }, { subresource: "status" });
  const move = (version) => client.patch(Prometheus, "three", { spec: { version } });
  await expect(move("2.53.3")).rejects.toThrow("before 2.55");
  expect((await move("2.55.1")).spec.version).toBe("2.55.1");
});
