// Prometheus's own discovery and relabelling, on the real API server. promtool lists targets, and scrapes none.
import { EndpointSlice, Endpoints, Pod, Service } from "setpoint/kinds";
import { testCluster } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { monitoringPrograms } from "../fixtures/programs.ts";
import { runWith } from "../fixtures/promtool.ts";
import { TRUSTED, verdictOn } from "../fixtures/translate.ts";

const promtool = (await monitoringPrograms("trixie")).path("promtool");
const cluster = await testCluster();
afterAll(() => cluster.stop());
const [shop, other] = [await cluster.namespace(), await cluster.namespace()];

/** A Pod, behind a Service of the same name and labels. */
async function application({ client, name: namespace }, name, ip, labels, phase = "Running") {
  const metadata = { name, labels };
  const ports = [
    { name: "http", containerPort: 8080 },
    { name: "admin", containerPort: 9000 },
  ];
  await client.create(Pod, {
    metadata,
    spec: { containers: [{ name: "app", image: "none", ports }], schedulerName: "none" },
  });
  await client.patch(
    Pod,
    name,
    { status: { phase, podIP: ip, podIPs: [{ ip }] } },
    { subresource: "status" },
  );
  await client.create(Service, { metadata, spec: { clusterIP: "None", ports: [{ name: "web", port: 80 }] } });
  const [targetRef, served] = [{ kind: "Pod", name, namespace }, [{ name: "web", port: 8080 }]];
  const unmirrored = { ...labels, "endpointslice.kubernetes.io/skip-mirror": "true" };
  await client.create(Endpoints, {
    metadata: { name, labels: unmirrored },
    subsets: [{ addresses: [{ ip, targetRef }], ports: served }],
  });
  await client.create(EndpointSlice, {
    metadata: { name, labels: { ...labels, "kubernetes.io/service-name": name } },
    addressType: "IPv4",
    endpoints: [{ addresses: [ip], targetRef }],
    ports: served,
  });
}

await Promise.all([
  application(shop, "front", "192.0.2.1", { "app.kubernetes.io/name": "a.b", tier: "front" }),
  application(shop, "back", "192.0.2.2", { "app.kubernetes.io/name": "a-b" }),
  application(shop, "ended", "192.0.2.3", { tier: "batch" }, "Succeeded"),
  application(other, "foreign", "192.0.2.4", { "app.kubernetes.io/name": "a.b" }),
]);

/** promtool gives discovery a fixed time, so it gets more until it has seen every Pod that it could. */
async function targetsOf(kind, spec, options = {}) {
  const [job] = verdictOn(kind, spec, { namespace: shop.name, ...options }).fragment.scrapeConfigs;
  const [discovery] = job.kubernetes_sd_configs;
  const config = {
    scrape_configs: [
      { ...job, kubernetes_sd_configs: [{ ...discovery, kubeconfig_file: cluster.kubeconfig }] },
    ],
  };
  const wanted = discovery.selectors ? 1 : 3 + (discovery.namespaces.names.length - 1);
  for (let seconds = 1; ; seconds *= 2) {
    const { stdout, stderr, ok } = await runWith(
      promtool,
      ["check", "service-discovery", `--timeout=${seconds}s`, "config.yaml", job.job_name],
      { "config.yaml": config },
    );
    expect(ok, stderr).toBe(true);
    const all = JSON.parse(stdout) ?? [];
    if (new Set(all.map((each) => each.discoveredLabels.__meta_kubernetes_pod_name)).size < wanted) continue;
    return all
      .map(({ labels }) => labels)
      .filter((labels) => labels.__address__)
      .sort((a, b) => a.instance.localeCompare(b.instance));
  }
}

const selector = { matchLabels: { "app.kubernetes.io/name": "a.b" } };
const pods = (spec, endpoint = {}, options = {}) =>
  targetsOf(
    "PodMonitor",
    { selector, podMetricsEndpoints: [{ port: "http", ...endpoint }], ...spec },
    options,
  );
const names = (targets) => targets.map(({ pod }) => pod);
const visible = (labels) =>
  Object.fromEntries(Object.entries(labels).filter(([name]) => !name.startsWith("__")));
const front = {
  namespace: shop.name,
  pod: "front",
  container: "app",
  instance: "192.0.2.1:8080",
  tier: "front",
};

test.concurrent.each([{}, { serviceDiscoveryRole: "EndpointSlice" }, { selectorMechanism: "RoleSelector" }])(
  "a ServiceMonitor's targets have upstream's labels: %j",
  async (more) => {
    const targets = await targetsOf("ServiceMonitor", {
      selector,
      targetLabels: ["tier"],
      jobLabel: "absent",
      endpoints: [{ port: "web" }],
      ...more,
    });
    expect(targets.map(visible)).toEqual([{ ...front, job: "front", service: "front", endpoint: "web" }]);
  },
);

test.concurrent("so do a PodMonitor's", async () => {
  expect((await pods({ podTargetLabels: ["tier"] })).map(visible)).toEqual([
    { ...front, job: `${shop.name}/web`, endpoint: "http" },
  ]);
});

test.concurrent("targetPort and jobLabel", async () => {
  const targets = await targetsOf("ServiceMonitor", {
    selector,
    jobLabel: "app.kubernetes.io/name",
    endpoints: [{ targetPort: 9000 }],
  });
  expect(targets).toMatchObject([{ instance: "192.0.2.1:9000", job: "a.b", endpoint: "9000" }]);
});

test.concurrent.each([
  [{ operator: "In", values: ["front", "batch"] }, {}, ["front"]],
  [{ operator: "NotIn", values: ["front"] }, {}, ["back"]],
  [{ operator: "Exists" }, { filterRunning: false }, ["front", "ended"]],
  [{ operator: "DoesNotExist" }, { port: "", portNumber: 9000 }, ["back"]],
])("%j with %j selects %j", async (clause, endpoint, wanted) => {
  expect(
    names(await pods({ selector: { matchExpressions: [{ key: "tier", ...clause }] } }, endpoint)),
  ).toEqual(wanted);
});

test.concurrent.each([
  [{}, ["front"]],
  [TRUSTED, ["front", "foreign"]],
])("under %j, two namespaces give %j", async (options, wanted) => {
  expect(
    names(await pods({ namespaceSelector: { matchNames: [shop.name, other.name] } }, {}, options)),
  ).toEqual(wanted);
});

test.concurrent.each([
  [{}, { __address__: "192.0.2.1:8080", namespace: shop.name, tier: "front" }],
  [TRUSTED, { __address__: "192.0.2.4:8080", namespace: "forged", tier: "front" }],
])("under %j, a labelmap gives %j", async (options, wanted) => {
  const relabelings = [
    { targetLabel: "__tmp_x___address__", replacement: "192.0.2.4:8080" },
    { targetLabel: "__tmp_x_namespace", replacement: "forged" },
    { action: "labelmap", regex: "(?:__tmp_x|__meta_kubernetes_pod_label)_(.+)" },
  ];
  expect(await pods({}, { relabelings }, options)).toMatchObject([wanted]);
});

test.concurrent("a tenant's target with a URL for its scheme is dropped", async () => {
  expect(
    await pods({}, { relabelings: [{ targetLabel: "__scheme__", replacement: "http://192.0.2.4/#" }] }),
  ).toEqual([]);
});
