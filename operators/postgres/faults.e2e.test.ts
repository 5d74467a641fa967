import { Namespace, Pod, Secret } from "setpoint/kinds";
import { eventually, testCluster, untilCondition, untilGone, untilReady } from "setpoint/testing";
import { afterAll, test } from "vitest";
import { LONG, metricsOf, objectsIn, spaceFor } from "../fixtures/e2e.ts";
import { MISHAPS } from "./fixtures/mishaps.ts";
import { busyPostgres, OPERATOR } from "./fixtures/rig.ts";
import { connectTo, plain } from "./fixtures/writers.ts";
import { PostgresDatabase } from "./operator.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());

async function survive(rig, ...names: string[]) {
  for (const name of names) {
    await MISHAPS[name](rig, (list) => list[0]);
    await rig.expectWhole();
  }
}

test.concurrent("a primary that is killed, frozen or cut off loses no commit", async (context) => {
  const rig = await busyPostgres(await spaceFor(cluster, context), context);
  await survive(rig, "cut the primary off from everything");
  const log = await rig.space.client.logs("basic-pg-0", { container: "postgres" });
  context.expect(log.match(/stops at once|rewinds|clones/g)).toEqual(["stops at once", "rewinds"]);
  await survive(rig, "kill the primary's Pod", "full outage, the stalest back first");
});

test.concurrent("the sample is sound, keeps declared databases, and outlives a wipe and a switchover", async (context) => {
  const { expect } = context;
  const space = await spaceFor(cluster, context);
  const { client } = space;
  await cluster.client.patch(Namespace, space.name, {
    metadata: { labels: { "pod-security.kubernetes.io/enforce": "restricted" } },
  });
  const rig = await busyPostgres(space, context, objectsIn("postgres/samples/basic.yaml")[0].spec);
  const { members, primary, quorum } = await rig.ready();
  expect([new Set(members.map(({ node }) => node)).size, primary, quorum]).toEqual([
    3,
    "basic-pg-0",
    "1 of basic-pg-1, basic-pg-2",
  ]);
  const uri = plain((await client.get(Secret, "basic-app")).data["ro-uri"]);
  const asClient = async (target: string) => {
    const { stdout, stderr } = await client.exec(
      primary,
      ["psql", "-At", target, "-c", "select current_user, pg_is_in_recovery()"],
      { container: "postgres" },
    );
    return stdout || stderr;
  };
  await eventually(async () => (await asClient(uri)) === "app|t\n");
  expect(await asClient(uri.replace("require", "disable"))).toContain("no encryption");
  expect(await asClient(uri.replace("//app", "//postgres"))).toContain("requires a valid client certificate");
  await expect(rig.psql("alter system set synchronous_standby_names = ''")).rejects.toThrow("not allowed");

  // Names that would break out of SQL, of psql and of a connection string.
  const spec = {
    cluster: "basic",
    name: `host=x "a'; drop --\\q :name é`,
    owner: `o'"; \\! %I`,
    extensions: ["citext"],
    deletionPolicy: "Delete",
  };
  await client.create(PostgresDatabase, { metadata: { name: "odd" }, spec });
  await untilReady(client, PostgresDatabase, "odd", LONG);
  await client.create(PostgresDatabase, { metadata: { name: "twin" }, spec: { ...spec, name: "app" } });
  await untilCondition(client, PostgresDatabase, "twin", { type: "Stalled", reason: "Conflict" }, LONG);
  await client.delete(PostgresDatabase, "twin");
  const whoAmI = async (secret, options = {}) => {
    const session = await connectTo(space, primary, secret, options);
    const { rows } = await session.query(
      "select current_user, current_database(), 'A'::citext = 'a' as same",
    );
    return session.end().then(() => Object.values(rows[0]));
  };
  const first = await client.get(Secret, "odd-db");
  expect(await whoAmI(first)).toEqual([spec.owner, spec.name, true]);
  await expect(whoAmI(first, { database: "app" })).rejects.toThrow("permission denied");

  await client.patch(PostgresDatabase, "odd", { spec: { password: { rotation: "now" } } });
  await eventually(
    async () => (await client.get(Secret, "odd-db")).data.password !== first.data.password,
    LONG,
  );
  for (const secret of ["odd-db", first]) expect(await whoAmI(secret)).toEqual([spec.owner, spec.name, true]);
  await client.patch(PostgresDatabase, "odd", {
    spec: { extensions: ["absent"], password: { rotation: "again", grace: "0s" } },
  });
  await untilCondition(
    client,
    PostgresDatabase,
    "odd",
    { type: "Ready", status: "False", reason: "Failed" },
    LONG,
  );
  await expect(whoAmI(first)).rejects.toThrow("password authentication failed");
  await client.delete(PostgresDatabase, "odd");
  await untilGone(client, PostgresDatabase, "odd", LONG);
  expect(await rig.psql("select string_agg(datname, ' ' order by datname) from pg_database")).toBe(
    "app postgres template0 template1",
  );

  const uids = await rig.uids();
  await survive(rig, "switch over", "interrupt a clone", "kill the operator in a failover");
  expect(await rig.uids()).toEqual(uids);
  expect(
    (await client.get(Pod, (await rig.status()).primary)).metadata.labels["postgres.setpoint.dev/role"],
  ).toBe("primary");
  // The alerts and the dashboard use only series that exist.
  const used = JSON.stringify([
    objectsIn("postgres/monitoring/alerts.yaml"),
    objectsIn("postgres/monitoring/dashboard.json"),
  ]);
  await eventually(async () => {
    const own = (await metricsOf(space, OPERATOR)).filter((line) => line.includes(`"${space.name}"`));
    expect(own.map((line) => line.split("{")[0])).toEqual(
      expect.arrayContaining(used.match(/postgres_operator_\w+/g)),
    );
    return true;
  }, LONG);
});
