import { Event, PersistentVolumeClaim, Pod } from "setpoint/kinds";
import { eventually, testCluster } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { killOperator, LONG, spaceFor } from "../fixtures/e2e.ts";
import { MISHAPS } from "./fixtures/mishaps.ts";
import { busyEtcd, OPERATOR } from "./fixtures/rig.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());

const first = { pick: (list) => list[0], midway: async () => {} };

test.concurrent("kills, a wiped first member and a leader that is cut off lose nothing", async (context) => {
  const rig = await busyEtcd(await spaceFor(cluster, context), context);
  for (const name of ["wipe one", "kill one", "kill two", "kill all", "cut off the leader"]) {
    await MISHAPS[name](rig, first);
    await rig.expectWhole();
  }
  expect(await rig.members()).toEqual(["basic-1", "basic-2", "basic-3"]);
  // Outages that follow within seconds count as one, so it may take more.
  const stability = async () => (await rig.status()).conditions.find(({ type }) => type === "MembersStable");
  for (let more = 0; more < 10 && !(await stability()).message.includes("basic-1"); more++) {
    await MISHAPS["kill one"](rig, first);
    await rig.expectWhole();
  }
  expect(await stability()).toMatchObject({
    reason: "MemberFlapping",
    message: expect.stringContaining("basic-1"),
  });
});

test.concurrent("it scales out and in, though the operator is killed midway", async (context) => {
  const space = await spaceFor(cluster, context);
  const rig = await busyEtcd(space, context);
  await MISHAPS.scale(rig, { ...first, midway: () => killOperator(space, OPERATOR) });
  await rig.expectWhole();
  await rig.change({ replicas: 1 });
  await rig.expectWhole();
  await MISHAPS["delete a claim"](rig, first);
  await rig.expectWhole();
  await eventually(async () => (await space.client.list(PersistentVolumeClaim)).items.length === 1, LONG);
});

test.concurrent("upgrades go member by member after a snapshot, and a bad one stops at the first", async (context) => {
  const space = await spaceFor(cluster, context);
  const { client } = space;
  const rig = await busyEtcd(space, context, { version: "3.4.16" });
  const uids = async () =>
    (await client.list(Pod, { labels: { "app.kubernetes.io/component": "member" } })).items.map(
      ({ metadata }) => metadata.uid,
    );
  await expect(rig.change({ version: "3.6.4" })).rejects.toThrow("cannot be skipped");

  const { leader } = await rig.status();
  await rig.change({ version: "3.4.23" });
  await rig.expectWhole();
  const events = (await client.list(Event)).items
    .filter(({ reason }) => ["RollingOut", "BackedUp"].includes(reason))
    .sort((a, b) => Number(a.metadata.resourceVersion) - Number(b.metadata.resourceVersion));
  expect(events[0].reason).toBe("BackedUp");
  expect(events.slice(-2).map(({ message }) => message)).toEqual([
    `Moving leadership away from ${leader}.`,
    expect.stringContaining(`Restarting ${leader} `),
  ]);

  const before = await uids();
  await rig.change({ version: "3.5.16", image: "busybox:1.37" });
  expect((await rig.untilCondition("Stalled", "RolloutStuck")).message).toContain(
    "executable file not found",
  );
  expect((await uids()).filter((uid) => before.includes(uid))).toHaveLength(2);
  await rig.change({ version: "3.4.23", image: null });
  await rig.expectWhole();

  await rig.change({ version: "3.5.16", options: { "max-txn-ops": 256 } });
  await rig.until(({ members }) => members.some(({ version }) => version === "3.5.16"));
  await killOperator(space, OPERATOR);
  await rig.expectWhole();
  await rig.until(({ clusterVersion }) => clusterVersion === "3.5");
  await expect(rig.change({ version: "3.4.23" })).rejects.toThrow("downgrade is unsafe");

  const running = await uids();
  await rig.change({ storage: { size: "9Gi" } });
  const sizeOf = async (name) => (await client.get(PersistentVolumeClaim, name)).status.capacity.storage;
  for (const name of await rig.members()) await eventually(async () => (await sizeOf(name)) === "9Gi");
  await rig.settled();
  expect(await uids()).toEqual(running);
});
