import { execFileSync } from "node:child_process";
import { createClient, isApiError } from "setpoint/client";
import { Event, Namespace, PersistentVolumeClaim, Pod, Secret, Service } from "setpoint/kinds";
import { eventually, testCluster, until, untilReady } from "setpoint/testing";
import { afterAll, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { EtcdCluster } from "../etcd/operator.ts";
import { LONG, objectsIn, spaceFor } from "../fixtures/e2e.ts";
import { callPod, createApplication, createPrometheus, EVERYTHING, queryPod } from "./fixtures/rig.ts";
import { Alertmanager, PodMonitor, Prometheus, PrometheusRule, ServiceMonitor } from "./operator.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());

const NO_KUBELETS = { kubelets: { scrape: false } };
const uidsIn = async (client, name) =>
  (await client.list(Pod, { labels: { "app.kubernetes.io/instance": name } })).items.map(
    ({ metadata, status }) => `${metadata.uid} ${status.containerStatuses?.map((each) => each.restartCount)}`,
  );

test.concurrent("the sample scrapes kubelets and a monitor's target, and tells of trouble", async (context) => {
  const { expect } = context;
  const space = await spaceFor(cluster, context);
  const { client } = space;
  await cluster.client.patch(Namespace, space.name, {
    metadata: { labels: { "pod-security.kubernetes.io/enforce": "restricted" } },
  });
  const shop = await createApplication(space, "shop");
  const rig = await createPrometheus(space, "basic", objectsIn("prometheus/samples/basic.yaml")[0].spec);
  await rig.ready();
  const pods = await uidsIn(client, "basic");
  expect(await shop.sh("wget -qO- http://basic:9090/-/ready")).toContain("Ready");

  await shop.monitor();
  await rig.change({ scrapeInterval: "10s", seriesGrowth: { window: "10s", minimum: 20_000 } });
  expect(await rig.found("orders_total")).toMatchObject([{ value: 7, job: "shop", namespace: space.name }]);
  await rig.found('up{job="kubelet"} == 1', 6);
  await rig.found("kubelet_running_pods", 3);
  await until(
    client,
    Prometheus,
    "basic",
    ({ status }) => status.targets === 7 && status.targetsDown === 0,
    LONG,
  );
  await rig.condition("SeriesSteady", "True");

  for (const path of ["/-/quit", "/-/reload", "/api/v1/admin/tsdb/clean_tombstones"])
    expect((await callPod(space, rig.pod, path, "POST")).body).toMatch(/not enabled|disabled/);
  const { stdout: token } = await client.exec(rig.pod, ["cat", "/etc/prometheus/live/token"], {
    container: "prometheus",
  });
  const { server, ca } = cluster.config;
  const asKubelet = createClient({ server, ca, token, namespace: space.name });
  const read = await asKubelet.get(Secret, "basic-prometheus-config").catch((error) => error);
  asKubelet.close();
  expect(isApiError(read, 403) && read.message).toContain("basic-prometheus-kubelets");

  const reloaded = async () =>
    /^prometheus_config_last_reload_success_timestamp_seconds .*/m.exec(
      (await callPod(space, rig.pod, "/metrics")).body,
    )[0];
  const before = await reloaded();
  await client.patch(ServiceMonitor, "shop", {
    metadata: { annotations: { note: "no change to the jobs" } },
  });
  // The growth goes on, since the helper takes none for sudden until it has watched for a window.
  let batches = 0;
  await eventually(async () => {
    const { conditions } = await rig.status();
    if (conditions.some(({ reason }) => reason === "SuddenGrowth")) return true;
    if ((await rig.query(`burst{n="0",batch="${batches}"}`)).length > 0 || batches === 0)
      await shop.sh(
        `seq 0 9999 | sed 's/.*/burst{batch="${++batches}",n="&"} 1/' >/tmp/next; mv /tmp/next /tmp/metrics`,
      );
    return false;
  }, LONG);
  expect(await rig.condition("SeriesSteady", "False")).toContain(`Most came from: shop in ${space.name}`);
  await shop.sh("rm /tmp/metrics");
  expect(await rig.condition("TargetsUp", "False", "TargetsDown")).toMatch(
    new RegExp(`^1 of 7 are down. serviceMonitor/${space.name}/shop/0 at .*404`),
  );
  expect(await reloaded()).toBe(before);
  expect(await uidsIn(client, "basic")).toEqual(pods);
});

test.concurrent("bad objects sit beside good ones across a restart, and load once mended", async (context) => {
  const { expect } = context;
  const space = await spaceFor(cluster, context);
  const { client } = space;
  const shop = await createApplication(space, "shop");
  const rule = (name, fields) =>
    client.apply(PrometheusRule, {
      metadata: { name },
      spec: { groups: [{ name, interval: "1s", rules: [{ alert: name, expr: "vector(1)", ...fields }] }] },
    });
  await shop.monitor("good");
  await rule("sound", {});
  await shop.monitor("regex", { metricRelabelings: [{ action: "drop", regex: "(?=a)" }] });
  await shop.monitor("action", { metricRelabelings: [{ action: "hashmod", targetLabel: "a" }] });
  await shop.monitor("secret", { authorization: { credentials: { name: "token", key: "token" } } });
  await shop.monitor("file", { bearerTokenFile: "/var/run/secrets/kubernetes.io/serviceaccount/token" });
  await rule("promql", { expr: "sum(rate(" });
  await rule("template", { annotations: { summary: "{{ noSuchFunction }}" } });
  const rig = await createPrometheus(space, "basic", { ...EVERYTHING, ...NO_KUBELETS });

  const running = async () =>
    (
      await rig.query(
        "(up == 1 and time() - timestamp(up) < 3) or (ALERTS and time() - timestamp(ALERTS) < 3)",
      )
    )
      .map(({ monitor, alertname }) => monitor ?? alertname)
      .sort();
  const expectState = (loaded, refused) =>
    eventually(async () => {
      const { problems } = (await rig.ready()).status;
      expect(problems.map(({ object }) => object.split("/")[2]).sort()).toEqual(refused);
      expect(await running()).toEqual(loaded);
      return true;
    }, LONG);
  const bad = ["action", "file", "promql", "regex", "secret", "template"];
  await expectState(["good", "sound"], bad);
  await eventually(async () => {
    const told = (await client.list(Event)).items.filter(({ type }) => type === "Warning");
    expect(told.map(({ involvedObject }) => involvedObject.name)).toEqual(expect.arrayContaining(bad));
    return true;
  });

  const { metadata } = await client.get(Pod, rig.pod);
  await client.delete(Pod, rig.pod);
  await until(client, Pod, rig.pod, (pod) => pod.metadata.uid !== metadata.uid, LONG);
  await expectState(["good", "sound"], bad);

  await client.create(Secret, { metadata: { name: "token" }, stringData: { token: "s3cret-token" } });
  for (const name of ["regex", "action", "file"]) await shop.monitor(name);
  for (const name of ["promql", "template"]) await rule(name, {});
  await expectState([...bad, "good", "sound"].sort(), []);
});

test.concurrent("2.42 is upgraded to 2.53 with its samples, past a bad spec, and its volumes grow", async (context) => {
  const { expect } = context;
  const space = await spaceFor(cluster, context);
  const { client } = space;
  // Debian's 2.42 has no Kubernetes discovery, so its samples come from a rule.
  const rules = [{ record: "orders_total", expr: "vector(7)" }];
  await client.create(PrometheusRule, {
    metadata: { name: "orders" },
    spec: { groups: [{ name: "orders", interval: "1s", rules }] },
  });
  const storage = { size: "64Mi", maxSize: "90Mi", className: "mistyped" };
  const rig = await createPrometheus(space, "old", {
    ...EVERYTHING,
    ...NO_KUBELETS,
    version: "2.42.0",
    replicas: 2,
    storage,
  });
  await rig.condition("Ready", "False", "PodFailing");
  await rig.change({ storage: { className: null } });
  await rig.ready();
  const pods = [rig.pod, "old-prometheus-1"];
  for (const pod of pods)
    await eventually(async () => (await queryPod(space, pod, "orders_total")).length > 0, LONG);
  const then = Date.now() / 1000;
  const samples = () =>
    Promise.all(pods.map((pod) => queryPod(space, pod, "timestamp(orders_total)", then - 0.001)));
  await rig.found(`timestamp(orders_total) > ${then + 2}`);
  const before = await samples();
  const [first] = await uidsIn(client, "old");

  await rig.change({ version: "2.53.3", resources: { requests: { memory: "9Ti" } } });
  expect(await rig.condition("Ready", "False", "RolloutStuck")).toMatch(
    /^old-prometheus-1: .*Insufficient memory/,
  );
  expect((await uidsIn(client, "old"))[0]).toBe(first);
  expect(await rig.status()).toMatchObject({ version: "2.42.0", readyReplicas: 1 });

  await rig.change({ resources: null });
  expect((await rig.ready()).status).toMatchObject({ version: "2.53.3", readyReplicas: 2 });
  for (const pod of pods)
    expect((await callPod(space, pod, "/api/v1/status/buildinfo")).body).toContain('"2.53.3');
  expect(before.flat()).toHaveLength(2);
  expect(await samples()).toEqual(before);

  const upgraded = await uidsIn(client, "old");
  await rig.change({ storage: { size: "70Mi" } });
  await client.exec(rig.pod, ["dd", "if=/dev/zero", "of=/data/ballast", "bs=1M", "count=66"], {
    container: "prometheus",
  });
  expect(await rig.condition("StorageAvailable", "False", "AlmostFull")).toMatch(
    /^data-old-prometheus-0 holds over 70% of 90Mi/,
  );
  await rig.ready();
  const { items: claims } = await client.list(PersistentVolumeClaim);
  expect(claims.map(({ status }) => status.capacity.storage)).toEqual(["90Mi", "70Mi"]);
  expect(await uidsIn(client, "old")).toEqual(upgraded);
});

test.concurrent("a stopped etcd member fires an alert that reaches the receiver", async (context) => {
  const { expect } = context;
  const space = await spaceFor(cluster, context);
  const { client } = space;
  await client.create(EtcdCluster, { metadata: { name: "store" }, spec: { replicas: 1 } });
  const sink = await createApplication(space, "sink");
  await client.create(Alertmanager, {
    metadata: { name: "alerts" },
    spec: {
      replicas: 2,
      route: { receiver: "sink", group_wait: "0s", group_by: ["alertname"] },
      receivers: [{ name: "sink", webhook_configs: [{ url: "http://sink:8080/cgi-bin/keep" }] }],
    },
  });
  const [members, operator] = objectsIn("etcd/monitoring/monitors.yaml");
  const [rules] = objectsIn("etcd/monitoring/alerts.yaml");
  // The operators' own monitors belong in their namespaces, which other runs share.
  const labels = { monitored: space.name };
  await client.create(PodMonitor, { ...members, metadata: { ...members.metadata, labels } });
  await client.create(PrometheusRule, rules);
  const place = (kind, object, namespace) => {
    const name = space.name;
    context.onTestFinished(() => client.delete(kind, name, { namespace }).then(() => {}));
    return client.create(kind, { ...object, metadata: { name, namespace, labels } }, { namespace });
  };
  await place(PodMonitor, operator, "etcd-operator");
  const cli = ["dist/cli/main.js", "manifests", "prometheus", "--image", "unused:1", "--service-monitor"];
  const shipped = parseAllDocuments(execFileSync(process.execPath, cli, { encoding: "utf8" })).map((each) =>
    each.toJS(),
  );
  await place(
    ServiceMonitor,
    shipped.find(({ kind }) => kind === "ServiceMonitor"),
    "prometheus-operator",
  );
  const service = shipped.find(({ kind }) => kind === "Service");
  await client.apply(Service, service, { namespace: "prometheus-operator" });
  const values = [space.name, "etcd-operator", "prometheus-operator"];
  const where = { matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "In", values }] };
  const rig = await createPrometheus(space, "basic", {
    ...EVERYTHING,
    ...NO_KUBELETS,
    podMonitorSelector: { matchLabels: labels },
    serviceMonitorSelector: { matchLabels: labels },
    podMonitorNamespaceSelector: where,
    serviceMonitorNamespaceSelector: where,
    scrapeInterval: "2s",
    evaluationInterval: "2s",
    externalLabels: { site: "${HOME}" },
    alertmanagers: [{ name: "alerts" }],
  });
  await untilReady(client, EtcdCluster, "store", LONG);
  await rig.found('up{cluster_name="store"} == 1');
  await space.faults.pod("store-0").freeze();

  await rig.found(`etcd_operator_replicas_wanted{cluster_namespace="${space.name}"}`);
  await rig.found('controller_runtime_reconcile_total{namespace="prometheus-operator"}');
  expect((await rig.ready()).status).toMatchObject({
    monitors: { accepted: 4, refused: 0 },
    problems: [{ reason: "Adjusted", message: expect.stringContaining("honorLabels is off") }],
  });
  await eventually(async () => {
    const { groups } = JSON.parse((await callPod(space, rig.pod, "/api/v1/rules")).body).data;
    expect(groups.flatMap((each) => each.rules).map(({ name, health }) => `${name} ${health}`)).toEqual(
      rules.spec.groups.flatMap((each) => each.rules).map(({ alert }) => `${alert} ok`),
    );
    return true;
  }, LONG);
  const alert = await eventually(async () => {
    const posts = (await sink.sh("cat /tmp/posts")).split("\n").filter(Boolean);
    return posts
      .flatMap((post) => JSON.parse(post).alerts)
      .find(({ labels }) => labels.alertname === "EtcdMemberDown");
  }, LONG);
  expect(alert.annotations.summary).toBe(`store-0 of etcd ${space.name}/store does not answer.`);
  expect(alert.labels).toMatchObject({ prometheus: `${space.name}/basic`, site: "${HOME}" });
  expect(alert.labels).not.toHaveProperty("prometheus_replica");
  await eventually(async () => {
    const { cluster: mesh } = JSON.parse(
      await sink.sh("wget -qO- http://alerts-alertmanager:9093/api/v2/status"),
    );
    return mesh.peers.length === 2;
  }, LONG);
});

test.concurrent("shards divide the targets, and a remote write gets the samples of all", async (context) => {
  const { expect } = context;
  const space = await spaceFor(cluster, context);
  const { client } = space;
  const ports = Array.from({ length: 24 }, (_, at) => 8080 + at);
  await (await createApplication(space, "shop", { ports })).monitor("shop", { interval: "3s" });
  const args = [
    "--config.file=/dev/null",
    "--storage.tsdb.path=/tmp/data",
    "--web.enable-remote-write-receiver",
  ];
  await client.create(Pod, {
    metadata: { name: "store", labels: { app: "store" } },
    spec: { containers: [{ name: "store", image: "quay.io/prometheus/prometheus:v2.53.3", args }] },
  });
  await client.create(Service, {
    metadata: { name: "store" },
    spec: { selector: { app: "store" }, ports: [{ port: 9090 }] },
  });
  const url = "http://store:9090/api/v1/write";
  const rig = await createPrometheus(space, "split", {
    ...EVERYTHING,
    ...NO_KUBELETS,
    shards: 2,
    remoteWrite: [
      { name: "broken", url, headers: { Authorization: "is reserved" } },
      {
        name: "store",
        url,
        queueConfig: { batchSendDeadline: "1s" },
        writeRelabelConfigs: [{ action: "keep", sourceLabels: ["__name__"], regex: "orders_total" }],
      },
    ],
  });
  expect(await rig.condition("Ready", "False", "RejectedByPrometheus")).toMatch(
    /^spec.remoteWrite\[broken\]: .*uthorization/,
  );
  const stored = await eventually(async () => {
    const series = await queryPod(space, "store", '{__name__!=""}');
    return series.length >= ports.length && series;
  }, LONG);
  expect(stored.map(({ __name__, endpoint }) => `${__name__} ${endpoint}`).sort()).toEqual(
    ports.map((port) => `orders_total http-${port}`),
  );
  expect(new Set(stored.map((each) => each.prometheus_replica))).toEqual(
    new Set([rig.pod, "split-prometheus-1-0"]),
  );
  await until(client, Prometheus, "split", ({ status }) => status.targets === ports.length, LONG);
});
