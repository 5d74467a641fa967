import { PersistentVolumeClaim, Secret } from "setpoint/kinds";
import { eventually, testCluster, untilGone, untilReady } from "setpoint/testing";
import { afterAll, test } from "vitest";
import { LONG, spaceFor } from "../fixtures/e2e.ts";
import { KEYS, startS3 } from "../fixtures/s3.ts";
import { MISHAPS } from "./fixtures/mishaps.ts";
import { busyPostgres, createPostgres } from "./fixtures/rig.ts";
import { PostgresBackup, PostgresCluster } from "./operator.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());

test.concurrent("a restore to a time, across a change of primary, holds exactly the rows before it", async (context) => {
  const { expect } = context;
  const space = await spaceFor(cluster, context);
  const { client } = space;
  const { s3, bucket } = await startS3(space, context);
  await client.create(Secret, {
    metadata: { name: "keys" },
    stringData: { ...KEYS, AWS_SECRET_ACCESS_KEY: "mistyped" },
  });
  const backup = { s3: { ...s3, credentialsSecret: "keys" }, keep: 1 };
  const rig = await createPostgres(space, "basic", { replicas: 2, backup });
  await rig.ready();
  await rig.psql("create table notes (n int); select pg_switch_wal()");
  expect(await rig.condition("Archiving", "False", "ArchiveFailing")).toContain('check the Secret "keys"');
  await client.apply(Secret, { metadata: { name: "keys" }, stringData: KEYS });
  await rig.condition("BackedUp", "True");
  const { lastBackup: first, archive } = await rig.status();

  await rig.psql("insert into notes values (1)");
  await client.create(PostgresBackup, { metadata: { name: "second" }, spec: { cluster: "basic" } });
  await untilReady(client, PostgresBackup, "second", LONG);
  await untilGone(client, PostgresBackup, first.name, LONG);
  const stored = async (folder) =>
    (await bucket.listObjects("/", `${archive.folder}/${folder}/`)).map(({ Key }) => Key.split("/").at(-1));
  expect(await stored("base")).toEqual([
    expect.stringMatching(/second\.json$/),
    expect.stringMatching(/second\.tar\.gz$/),
  ]);
  expect(await stored("wal")).not.toContain("000000010000000000000002.gz");

  await rig.psql("insert into notes values (2)");
  await MISHAPS["switch over"](rig, (list) => list[0]);
  await rig.psql("insert into notes values (3)");
  const time = await rig.psql(`select to_char(now() at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')`);
  await rig.psql("insert into notes values (4)");
  const last = await rig.psql("select pg_walfile_name(pg_switch_wal() - 1)");
  await eventually(async () => (await stored("wal")).includes(`${last}.gz`), LONG);

  await rig.change({ backup: { drill: "* * * * * *" } });
  const copy = await createPostgres(space, "copy", {
    replicas: 1,
    restore: { cluster: "basic", time: "2001-01-01T00:00:00Z" },
  });
  expect(await copy.condition("Stalled", "True", "RestoreFailed")).toContain("is too early");
  await copy.change({ restore: { time } });
  await copy.ready();
  expect(await copy.psql("select string_agg(n::text, ' ' order by n) from notes")).toBe("1 2 3");
  expect(await rig.condition("Restorable", "True", "DrillPassed")).toMatch(
    /^Restored \S+second .* Tables: 1\./,
  );
  await rig.change({ backup: { drill: null } });

  // Deleting keeps the data, for a namesake that asks for it.
  await client.delete(PostgresCluster, "copy");
  await eventually(async () => (await copy.uids()).length === 0, LONG);
  const heir = await createPostgres(space, "copy", { replicas: 1 });
  await heir.condition("Ready", "False", "NotOwned");
  await heir.change({ storage: { adopt: true } });
  await heir.ready();
  expect(await heir.psql("select count(*) from notes")).toBe("3");
});

test.concurrent("both kinds of upgrade keep every row, and a bad change stops at one standby", async (context) => {
  const { expect } = context;
  const space = await spaceFor(cluster, context);
  const { s3 } = await startS3(space, context);
  const rig = await busyPostgres(space, context, { version: "16.14" });
  const restarted = async (uids: string[]) => (await rig.uids()).filter((uid) => !uids.includes(uid)).length;

  await rig.change({ parameters: { work_mem: "lots" } });
  expect(await rig.condition("Stalled", "True", "RolloutStuck")).toMatch(
    /^basic-pg-1: invalid value for parameter "work_mem"/,
  );
  await rig.change({ parameters: { work_mem: "9MB", max_connections: 150, application_name: "it's\n'\\" } });
  await rig.expectWhole();
  expect(
    await rig.everywhere("select current_setting('work_mem'), current_setting('max_connections')"),
  ).toEqual(Array(3).fill("9MB|150"));

  await rig.change({ version: "18.4" });
  await rig.condition("Stalled", "True", "BackupNeeded");
  // pg_upgrade refuses this type.
  await rig.psql("create table relic (what regproc)");
  await rig.change({ backup: { s3 } });
  expect(await rig.condition("Stalled", "True", "UpgradeCheckFailed")).toContain("public.relic.what");
  await rig.resumed();
  await rig.psql("drop table relic");
  await rig.change({ parameters: { work_mem: "8MB" } });
  await rig.until(({ major }) => major === 18);
  await rig.expectWhole();
  const { items: backups } = await space.client.list(PostgresBackup);
  expect(
    backups.filter(({ metadata }) => metadata.name.includes("upgrade")).map(({ status }) => status.version),
  ).toEqual(["16.14", "16.14"]);
  await expect(rig.change({ version: "16.14" })).rejects.toThrow("cannot read the data");

  const uids = await rig.uids();
  await rig.change({ version: "18.6", image: "busybox:1.37" });
  expect(await rig.condition("Stalled", "True", "RolloutStuck")).toContain("The image has no postgres");
  expect(await restarted(uids)).toBe(1);
  const { primary } = await rig.status();
  await rig.change({ image: null, storage: { size: "11Gi" } });
  await rig.expectWhole();
  expect(await rig.everywhere("show server_version")).toEqual(Array(3).fill("18.6"));
  expect((await rig.status()).lastHandover).toMatchObject({
    from: primary,
    why: expect.stringContaining("shutdown checkpoint"),
  });
  await eventually(
    async () => (await space.client.get(PersistentVolumeClaim, primary)).status.capacity.storage === "11Gi",
  );
});
