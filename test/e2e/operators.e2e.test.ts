import { Deployment, Job, Pod } from "setpoint/kinds";
import { eventually, untilReady } from "setpoint/testing";
import { expect, test } from "vitest";
import { KubeOpsApp } from "../../examples/app/operator.ts";
import { commandsFor, edited, sampleOf } from "./fixtures/deploying.ts";
import { e2eCluster, playground } from "./fixtures/pods.ts";

const cluster = await e2eCluster();
const { cli, deploy, leaderOf } = commandsFor(cluster);
const SLOW = { timeout: "3m" };

test("a KubeOpsApp migrates, then answers HTTP through its Service, and why reads the record from the Pods", async () => {
  const { client, space, run, sh } = await playground(cluster);
  await client.applyObject(sampleOf("app"));
  await Promise.all([untilReady(client, KubeOpsApp, "basic", SLOW), run("visitor")]);
  expect((await client.list(Job)).items.map(({ status }) => status?.succeeded)).toEqual([1]);
  const get = `printf 'GET / HTTP/1.0\\r\\n\\r\\n' | timeout 3 nc basic.${space.name}.svc.cluster.local 80`;
  await eventually(async () => (await sh("visitor", get)).stdout.startsWith("HTTP/1.1 200"));

  const { stdout } = await cli("why", "kubeopsapp/basic", "-n", space.name, "-o", "json");
  const leader = await leaderOf("app-operator");
  expect(JSON.parse(stdout).records.at(-1)).toMatchObject({
    result: "ready",
    replica: `app-operator/${leader.metadata.name}`,
  });
  const knock = (port) =>
    sh("visitor", `printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' | timeout 3 nc ${leader.status.podIP} ${port}`);
  expect((await knock(8080)).stdout).toContain("controller_runtime_reconcile_total");
  expect((await knock(8081)).stderr).toContain("refused");
});

test("a CronJob's Job runs", async () => {
  const { client } = await playground(cluster);
  await client.applyObject(sampleOf("cronjob"));
  const done = await eventually(
    async () => (await client.list(Pod)).items.find(({ status }) => status?.phase === "Succeeded"),
    SLOW,
  );
  expect(done.metadata.ownerReferences).toMatchObject([{ kind: "Job" }]);
  expect(await client.logs(done.metadata.name)).toMatch(/ UTC \d{4}\n$/);
});

test("upgrading the operator restarts none of its workloads, and deploying it again restarts nothing", async () => {
  const { client } = await playground(cluster);
  await client.applyObject(sampleOf("app"));
  await untilReady(client, KubeOpsApp, "basic", SLOW);
  const podsIn = async (namespace?) =>
    (await client.list(Pod, { namespace })).items.map(({ metadata, status }) => [
      metadata.uid,
      status?.containerStatuses?.[0].restartCount,
    ]);
  const workloads = async () => [
    (await client.get(Deployment, "basic")).metadata.resourceVersion,
    await podsIn(),
  ];
  const [before, replicas] = [await workloads(), await podsIn("app-operator")];

  const next = edited("app", (source) =>
    source.replace(
      "const name = childName",
      'ctx.condition("Upgraded", { status: true, reason: "Yes" });\n$&',
    ),
  );
  await deploy(next);
  await eventually(async () =>
    (await client.get(KubeOpsApp, "basic")).status?.conditions?.some(({ type }) => type === "Upgraded"),
  );
  const upgraded = await podsIn("app-operator");
  expect(upgraded.filter(([uid]) => replicas.some(([old]) => old === uid))).toEqual([]);
  expect(await workloads()).toEqual(before);

  await deploy(next);
  expect(await podsIn("app-operator")).toEqual(upgraded);
  await deploy("examples/app");
});
