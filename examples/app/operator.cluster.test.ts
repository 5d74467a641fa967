import { isReady } from "setpoint";
import { ConfigMap, Deployment, Job, Service } from "setpoint/kinds";
import { eventually, until, untilCondition, untilGone } from "setpoint/testing";
import { expect, test } from "vitest";
import { AWKWARD_NAME, applySample, clusterFor, finishJob, withPodsReady } from "../fixtures/cluster.ts";
import operator, { KubeOpsApp } from "./operator.ts";

const setUp = await clusterFor(operator);
const containerOf = (workload) => workload.spec.template.spec.containers[0];
const jobFor = (client, image) =>
  eventually(async () => (await client.list(Job)).items.find((job) => containerOf(job).image === image));
const waitsFor = (client, reason) =>
  untilCondition(client, KubeOpsApp, "basic", { type: "Ready", status: "False", reason });
const change = (client, spec) => client.patch(KubeOpsApp, "basic", { spec });

test("an app of any name gets a ConfigMap, a Deployment and a Service that selects its Pods", async () => {
  const { client, running } = await setUp();
  const spec = { name: 'A "shop" $(HOME)', image: "shop:1", size: 2, resources: { limits: { cpu: "0.5" } } };
  await client.create(KubeOpsApp, { metadata: { name: AWKWARD_NAME }, spec });
  await withPodsReady(client, async () => isReady(await client.get(KubeOpsApp, AWKWARD_NAME)));

  const [deployment] = (await client.list(Deployment)).items;
  const { name } = deployment.metadata;
  expect([deployment.spec.replicas, containerOf(deployment).resources]).toEqual([
    2,
    { limits: { cpu: "500m" } },
  ]);
  expect((await client.get(ConfigMap, name)).data).toEqual({ APP_NAME: spec.name, PORT: "8080" });
  expect((await client.get(Service, name)).spec.selector).toEqual(deployment.spec.template.metadata.labels);

  const again = await running.restart();
  await eventually(() => again.records[0]);
  expect(again.records.flatMap(({ writes }) => writes)).toEqual([]);
});

test("an image rolls out only after its migration, while the old one is still scaled", async () => {
  const { client } = await setUp();
  await applySample(client, "app");
  await waitsFor(client, "Migrating");
  expect(await client.find(Deployment, "basic")).toBeUndefined();
  await finishJob(client, await jobFor(client, "nginx:1.29"), "Succeeded");
  await waitsFor(client, "RollingOut");

  await change(client, { image: "shop:2", size: 3 });
  const failed = await jobFor(client, "shop:2");
  await finishJob(client, failed, "Failed");
  await untilCondition(client, KubeOpsApp, "basic", { type: "Stalled", reason: "MigrationFailed" });
  const held = await client.get(Deployment, "basic");
  expect([containerOf(held).image, held.spec.replicas]).toEqual(["nginx:1.29", 3]);

  await client.delete(Job, failed.metadata.name);
  await finishJob(client, await jobFor(client, "shop:2"), "Succeeded");
  await until(client, Deployment, "basic", (deployment) => containerOf(deployment).image === "shop:2");
  expect((await client.list(Job)).items).toHaveLength(1);
});

test("two migrations never run at once", async () => {
  const { client } = await setUp();
  await applySample(client, "app");
  const first = await jobFor(client, "nginx:1.29");
  await change(client, { image: "shop:2" });
  await waitsFor(client, "Migrating");
  expect((await client.list(Job)).items.map((job) => job.metadata.uid)).toEqual([first.metadata.uid]);
  await finishJob(client, first, "Succeeded");
  await jobFor(client, "shop:2");
  await untilGone(client, Job, first.metadata.name);
});
