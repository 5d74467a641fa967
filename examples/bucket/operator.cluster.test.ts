import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Event, Secret } from "setpoint/kinds";
import { eventually, until, untilGone, untilReady } from "setpoint/testing";
import { beforeEach, expect, test, vi } from "vitest";
import { AWKWARD_NAME, applySample, clusterFor } from "../fixtures/cluster.ts";
import { KEYS, relayTo, SECOND_KEYS, startS3 } from "../fixtures/s3.ts";
import operator, { Bucket } from "./operator.ts";

const s3 = await startS3();
const relay = await relayTo(s3.endpoint);
const start = await clusterFor(operator);
beforeEach(() => {
  vi.stubEnv("S3_ENDPOINT", relay.endpoint);
  relay.lose = () => false;
});

async function setUp(spec = {}, { keys = KEYS, name = "b" } = {}) {
  const { client, running } = await start({ grace: 0 });
  const useKeys = ({ accessKeyId, secretAccessKey }) =>
    client.apply(Secret, {
      metadata: { name: "keys" },
      stringData: { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: `${secretAccessKey}\n` },
    });
  if (keys) await useKeys(keys);
  const { metadata } = await client.create(Bucket, {
    metadata: { name },
    spec: { prefix: "data", credentials: "keys", pollSeconds: 1, ...spec },
  });
  const bucketName = `${spec.prefix ?? "data"}-${metadata.uid}`;
  return {
    client,
    running,
    useKeys,
    bucketName,
    bucket: s3.bucket(bucketName),
    ready: () => untilReady(client, Bucket, name),
    saying: (text) =>
      until(client, Bucket, name, ({ status }) => JSON.stringify(status.conditions).includes(text)),
    remove: () => client.delete(Bucket, name).then(() => untilGone(client, Bucket, name)),
    writes: () => relay.writes.filter((write) => write.includes(bucketName)),
  };
}

async function envOf(client, name) {
  const { data } = await client.get(Secret, name);
  return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(value)]));
}

test("the sample gets a bucket and a Secret that points to it, and its data outlives it", async () => {
  const { client } = await start();
  await applySample(client, "bucket");
  const { metadata, status } = await untilReady(client, Bucket, "basic");
  expect(status).toMatchObject({ bucketName: `photos-${metadata.uid}`, secretName: "basic-bucket" });
  expect(await envOf(client, "basic-bucket")).toEqual({
    BUCKET_NAME: status.bucketName,
    AWS_ENDPOINT_URL: relay.endpoint,
    AWS_REGION: "us-east-1",
    AWS_ACCESS_KEY_ID: KEYS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: KEYS.secretAccessKey,
  });
  const bucket = s3.bucket(status.bucketName);
  expect(await bucket.getBucketVersioning()).toBe("Enabled");
  await bucket.putObject("cat.jpg", "meow");
  await client.delete(Secret, "s3-credentials");
  await client.delete(Bucket, "basic");
  await untilGone(client, Bucket, "basic");
  expect(await bucket.getObject("cat.jpg")).toBe("meow");
  const kept = `${status.bucketName} is kept.`;
  await eventually(async () => (await client.list(Event)).items.some(({ message }) => message === kept));
});

test("polling writes nothing until there is drift, and then repairs it", async () => {
  const { client, bucket, ready, writes } = await setUp({ prefix: "p".repeat(26) }, { name: AWKWARD_NAME });
  const { metadata } = await ready();
  const [reads, written] = [relay.reads, writes()];
  await eventually(() => relay.reads >= reads + 4);
  expect([writes(), (await ready()).metadata.resourceVersion]).toEqual([written, metadata.resourceVersion]);

  await bucket.setBucketVersioning("Enabled");
  await eventually(async () => (await bucket.getBucketVersioning()) === "Suspended");
  await bucket.deleteObject("/");
  await eventually(async () =>
    (await client.list(Event)).items.some(({ reason }) => reason === "BucketLost"),
  );
  expect(await bucket.bucketExists()).toBe(true);
});

test("Delete waits while the bucket holds anything, even an old version", async () => {
  const { client, bucket, ready, saying, running, writes } = await setUp({
    deletionPolicy: "Delete",
    versioning: true,
  });
  await ready();
  await bucket.putObject("a/b.txt", "one");
  await bucket.deleteObject("a/b.txt");
  await client.delete(Bucket, "b");
  await saying("NotEmpty");
  expect(writes().filter((write) => write.startsWith("DELETE"))).toEqual([]);

  for (const { Key, VersionId } of await bucket.listObjectVersions("a/b.txt"))
    await bucket.deleteObject({ key: Key, versionId: VersionId });
  await running.restart();
  await untilGone(client, Bucket, "b");
  expect(await bucket.bucketExists()).toBe(false);
});

test("a change to Retain lets a waiting deletion go, and keeps the data", async () => {
  const { client, bucket, ready, saying } = await setUp({ deletionPolicy: "Delete" });
  await ready();
  await bucket.putObject("a/b.txt", "one");
  await client.delete(Bucket, "b");
  await saying("NotEmpty");
  await client.patch(Bucket, "b", { spec: { deletionPolicy: "Retain" } });
  await untilGone(client, Bucket, "b");
  expect(await bucket.getObject("a/b.txt")).toBe("one");
});

test("neither a name nor a forged status reaches a stranger's bucket or another tenant's", async () => {
  const strangers = s3.bucket("data");
  await strangers.createBucket();
  const [first, second] = [await setUp(), await setUp({ deletionPolicy: "Delete" })];
  await Promise.all([first.ready(), second.ready()]);
  const edit = (change, options) => second.client.patch(Bucket, "b", change, options);
  await expect(edit({ spec: { prefix: "other" } })).rejects.toThrow(/spec\.prefix/);

  await second.running.stop();
  await edit({ status: { bucketName: first.bucketName } }, { subresource: "status" });
  await second.client.delete(Bucket, "b");
  await second.running.restart();
  await untilGone(second.client, Bucket, "b");
  const exist = [strangers, first.bucket, second.bucket].map((bucket) => bucket.bucketExists());
  expect(await Promise.all(exist)).toEqual([true, true, false]);
});

test("missing or wrong credentials are reported, and new ones reach the Secret", async () => {
  const { client, useKeys, saying, ready } = await setUp({}, { keys: null });
  await saying("The Secret keys needs AWS_ACCESS_KEY_ID");
  await useKeys({ ...KEYS, secretAccessKey: "mistyped" });
  await saying("SignatureDoesNotMatch");
  await useKeys(KEYS);
  await ready();
  await useKeys(SECOND_KEYS);
  await eventually(
    async () => (await envOf(client, "b-bucket")).AWS_ACCESS_KEY_ID === SECOND_KEYS.accessKeyId,
  );
});

test("a refusal is not taken for a deleted bucket", async () => {
  const { client, bucket, useKeys, saying, ready } = await setUp({
    deletionPolicy: "Delete",
    pollSeconds: 600,
  });
  await ready();
  await useKeys({ ...KEYS, secretAccessKey: "mistyped" });
  await saying("SignatureDoesNotMatch");
  await client.delete(Bucket, "b");
  await until(
    client,
    Bucket,
    "b",
    ({ metadata, status }) => status.observedGeneration === metadata.generation,
  );
  await useKeys(KEYS);
  await untilGone(client, Bucket, "b");
  expect(await bucket.bucketExists()).toBe(false);
});

test("an object that never got a bucket can be deleted with no server or credentials", async () => {
  vi.stubEnv("S3_ENDPOINT", "");
  const { saying, remove, writes } = await setUp({ deletionPolicy: "Delete" }, { keys: null });
  await saying("set S3_ENDPOINT");
  await remove();
  expect(writes()).toEqual([]);
});

test.each([
  ["creating the bucket", /^PUT [^?]*$/],
  ["setting its versioning", /versioning/],
  ["deleting it", /^DELETE/],
])("an operator that dies just after %s carries on, and repeats nothing", async (_step, lost) => {
  relay.lose = (write) => lost.test(write);
  const { client, running, bucket, ready, writes } = await setUp({
    deletionPolicy: "Delete",
    versioning: true,
  });
  const restarted = eventually(() => writes().some(relay.lose)).then(() => running.restart());
  await ready();
  await client.delete(Bucket, "b");
  await restarted;
  await untilGone(client, Bucket, "b");
  expect(writes().map((write) => write.split(" ")[0])).toEqual(["PUT", "PUT", "DELETE"]);
  expect(await bucket.bucketExists()).toBe(false);
});

test("a bucket whose creation was never heard of is still deleted with its object", async () => {
  relay.lose = (write) => write.startsWith("PUT");
  const { client, running, bucket, writes } = await setUp({ deletionPolicy: "Delete" });
  await eventually(() => writes().length > 0);
  // Only what was stored before the request would survive a crash.
  expect((await client.get(Bucket, "b")).status.bucketName).toBe(bucket.bucketName);
  await running.stop();
  await client.delete(Bucket, "b");
  await running.restart();
  await untilGone(client, Bucket, "b");
  expect(await bucket.bucketExists()).toBe(false);
});

test("plan lists what it would do to S3, and does none of it", async () => {
  const { client, running, bucket, bucketName, ready, writes } = await setUp({ deletionPolicy: "Delete" });
  await ready();
  await running.stop();
  await client.delete(Bucket, "b");
  const spec = { prefix: "new", credentials: "keys", versioning: true };
  const fresh = `new-${(await client.create(Bucket, { metadata: { name: "c" }, spec })).metadata.uid}`;
  const written = writes();

  const { stdout } = await promisify(execFile)(
    process.execPath,
    ["dist/cli/main.js", "plan", "examples/bucket", "--kubeconfig", start.kubeconfig, "-n", client.namespace],
    { cwd: fileURLToPath(new URL("../..", import.meta.url)) },
  );
  expect(stdout.match(/(?<=effect +)\S.*/g)).toEqual([
    `delete bucket ${bucketName} (not run)`,
    `create bucket ${fresh} (not run)`,
    `set versioning of ${fresh} to Enabled (not run)`,
  ]);
  expect(stdout).toMatch(/create +Secret c-bucket/);
  expect(stdout).not.toContain(KEYS.secretAccessKey);
  expect([writes(), await bucket.bucketExists(), await s3.bucket(fresh).bucketExists()]).toEqual([
    written,
    true,
    false,
  ]);
  expect(await client.find(Secret, "c-bucket")).toBeUndefined();
});
