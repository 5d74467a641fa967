import { testCluster } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { PostgresCluster } from "./cluster.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());
await cluster.install(PostgresCluster);
const { client } = await cluster.namespace();

const create = (spec, name = "db") =>
  client.create(PostgresCluster, { metadata: { name }, spec }, { dryRun: true });

test.each([
  [{ replicas: 0 }, "spec.replicas"],
  [{ version: "15.4" }, "spec.version"],
  [{ storage: { size: "10Mi" } }, "at least 256Mi"],
  [{ parameters: { synchronous_commit: "off" } }, "manages this parameter"],
  [{ parameters: { archive_command: "true" } }, "manages this parameter"],
  [{ parameters: { include_dir: "/" } }, "manages this parameter"],
  [{ parameters: { FSYNC: "off" } }, "lower case"],
  [{ parameters: { "work_mem = 1\nfsync": "off" } }, "lower case"],
  [{ database: { name: "template1" } }, "is reserved"],
  [{ database: { owner: "postgres" } }, "is reserved"],
  [{ database: { owner: "app~2" } }, "is reserved"],
  [{ database: { name: "é".repeat(31) } }, "at most 60 bytes"],
  [{ database: { name: "a\nb" } }, "control character"],
  [{ locale: "C --auth=trust" }, "spec.locale"],
  [{ restore: { time: "2026-01-01T00:00:00Z" } }, "give one of"],
  [{ restore: { cluster: "a", time: "yesterday" } }, "spec.restore.time"],
  [{ restore: { backup: "b" }, storage: { adopt: true } }, "leave one out"],
])("%j is refused", (spec, why) => expect(create(spec)).rejects.toThrow(why));

test("an empty spec is safe", async () => {
  expect((await create({})).spec).toMatchObject({
    replicas: 3,
    durability: "Quorum",
    storage: { deletionPolicy: "Retain" },
  });
});

test("changes are judged by the data, so that an upgrade which has not taken can be taken back", async () => {
  await client.create(PostgresCluster, { metadata: { name: "old" }, spec: { version: "18.6" } });
  await client.patch(
    PostgresCluster,
    "old",
    { status: { systemID: "1", major: 17 } },
    { subresource: "status" },
  );
  const change = (spec) => client.patch(PostgresCluster, "old", { spec }, { dryRun: true });
  await change({ version: "17.2" });
  await expect(change({ version: "16.9" })).rejects.toThrow("cannot read the data");
  await expect(change({ locale: "en_US.utf8" })).rejects.toThrow("locale is fixed");
  await expect(change({ restore: { backup: "b" } })).rejects.toThrow("has data already");
  await expect(change({ storage: { size: "1Gi" } })).rejects.toThrow("cannot shrink");
});
