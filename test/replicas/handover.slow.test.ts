import { controller, operator, startOperator } from "setpoint";
import { ConfigMap, Lease } from "setpoint/kinds";
import { eventually, testCluster, untilCondition, untilReady } from "setpoint/testing";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { gate } from "../runtime/fixtures/rig.ts";
import { ledger } from "./fixtures/ledger.ts";
import { tallies, tallyKind } from "./fixtures/operator.ts";
import { objectWrites, trespasses } from "./fixtures/trespass.ts";

const Tally = tallyKind("handover");
const cluster = await testCluster({ crds: [Tally] });
afterAll(() => cluster.stop());

async function fleet(name, size = 1) {
  const space = await cluster.namespace();
  const proxies = [];
  onTestFinished(async () => {
    for (const proxy of proxies) proxy.releaseAll();
    await space.dispose();
  });
  const start = async (mode, { leaseDuration = "1h", beforeWrite, declared } = {}) => {
    const proxy = await cluster.proxy();
    proxies.push(proxy);
    const run = await space.run(declared ?? tallies("handover", name, beforeWrite), {
      proxy,
      replicas: { mode, leaseDuration },
    });
    const shares = () => run.logs.findLast(({ message }) => message === "Shares changed")?.shares;
    const said = (text) => eventually(() => run.logs.some(({ message }) => message.startsWith(text)));
    return { run, proxy, said, shares, holds: (count) => eventually(() => shares() === count) };
  };
  const leases = async () =>
    (await cluster.client.list(Lease, { allNamespaces: true, labels: { "setpoint.dev/replica-of": name } }))
      .items;
  return { space, start, proxies, leases, tally: await ledger(space.client, Tally, size) };
}

test("a standby reconciles nothing, and takes over from its warm cache with no write", async () => {
  const { start, tally, leases } = await fleet("warm", 5);
  const leader = await start("leader");
  await tally.settled();
  const standby = await start("leader");
  expect(standby.run.records).toEqual([]);

  standby.proxy.clearLog();
  await leader.run.stop();
  await eventually(() => standby.run.records.length === 5);
  expect(objectWrites(standby.proxy)).toEqual([]);
  const reads = standby.proxy.requests({ kind: Tally });
  expect(
    reads.map(({ verb, headers }) => [verb, /PartialObjectMetadata/.test(String(headers.accept))]),
  ).toEqual([["list", true]]);
  expect((await leases()).map(({ spec }) => spec.leaseTransitions)).toEqual([1]);
});

test("an operator that is not shardable elects a leader when it is asked to shard", async () => {
  const { start, tally, leases } = await fleet("whole", 20);
  const declared = operator({ ...tallies("handover", "whole"), shardable: false });
  const leader = await start("sharded", { declared });
  const standby = await start("sharded", { declared });
  await standby.said("This operator cannot be sharded");
  for (const name of tally.names) await tally.set(name, 1);
  await tally.settled();
  expect(leader.shares()).toBeUndefined();
  expect(standby.run.records).toEqual([]);
  expect(await leases()).toHaveLength(1);
});

test.each(["leader", "sharded"])(
  "a new %s replica whose watches lag never acts on what it last saw",
  async (mode) => {
    const { space, start, tally } = await fleet(`lagging-${mode}`, 40);
    const first = await start(mode);
    const seen = [];
    const second = await start(mode, { beforeWrite: (name, count) => seen.push(`${name}=${count}`) });
    if (mode === "sharded") await second.holds(128);
    await tally.settled();
    await second.run.idle();
    const moving = tally.names.filter((name) => !seen.includes(`${name}=0`));

    const lag = second.proxy.holdEvents({
      kind: Tally,
      event: ({ type }) => type !== "ADDED" && type !== "BOOKMARK",
    });
    await space.client.delete(Tally, moving[0]);
    for (const name of moving.slice(1)) await tally.set(name, 7);
    await lag.fired();
    seen.length = 0;
    await first.run.stop();
    await eventually(() => moving.slice(1).every((name) => seen.includes(`${name}=7`)));
    expect(seen.filter((entry) => moving.some((name) => entry === `${name}=0`))).toEqual([]);
  },
);

test("a leader that is cut off starts no write, not even a retry, and stands by when it is back", async () => {
  const { start, tally, proxies } = await fleet("cut-off");
  const [entered, resume] = [gate(), gate()];
  const beforeWrite = (_name, count) => {
    if (count !== 1) return undefined;
    entered.open();
    return resume.opened;
  };
  const first = await start("leader", { leaseDuration: "6s", beforeWrite });
  const second = await start("leader");
  await tally.settled();
  await tally.set("t0", 1);
  await entered.opened;

  const cut = first.proxy.refuse({ kind: Lease, times: Infinity }, 503);
  await second.said("Leading");
  await tally.set("t0", 2);
  await tally.settled();
  resume.open();
  cut.release();
  await first.said("Standing by");
  expect(first.run.records.at(-1)?.result).toBe("superseded");
  expect(trespasses(proxies)).toEqual([]);
});

test("shares are even, each object has one replica, and moving them writes nothing to objects", async () => {
  const { start, tally, leases, proxies } = await fleet("even", 40);
  const [a, b] = [await start("sharded"), await start("sharded")];
  await Promise.all([a.holds(128), b.holds(128), tally.settled()]);
  await Promise.all([a.run.idle(), b.run.idle()]);
  const written = () => proxies.flatMap(objectWrites).length;
  const before = written();

  const c = await start("sharded");
  await eventually(() => [a, b, c].every(({ shares }) => shares() >= 84 && shares() <= 86));
  await a.run.stop();
  await Promise.all([b.holds(128), c.holds(128)]);
  await Promise.all([b.run.idle(), c.run.idle()]);
  expect(c.run.records.length).toBeGreaterThan(0);
  expect(written()).toBe(before);
  expect(await leases()).toHaveLength(2);

  for (const name of tally.names) await tally.set(name, 1);
  await tally.settled();
  expect(written()).toBe(before + 80);
  expect(trespasses(proxies)).toEqual([]);
});

test("a sharded replica reads objects outside its share, and leaves a living parent's child alone", async () => {
  const { space, start } = await fleet("whole", 0);
  const claiming = controller(Tally, {
    owns: [ConfigMap],
    async reconcile({ spec }, ctx) {
      await ctx.apply(ConfigMap, { metadata: { name: "shared" } }, { retain: true, adopt: true });
      ctx.status({ count: spec.count });
    },
  });
  const counting = controller(ConfigMap, {
    reads: [ConfigMap],
    reconcile: async (_map, ctx) =>
      void sizes.add((await ctx.list(ConfigMap, { labels: { counted: "yes" } })).length),
  });
  const sizes = new Set();
  for (let at = 0; at < 8; at++)
    await space.client.create(ConfigMap, { metadata: { name: `m${at}`, labels: { counted: "yes" } } });
  const declared = operator({ name: "whole", controllers: [claiming, counting] });
  const [a, b] = [await start("sharded", { declared }), await start("sharded", { declared })];
  await Promise.all([a.holds(128), b.holds(128)]);

  await space.client.create(Tally, { metadata: { name: "first" }, spec: { count: 0 } });
  await untilReady(space.client, Tally, "first");
  for (let at = 0; at < 16; at++)
    await space.client.create(Tally, { metadata: { name: `rival${at}` }, spec: { count: 0 } });
  for (let at = 0; at < 16; at++)
    await untilCondition(space.client, Tally, `rival${at}`, {
      type: "Ready",
      status: "False",
      reason: "NotOwned",
    });
  expect([...sizes]).toEqual([8]);
});

test("replicas of the two modes never work at once", async () => {
  const { start, tally, proxies } = await fleet("modes", 6);
  const leader = await start("leader");
  const shard = await start("sharded");
  await tally.settled();
  expect(shard.run.records).toEqual([]);

  await leader.run.stop();
  await shard.holds(256);
  const next = await start("leader", { leaseDuration: "10s" });
  await next.said("Waiting for sharded replicas");
  await tally.set("t0", 1);
  await tally.settled();
  expect(next.run.records).toEqual([]);

  await shard.run.stop();
  await tally.set("t0", 2);
  await tally.settled();
  expect(trespasses(proxies)).toEqual([]);
});

test.each(["leader", "sharded"])(
  "deleting a %s replica's Lease by hand hands over nothing early",
  async (mode) => {
    const { start, tally, leases } = await fleet(`deleted-${mode}`, 6);
    await start(mode);
    const [{ metadata }] = await leases();
    const second = await start(mode, { leaseDuration: "3s" });
    if (mode === "sharded") await second.holds(128);
    await tally.settled();

    await cluster.client.delete(Lease, metadata.name, { namespace: metadata.namespace });
    second.proxy.clearLog();
    await eventually(() => second.proxy.requests({ kind: Lease, verb: ["get", "list"] }).length >= 4);
    if (mode === "sharded") expect(second.shares()).toBeLessThanOrEqual(128);
    else expect(second.proxy.writes()).toEqual([]);
  },
);

test.each(["leader", "sharded"])("a %s replica that cannot keep a Lease fails in one line", async (mode) => {
  const space = await cluster.namespace();
  const options = {
    client: space.client,
    namespaces: [space.name],
    home: "no-such-home",
    log: () => {},
    replicas: { mode },
  };
  await expect(startOperator(tallies("handover", "homeless"), options)).rejects.toThrow(
    'Cannot keep a Lease in namespace "no-such-home": namespaces "no-such-home" not found',
  );
});

test("a standby that is refused for a while as it takes over still leads in the end", async () => {
  const { start, tally } = await fleet("refused");
  const leader = await start("leader");
  await tally.settled();
  const standby = await start("leader");
  const refusal = standby.proxy.refuse({ verb: "list", kind: Lease, times: Infinity }, 403);
  await leader.run.stop();
  // Longer than a starting replica would go on trying.
  await eventually(() => {
    const times = standby.proxy.requests({ verb: "list", kind: Lease }).map(({ time }) => time);
    return times.at(-2) - times[0] > 3000;
  });
  refusal.release();
  await standby.said("Leading");
});
