import { isReady } from "setpoint";
import { ConfigMap, Deployment } from "setpoint/kinds";
import { until, untilCondition } from "setpoint/testing";
import { expect, test } from "vitest";
import { AWKWARD_NAME, applySample, clusterFor, withPodsReady } from "../fixtures/cluster.ts";
import operator, { Website } from "./operator.ts";

const setUp = await clusterFor(operator);
const envOf = (deployment) => deployment.spec.template.spec.containers[0].env;

test("the sample is Ready once its Pods are, and its Deployment is repaired", async () => {
  const { client } = await setUp();
  await applySample(client, "website");
  await untilCondition(client, Website, "basic", { type: "Ready", status: "False", reason: "RollingOut" });
  await withPodsReady(client, async () => isReady(await client.get(Website, "basic")));
  expect((await client.get(Website, "basic")).status.readyReplicas).toBe(2);

  await client.patch(Deployment, "basic", { spec: { replicas: 5 } });
  const { metadata } = await until(client, Deployment, "basic", ({ spec }) => spec.replicas === 2);
  await client.delete(Deployment, "basic");
  const again = await until(client, Deployment, "basic", (now) => now.metadata.uid !== metadata.uid);
  expect(envOf(again)).toEqual([{ name: "GREETING", value: "hello" }]);
});

test("a Website of any name waits for its settings, and then follows them", async () => {
  const { client } = await setUp();
  const name = AWKWARD_NAME;
  await client.create(Website, { metadata: { name }, spec: { image: "web:1", settings: "late" } });
  await untilCondition(client, Website, name, { type: "Ready", status: "False", reason: "SettingsMissing" });
  expect(await client.find(Deployment, name)).toBeUndefined();
  for (const value of ["no", "日本\n0644"]) {
    await client.apply(ConfigMap, { metadata: { name: "late" }, data: { WORD: value } });
    await until(client, Deployment, name, (deployment) => envOf(deployment)[0].value === value);
  }
});
