import { readFileSync } from "node:fs";
import { engineOperator } from "setpoint/engines";
import { Deployment, Service } from "setpoint/kinds";
import { testCluster } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { parse } from "yaml";
import { until, untilGone, untilReady, useAnsible } from "./fixtures/patient.ts";

await useAnsible();
const folder = new URL("../../../examples/memcached/", import.meta.url);
const operator = await engineOperator(folder);
const Memcached = operator.controllers[0]?.kind as typeof import("setpoint/kinds").ConfigMap;
const cluster = await testCluster();
afterAll(() => cluster.stop());

test("the example is created through a crash, changed, repaired and deleted", async () => {
  const space = await cluster.namespace();
  const { client } = space;
  const proxy = await cluster.proxy();
  let running = await space.run(operator, { proxy, grace: 0 });
  const runs = () => running.records.flatMap(({ effects }) => effects).length;

  const midway = proxy.holdReply({ verb: "create", kind: Deployment });
  const parent = await client.applyObject(parse(readFileSync(new URL("samples/basic.yaml", folder), "utf8")));
  await midway.fired();
  expect(await client.get(Memcached, "basic")).toMatchObject({
    status: {
      conditions: expect.arrayContaining([expect.objectContaining({ type: "Running", reason: "Running" })]),
    },
  });
  await running.stop();
  midway.release();
  expect(await client.find(Service, "basic")).toBeUndefined();
  running = await running.restart();
  expect(await untilReady(client, Memcached, "basic")).toMatchObject({
    status: {
      conditions: [
        {
          type: "Running",
          status: "True",
          reason: "Successful",
          ansibleResult: { ok: 2, changed: 1, failures: 0 },
        },
        { type: "Successful", status: "True", message: "Last reconciliation succeeded" },
        { type: "Failure", status: "False" },
        { type: "Ready", status: "True" },
      ],
    },
  });
  const owner = { apiVersion: "example.com/v1", kind: "Memcached", name: "basic", uid: parent.metadata.uid };
  for (const kind of [Deployment, Service])
    expect((await client.get(kind, "basic")).metadata.ownerReferences).toEqual([owner]);

  await client.patch(Memcached, "basic", { spec: { memoryMegabytes: 256 } });
  await untilReady(client, Memcached, "basic");
  const { spec } = await client.get(Deployment, "basic");
  expect(spec?.template.spec?.containers[0]?.args).toEqual(["--memory-limit=256"]);

  const before = runs();
  await client.patch(Deployment, "basic", { spec: { replicas: 5 } });
  await until(client, Deployment, "basic", (now) => now.spec?.replicas === 2);
  // Deleted before or after the run's second task, it comes back.
  await client.delete(Service, "basic");
  await until(client, Service, "basic", () => true);
  await untilReady(client, Memcached, "basic");
  await running.idle();
  expect(runs()).toBeGreaterThan(before);

  await running.stop();
  proxy.clearLog();
  running = await running.restart();
  const settled = runs();
  await running.idle();
  expect({ runs: runs() - settled, writes: proxy.writes() }).toEqual({ runs: 0, writes: [] });

  await client.delete(Memcached, "basic");
  await untilGone(client, Deployment, "basic");
  await untilGone(client, Service, "basic");
});
