import { testCluster } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { EtcdCluster } from "./cluster.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());
await cluster.install(EtcdCluster);
const { client } = await cluster.namespace();

const create = (spec, name = "db") =>
  client.create(EtcdCluster, { metadata: { name }, spec }, { dryRun: true });

async function running(name, spec, status) {
  await client.create(EtcdCluster, { metadata: { name }, spec });
  await client.patch(EtcdCluster, name, { status }, { subresource: "status" });
  return (change) => client.patch(EtcdCluster, name, { spec: change }, { dryRun: true });
}

test.each([
  [{ replicas: 0 }, "spec.replicas"],
  [{ replicas: 8 }, "spec.replicas"],
  [{ version: "3.4.15" }, "oldest etcd"],
  [{ version: "latest" }, "spec.version"],
  [{ storage: { size: "100Mi" } }, "at least 1Gi"],
  [{ options: { "data-dir": "/tmp" } }, "manages this option"],
  [{ options: { "initial-cluster-state": "new" } }, "manages this option"],
  [{ options: { "peer-client-cert-auth": "false" } }, "manages this option"],
  [{ options: { "--name": "x" } }, "no dashes"],
  [{ options: { "force-new-cluster=true -x": "x" } }, "no dashes"],
  [{ version: "3.7.0", options: { "experimental-x": 1 } }, "does not start"],
  [{ version: "3.4.23", restore: { backup: "b" } }, "bump the revision"],
  [{ version: "3.5.9", recovery: { from: ["Backup"] } }, "bump the revision"],
  [{ restore: { key: "k" } }, "either backup"],
  [{ restore: { backup: "b" }, storage: { adopt: true } }, "leave one out"],
  [{ autopilot: { replaceAfter: "0s" } }, "must be from 5s"],
])("%j is refused", (spec, why) => expect(create(spec)).rejects.toThrow(why));

test("an empty spec is whole, and a name must fit in DNS", async () => {
  expect((await create({})).spec).toMatchObject({
    replicas: 3,
    storage: { deletionPolicy: "Retain" },
    recovery: { from: [] },
  });
  await create({ options: { "heartbeat-interval": 200, "initial-election-tick-advance": "false" } });
  for (const name of ["a.b", "1st", "a".repeat(41)])
    await expect(create({}, name)).rejects.toThrow("fit in DNS");
});

test("changes are judged by what is running, so that one which did not take can be taken back", async () => {
  const spec = { version: "3.5.16", storage: { size: "1Ti" } };
  const change = await running("old", spec, { clusterID: "1", clusterVersion: "3.4", volumeSize: "8Gi" });
  await change({ version: "3.4.23", storage: { size: "8192Mi" } });
  await expect(change({ version: "3.6.4" })).rejects.toThrow("cannot be skipped");
  await expect(change({ storage: { size: "8G" } })).rejects.toThrow("cannot shrink");
  await expect(change({ restore: { backup: "b" } })).rejects.toThrow("has data already");
  const scale = client.patch(EtcdCluster, "old", { spec: { replicas: 9 } }, { subresource: "scale" });
  await expect(scale).rejects.toThrow("less than or equal to 7");
});

test("only 3.6 and later can step back, and by one minor", async () => {
  const [five, seven] = [
    await running("five", {}, { clusterVersion: "3.5" }),
    await running("seven", { version: "3.7.1" }, { clusterVersion: "3.7" }),
  ];
  await expect(five({ version: "3.4.37" })).rejects.toThrow("downgrade is unsafe");
  await expect(five({ storage: { size: "7Gi" } })).rejects.toThrow("cannot shrink");
  await seven({ version: "3.6.12" });
  await expect(seven({ version: "3.5.32" })).rejects.toThrow("downgrade is unsafe");
});
