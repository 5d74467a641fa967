import { Deployment } from "setpoint/kinds";
import { eventually, untilReady } from "setpoint/testing";
import { expect, test } from "vitest";
import { KubeOpsApp } from "../../examples/app/operator.ts";
import { commandsFor } from "./fixtures/deploying.ts";
import { e2eCluster, playground } from "./fixtures/pods.ts";

const cluster = await e2eCluster();
const { leaderOf } = commandsFor(cluster);
const SLOW = { timeout: "3m" };

test("the standby takes over when the leader's node is cut off, and the old leader then stands by", async () => {
  const { client, space } = await playground(cluster);
  await client.create(KubeOpsApp, { metadata: { name: "a" }, spec: { image: "nginx:1.29", size: 0 } });
  await untilReady(client, KubeOpsApp, "a");
  const first = await leaderOf("app-operator");

  const cut = await space.faults.node(first.spec.nodeName).cutOff("api");
  await client.patch(KubeOpsApp, "a", { spec: { port: 81 } });
  await untilReady(client, KubeOpsApp, "a", SLOW);
  expect((await leaderOf("app-operator")).spec.nodeName).not.toBe(first.spec.nodeName);

  await cut.release();
  const log = () =>
    client.logs(first.metadata.name, { namespace: "app-operator", signal: AbortSignal.timeout(5000) });
  await eventually(async () => /Lost the lead[^]*Standing by/.test(await log()), SLOW);
  await untilReady(cluster.client.derive({ namespace: "app-operator" }), Deployment, "app-operator", SLOW);
});
