import { kind } from "setpoint";
import { engineOperator } from "setpoint/engines";
import { ConfigMap, ControllerRevision, Pod } from "setpoint/kinds";
import {
  eventually,
  standIn,
  testCluster,
  until,
  untilCondition,
  untilGone,
  untilReady,
} from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { applySample } from "../fixtures/cluster.ts";

const Fleet = kind({ apiVersion: "example.com/v1", kind: "Fleet", plural: "fleets", namespaced: true });
const operator = await engineOperator(new URL("hooks.yaml", import.meta.url));
const cluster = await testCluster();
afterAll(() => cluster.stop());

test("a Fleet is made, repaired, rolled through a crash, and stopped from its last member", async () => {
  const namespace = await cluster.namespace();
  const { client } = namespace;
  const proxy = await cluster.proxy();
  await using _ = await standIn(cluster.client, { namespaces: [namespace.name] });
  const running = await namespace.run(operator, { proxy, grace: 0 });
  const images = async () => (await client.list(Pod)).items.map(({ spec }) => spec.containers[0].image);
  const greets = (text) => until(client, ConfigMap, "basic-settings", ({ data }) => data.greeting === text);
  const deleted = () => proxy.writes({ verb: "delete", kind: Pod }).map(({ name }) => name);

  await applySample(client, "fleet");
  await until(client, Fleet, "basic", ({ status }) => status?.readyMembers === 2);
  await client.patch(ConfigMap, "shared", { data: { greeting: "hi" } });
  await greets("hi");

  await client.patch(ConfigMap, "basic-settings", { data: { greeting: "drift" } });
  await greets("hi");
  await client.patch(Pod, "basic-1", [{ op: "replace", path: "/spec/containers/0/image", value: "drift" }]);
  await eventually(async () => (await images()).join() === "nginx:1.27,nginx:1.27");

  await client.delete(ConfigMap, "shared");
  await untilCondition(client, Fleet, "basic", { type: "Ready", status: "False", reason: "SettingsMissing" });
  await greets("hi");
  await client.patch(Fleet, "basic", { spec: { settings: null } });
  await untilReady(client, Fleet, "basic");

  // The first member is deleted, and the operator dies before it hears so.
  proxy.clearLog();
  const crash = proxy.holdReply({ verb: "delete", kind: Pod });
  await client.patch(Fleet, "basic", { spec: { image: "nginx:1.28" } });
  await crash.fired();
  await untilGone(client, Pod, "basic-0");
  await running.stop();
  expect(await images()).toEqual(["nginx:1.27"]);
  await running.restart();
  await untilReady(client, Fleet, "basic");
  expect(await images()).toEqual(["nginx:1.28", "nginx:1.28"]);
  expect(deleted()).toEqual(["basic-0", "basic-1"]);

  proxy.clearLog();
  await client.delete(Fleet, "basic");
  await untilGone(client, Fleet, "basic");
  expect(deleted()).toEqual(["basic-1", "basic-0"]);
  await untilGone(client, ConfigMap, "basic-settings");
  await eventually(async () => (await client.list(ControllerRevision)).items.length === 0);
});
