// Scenarios that take too long for CI.
import { X509Certificate } from "node:crypto";
import { Secret } from "setpoint/kinds";
import { eventually, testCluster, until } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { LONG, spaceFor } from "../fixtures/e2e.ts";
import { MISHAPS, wipe } from "./fixtures/mishaps.ts";
import { busyEtcd } from "./fixtures/rig.ts";
import { plain } from "./fixtures/writers.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());

test("the authorities are replaced under load, on request or when their Secret is lost", async (context) => {
  const space = await spaceFor(cluster, context);
  const { client } = space;
  const rig = await busyEtcd(space, context, { replicas: 2, version: "3.4.16" });
  const trusted = async (name) => plain((await client.get(Secret, name)).data["ca.crt"]);
  const old = [await trusted("basic-client"), await trusted("basic-peer")];
  await client.delete(Secret, "basic-peer-ca");
  await until(client, Secret, "basic-peer-ca", () => true);
  await rig.change({ tls: { rotation: "leaked", hosts: ["etcd.example.com"] } });
  await eventually(async () => {
    const now = (await trusted("basic-client")) + (await trusted("basic-peer"));
    return !old.some((authority) => now.includes(authority));
  }, LONG);
  await rig.expectWhole();
  const server = new X509Certificate(plain((await client.get(Secret, "basic-server")).data["tls.crt"]));
  expect(server.checkHost("etcd.example.com")).toBe("etcd.example.com");

  // The oldest etcd's tools differ, so a survivor's recovery is tried with them too.
  await rig.stopWriting();
  await rig.settled();
  const keys = await rig.keys();
  await rig.change({ recovery: { from: ["Survivor"], after: "5s" } });
  await wipe(rig, "basic-0");
  await rig.until(
    ({ lastRecovery, leader }) => leader && lastRecovery?.message.includes("restart every client"),
  );
  expect(await eventually(rig.keys)).toEqual(keys);
});

test("a member on a lost node is replaced", async (context) => {
  const rig = await busyEtcd(await spaceFor(cluster, context), context, {
    autopilot: { replaceAfter: "15s" },
  });
  await MISHAPS["lose a node"](rig, { pick: (list) => list[0], midway: async () => {} });
  await rig.expectWhole();
  expect(await rig.members()).not.toContain("basic-0");
  await rig.untilCondition("Spread", "NodeShared", "False");
});
