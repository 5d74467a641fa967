import { ConfigMap, PersistentVolumeClaim, Pod, Secret } from "setpoint/kinds";
import { eventually, testCluster, until, untilGone, untilReady } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { killOperator, LONG, spaceFor } from "../fixtures/e2e.ts";
import { KEYS, startS3 } from "../fixtures/s3.ts";
import { wipe } from "./fixtures/mishaps.ts";
import { busyEtcd, createEtcd, OPERATOR } from "./fixtures/rig.ts";
import { base64 } from "./fixtures/writers.ts";
import { EtcdBackup, EtcdCluster } from "./operator.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());

async function backUp({ client }, name) {
  await client.create(EtcdBackup, { metadata: { name }, spec: { cluster: "basic" } });
  return (await untilReady(client, EtcdBackup, name, LONG)).status;
}

test.concurrent("a backup restores to the same keys, and bad credentials or bytes harm nothing", async (context) => {
  const space = await spaceFor(cluster, context);
  const { client } = space;
  const { s3, bucket } = await startS3(space, context);
  const rig = await busyEtcd(space, context, { replicas: 1, backup: { s3: { ...s3, prefix: "etcd" } } });
  // More than one part of an upload.
  for (let at = 0; at < 20; at++)
    await rig.call("kv/put", { key: base64(`big/${at}`), value: base64("x".repeat(1e6)) });
  await rig.stopWriting();

  await client.patch(Secret, "s3", { stringData: { AWS_SECRET_ACCESS_KEY: "wrong" } });
  const backingUp = backUp(space, "nightly");
  expect((await rig.untilCondition("BackedUp", "BackupFailing", "False")).message).toContain(
    'check the Secret "s3"',
  );
  await client.patch(Secret, "s3", { stringData: KEYS });
  const { key, revision, size } = await backingUp;
  await rig.until(({ lastBackup }) => lastBackup?.name === "nightly");

  // As a tool that restores a namespace brings it back: with no status.
  const { metadata, spec } = await client.get(EtcdBackup, "nightly");
  await client.delete(EtcdBackup, "nightly");
  await client.create(EtcdBackup, { metadata: { name: "nightly", annotations: metadata.annotations }, spec });
  expect((await untilReady(client, EtcdBackup, "nightly")).status.key).toBe(key);

  const bytes = Buffer.from(await bucket.getObjectArrayBuffer(key));
  expect([bytes.length, size > 20e6]).toEqual([size, true]);
  bytes[size >> 1] ^= 1;
  await bucket.putObject("damaged.db", bytes);
  const copy = await createEtcd(space, "copy", { replicas: 2, restore: { s3, key: "damaged.db" } });
  expect((await copy.untilCondition("Stalled", "RestoreFailed")).message).toContain("corrupt");
  await copy.change({ restore: { s3: null, key: null, backup: "nightly" } });
  await copy.settled();
  expect(await copy.keys()).toEqual(await rig.keys());
  const { header, kvs } = await copy.call("kv/range", { key: base64("big/19") });
  expect([BigInt(header.revision), kvs[0].value]).toEqual([
    BigInt(revision) + 10n ** 9n,
    base64("x".repeat(1e6)),
  ]);
  await expect(copy.call("kv/range", { key: base64("any"), revision })).rejects.toThrow("compacted");

  await rig.change({ backup: { schedule: "*/3 * * * * *", keep: 2 } });
  const seen = new Set();
  const scheduled = async () => (await client.list(EtcdBackup)).items.filter(({ spec }) => spec.retention);
  await eventually(async () => {
    for (const { status } of await scheduled()) if (status?.key) seen.add(status.key);
    return seen.size >= 3;
  }, LONG);
  await rig.change({ backup: { schedule: null } });
  await eventually(async () => {
    const kept = (await scheduled()).map(({ status }) => status.key);
    const stored = (await bucket.listObjects("/", "etcd/")).map(({ Key }) => Key);
    expect([kept.length, new Set(stored)]).toEqual([2, new Set([key, ...kept])]);
    return true;
  }, LONG);
});

test.concurrent("with most volumes lost it waits for consent, and then says what was lost", async (context) => {
  const space = await spaceFor(cluster, context);
  const { client } = space;
  const rig = await busyEtcd(space, context);
  const backup = await backUp(space, "early");
  await rig.expectWhole();
  await rig.stopWriting();
  const [keys, { clusterID }] = [await rig.keys(), await rig.status()];
  await rig.settled();

  await Promise.all(["basic-0", "basic-1"].map((name) => wipe(rig, name)));
  expect((await rig.untilCondition("Stalled", "QuorumLost")).message).toContain("spec.recovery.from");
  await rig.change({ replicas: 1, recovery: { from: ["Survivor", "Backup"], after: "5s" } });
  await rig.until(({ members }) => members.length === 4);
  await killOperator(space, OPERATOR);
  await rig.settled();
  const after = await rig.status();
  expect(await rig.keys()).toEqual(keys);
  expect(after.clusterID).not.toBe(clusterID);
  expect(after.lastRecovery.message).toMatch(
    /volume claim basic-2\. Writes after revision \d+ may have been lost/,
  );
  const { items } = await client.list(PersistentVolumeClaim, {
    labels: { "etcd.setpoint.dev/set-aside": "true" },
  });
  expect(items.map(({ metadata }) => metadata.name)).toEqual(["basic-0", "basic-1", "basic-2"]);

  await wipe(rig, after.leader);
  await rig.until(({ lastRecovery }) => lastRecovery.message.includes("the backup early"));
  await rig.settled();
  const early = rig.writers.acks.filter(({ revision }) => BigInt(revision) <= BigInt(backup.revision));
  expect(await rig.keys()).toEqual(expect.arrayContaining(early.map(({ key }) => key)));
  const { header } = await rig.call("kv/range", { key: base64("any") });
  expect(BigInt(header.revision)).toBeGreaterThan(2n * 10n ** 9n);
});

test.concurrent("deleting the resource keeps the data, for a namesake that asks for it", async (context) => {
  const space = await spaceFor(cluster, context);
  const { client } = space;
  const first = await busyEtcd(space, context, { replicas: 1 });
  await client.delete(ConfigMap, "basic-ledger");
  await until(client, ConfigMap, "basic-ledger", () => true);
  await first.expectWhole();

  await client.delete(EtcdCluster, "basic");
  await untilGone(client, Pod, "basic-0", LONG);
  const second = await createEtcd(space, "basic", { replicas: 1 });
  expect((await second.untilCondition("Ready", "NotOwned", "False")).message).toContain(
    "kept from an earlier parent",
  );
  await second.change({ storage: { adopt: true } });
  await first.expectWhole();

  await second.change({ storage: { deletionPolicy: "Delete" } });
  await second.settled();
  await client.delete(EtcdCluster, "basic");
  await untilGone(client, PersistentVolumeClaim, "basic-0", LONG);
  await untilGone(client, Secret, "basic-client-ca");
});

test.concurrent("NOSPACE is cleared by compaction, and else by growth within the limits", async (context) => {
  const space = await spaceFor(cluster, context);
  const rig = await busyEtcd(space, context, { quota: "8Mi", storage: { size: "1Gi" } });
  const put = (key) => rig.call("kv/put", { key: base64(key), value: base64("x".repeat(500_000)) });
  await expect(async () => {
    for (let at = 0; at < 200; at++) await put("churn");
  }).rejects.toThrow("space exceeded");
  await eventually(() => put("churn"), LONG);
  await rig.expectWhole();
  expect((await rig.status()).quota).toBe("8Mi");

  // The first alarms come while there is still waste to reclaim.
  let count = 0;
  await eventually(async () => {
    await put(`kept/${count++}`).catch(() => {});
    return (await rig.status()).conditions.some(({ reason }) => reason === "DatabaseFull");
  }, LONG);
  await rig.change({ autopilot: { maxQuota: "14Mi" } });
  await rig.expectWhole();
  expect((await rig.status()).quota).toBe("14Mi");
});
