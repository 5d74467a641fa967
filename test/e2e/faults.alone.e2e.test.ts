import { PersistentVolume, PersistentVolumeClaim, Pod, Service } from "setpoint/kinds";
import { eventually, until, untilGone, untilReady } from "setpoint/testing";
import { expect, test } from "vitest";
import { e2eCluster, playground } from "./fixtures/pods.ts";

const cluster = await e2eCluster();
const claimOf = (storage) => ({
  metadata: { name: "data" },
  spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage } } },
});

/** Pods "a" and "near" on one node and "far" on another, with a Service for "a". */
async function neighbours() {
  const ground = await playground(cluster);
  const { client, run, nodes, fetchFrom } = ground;
  const [a, near, far] = await Promise.all([
    run("a", { node: nodes[0] }),
    run("near", { node: nodes[0] }),
    run("far", { node: nodes[1] }),
  ]);
  await client.create(Service, {
    metadata: { name: "a" },
    spec: { selector: { pod: "a" }, ports: [{ port: 8080 }] },
  });
  for (const pod of ["a", "near", "far"]) await eventually(async () => (await fetchFrom(pod, "a")) === "a");
  const reach = async () => {
    const paths = {
      fromNear: fetchFrom("near", a.status.podIP),
      toNear: fetchFrom("a", near.status.podIP),
      fromFar: fetchFrom("far", a.status.podIP),
      toFar: fetchFrom("a", far.status.podIP),
      byService: fetchFrom("far", "a"),
      api: ground.reachesApi("a"),
    };
    const results = await Promise.all(Object.values(paths));
    return Object.keys(paths).filter((_, at) => results[at]);
  };
  const healed = () => eventually(async () => (await reach()).length === 6);
  return { ...ground, faults: ground.space.faults, reach, healed };
}

test("a Pod can be cut off from its peers or from the API server, and keeps the rest", async () => {
  const { client, faults, reach, healed } = await neighbours();
  await healed();
  const alone = await faults.pod("a").cutOff("peers");
  expect(await reach()).toEqual(["api"]);
  await untilReady(client, Pod, "a");
  await alone.release();
  await healed();

  const blind = await faults.pod("a").cutOff("api");
  await eventually(async () => (await reach()).join() === "fromNear,toNear,fromFar,toFar,byService");
  await blind.release();
  await healed();
});

test("a node can be cut off from its peers or from the API server, and frozen", async () => {
  const { client, nodes, faults, reach, healed, fetchFrom, reachesApi } = await neighbours();
  const node = faults.node(nodes[0]);
  const island = await node.cutOff("peers");
  await eventually(async () => (await reach()).join() === "fromNear,toNear,api");
  await island.release();
  await healed();

  const blind = await node.cutOff("api");
  await eventually(async () => !(await reachesApi("a")) && (await fetchFrom("far", "a")) === "a");
  await blind.release();
  await healed();

  const frozen = await node.freeze();
  expect(await fetchFrom("far", "a")).toBe("");
  await frozen.release();
  await healed();
  expect((await client.get(Pod, "a")).status?.containerStatuses?.[0].restartCount).toBe(0);
});

test("a Pod can be frozen, restarted and killed", async () => {
  const { client, faults, fetchFrom, healed } = await neighbours();
  const ended = async (name) =>
    (await until(client, Pod, name, ({ status }) => status?.containerStatuses?.[0].restartCount === 1)).status
      .containerStatuses[0].lastState.terminated.exitCode;
  const frozen = await faults.pod("a").freeze();
  expect(await fetchFrom("far", "a")).toBe("");
  await frozen.release();
  await healed();

  await faults.pod("a").restart();
  expect(await ended("a")).not.toBe(137);
  await faults.pod("far").kill();
  expect(await ended("far")).toBe(137);
  await healed();
});

test("a volume outlasts its node's death, can be wiped, and goes with its claim", async () => {
  const { client, run, sh, space } = await playground(cluster);
  await client.create(PersistentVolumeClaim, claimOf("1Gi"));
  await expect(space.faults.wipeVolume("data")).rejects.toThrow("no provisioned local volume");
  const { spec } = await run("a", { claim: "data" });
  await sh("a", "mkdir /data/.deep; echo kept >/data/.deep/file");

  const down = await space.faults.node(spec.nodeName).kill();
  await expect(client.exec("a", ["true"], { signal: AbortSignal.timeout(5000) })).rejects.toThrow();
  await down.release();
  await eventually(async () => (await sh("a", "cat /data/.deep/file")).stdout === "kept\n", {
    timeout: "3m",
  });
  expect((await client.get(Pod, "a")).metadata.deletionTimestamp).toBeUndefined();

  await space.faults.wipeVolume("data");
  expect(await sh("a", "ls -A /data")).toMatchObject({ exitCode: 0, stdout: "" });
  const { volumeName } = (await client.get(PersistentVolumeClaim, "data")).spec;
  await client.delete(Pod, "a");
  await client.delete(PersistentVolumeClaim, "data");
  await untilGone(client, PersistentVolume, volumeName);
});
