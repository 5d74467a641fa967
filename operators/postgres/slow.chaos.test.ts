// What takes too long for CI, but is no matter of chance.
import { PersistentVolumeClaim } from "setpoint/kinds";
import { eventually, testCluster } from "setpoint/testing";
import { afterAll, test } from "vitest";
import { LONG, spaceFor } from "../fixtures/e2e.ts";
import { busyPostgres, createPostgres } from "./fixtures/rig.ts";
import { connectTo } from "./fixtures/writers.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());

test.concurrent("readers follow the load, and volumes grow before they fill", async (context) => {
  const { expect } = context;
  const space = await spaceFor(cluster, context);
  const autopilot = { maxReaders: 1, queriesPerStandby: 1, removeReadersAfter: "5s" };
  const rig = await createPostgres(space, "basic", {
    replicas: 2,
    autopilot,
    storage: { size: "256Mi", maxSize: "300Mi" },
  });
  await rig.ready();
  const sessions = await Promise.all([1, 2, 3].map(() => connectTo(space, "basic-pg-1", "basic-app")));
  for (const session of sessions) session.query("select pg_sleep(600)").catch(() => {});
  await rig.psql("create table ballast as select repeat('x', 1000) from generate_series(1, 90000)");
  const { quorum } = await rig.until(({ members }) =>
    members.some(({ role, healthy }) => role === "Reader" && healthy),
  );
  expect([quorum, await rig.members()]).toEqual([
    "1 of basic-pg-1",
    ["basic-pg-0", "basic-pg-1", "basic-pg-2"],
  ]);
  await rig.psql("select pg_terminate_backend(pid) from pg_stat_activity where usename = 'app'", {
    pod: "basic-pg-1",
  });
  await rig.until(({ members, volumeSize }) => members.length === 2 && volumeSize === "300Mi");
  await eventually(async () => (await space.client.list(PersistentVolumeClaim)).items.length === 2, LONG);
});

test.concurrent("it scales, lowers a limit, moves off a deleted claim and replaces its authority, losing nothing", async (context) => {
  const { expect } = context;
  const space = await spaceFor(cluster, context);
  const rig = await busyPostgres(space, context, { replicas: 1 });
  await rig.change({ replicas: 4 });
  await rig.expectWhole();
  expect((await rig.status()).quorum).toBe("2 of basic-pg-1, basic-pg-2, basic-pg-3");
  await rig.change({ replicas: 3, parameters: { max_connections: 50, shared_preload_libraries: "absent" } });
  expect(await rig.condition("Stalled", "True", "RolloutStuck")).toMatch(/^basic-pg-1: .*"absent"/);
  await rig.change({ parameters: { shared_preload_libraries: "pg_stat_statements" } });
  await eventually(async () => (await rig.everywhere("show max_connections")).join() === "50,50,50", LONG);
  await rig.expectWhole();
  const { primary } = await rig.status();
  await space.client.delete(PersistentVolumeClaim, primary);
  await rig.until(({ members }) => !members.some(({ name }) => name === primary));
  await rig.expectWhole();

  await rig.writers.stop();
  const authority = () => rig.psql("select pg_read_file(current_setting('ssl_ca_file'))");
  const before = await authority();
  await rig.change({ tls: { rotation: "leaked" } });
  await eventually(async () => !(await authority()).includes(before), LONG);
  await rig.psql("select pg_terminate_backend(pid) from pg_stat_replication; insert into acks values (-1)");
  await (await connectTo(space, (await rig.ready()).primary, "basic-app")).end();
});

test.concurrent("a mistyped class and locale can be mended, and with no proof it waits, until the loss is accepted", async (context) => {
  const { expect } = context;
  const space = await spaceFor(cluster, context);
  const rig = await createPostgres(space, "basic", { storage: { className: "mistyped" }, locale: "xx_XX" });
  await rig.until(({ members }) => members?.[0].problem?.includes("unbound"));
  await rig.change({ storage: { className: null } });
  expect(await rig.condition("Stalled", "True", "StartFailed")).toContain("invalid locale");
  await rig.change({ locale: null });
  const { timeline } = await rig.ready();
  await rig.psql("create table kept as select 1");
  await eventually(() => rig.psql("table kept", { pod: "basic-pg-2" }));
  await space.faults.pod("basic-pg-1").freeze();
  await space.faults.pod("basic-pg-0").freeze();
  expect(await rig.condition("Ready", "False", "CannotProveSafety")).toContain(
    `acceptDataLossOnTimeline to ${timeline}`,
  );
  await rig.change({ failover: { acceptDataLossOnTimeline: timeline } });
  await rig.until(
    ({ members }) => members.map(({ name }) => name).join() === "basic-pg-2,basic-pg-3,basic-pg-4",
  );
  await rig.ready();
  expect(await rig.everywhere("table kept")).toEqual(["1", "1", "1"]);
  const { items } = await space.client.list(PersistentVolumeClaim, {
    labels: { "postgres.setpoint.dev/set-aside": "true" },
  });
  expect(items.map(({ metadata }) => metadata.name)).toEqual(["basic-pg-0", "basic-pg-1"]);
});

test.concurrent("an asynchronous cluster writes with no standby, and fails over once its primary is fenced", async (context) => {
  const { expect } = context;
  const space = await spaceFor(cluster, context);
  const rig = await busyPostgres(space, context, { replicas: 2, durability: "Asynchronous" });
  const frozen = await space.faults.pod("basic-pg-1").freeze();
  await rig.resumed();
  await frozen.release();
  await rig.ready();
  await space.faults.pod("basic-pg-0").cutOff("api");
  await space.faults.pod("basic-pg-0").cutOff("peers");
  await rig.until(({ primary }) => primary === "basic-pg-1");
  await rig.resumed();
  expect(rig.writers.fromDeposed()).toEqual([]);
});
