import { X509Certificate } from "node:crypto";
import { afterAll, expect, test, vi } from "vitest";
import { controller, operator, resource, z } from "../index.ts";
import { ConfigMap, Secret } from "../kinds/index.ts";
import { eventually, testCluster, until, untilCondition, untilGone, untilReady } from "../testing/index.ts";
import { certificates, openLedger } from "./index.ts";

const Store = resource({
  group: "stateful.test.setpoint.dev",
  version: "v1",
  kind: "Store",
  spec: z.object({ turn: z.int().default(0) }),
});

const cluster = await testCluster();
afterAll(() => cluster.stop());

async function start(reconcile, options = {}) {
  const namespace = await cluster.namespace();
  const stores = controller(Store, { owns: [ConfigMap, Secret], reconcile });
  const running = await namespace.run(operator({ name: "stores", controllers: [stores] }), options);
  const { client } = namespace;
  await client.create(Store, { metadata: { name: "a" }, spec: {} });
  await untilReady(client, Store, "a");
  const turnTo = (turn) => client.patch(Store, "a", { spec: { turn } });
  return {
    client,
    running,
    turnTo,
    settleOn: (turn) => turnTo(turn).then(() => untilReady(client, Store, "a")),
  };
}

const LEDGER = { name: "ledger", schema: z.object({ turn: z.number() }), initial: () => ({ turn: 0 }) };

test.each(["write", "confirm"])("%s stops a reconcile whose cached ledger is stale", async (guard) => {
  const proxy = await cluster.proxy();
  const actedOn = [];
  const { client, running, turnTo } = await start(
    async ({ spec }, ctx) => {
      const ledger = await openLedger(ctx, LEDGER);
      const { turn } = ledger.value;
      if (spec.turn === 0) return;
      await (guard === "write" ? ledger.write({ turn: 1 }) : ledger.confirm());
      actedOn.push(turn);
    },
    { proxy },
  );
  const held = proxy.holdEvents({ kind: ConfigMap });
  await client.patch(ConfigMap, "ledger", { data: { "ledger.json": '{"turn":7}' } });
  await turnTo(1);
  await eventually(() => running.records.some(({ result }) => result === "superseded"));
  expect(actedOn).toEqual([]);
  held.release();
  await untilReady(client, Store, "a");
  expect(actedOn[0]).toBe(7);
});

test("a damaged ledger stalls its object and is left alone, and a ledger outlives its parent", async () => {
  const { client } = await start(async (_, ctx) => {
    await openLedger(ctx, LEDGER);
  });
  await client.patch(ConfigMap, "ledger", { data: { "ledger.json": "{oops" } });
  await untilCondition(client, Store, "a", { type: "Stalled", reason: "LedgerUnreadable" });
  const { data, metadata } = await client.get(ConfigMap, "ledger");
  expect([data, metadata.ownerReferences]).toEqual([{ "ledger.json": "{oops" }, undefined]);
});

test("a certificate is renewed at half its life, or when it is damaged, under the same authority", async ({
  onTestFinished,
}) => {
  const epochs = new Set();
  const { client, settleOn } = await start(async (_, ctx) => {
    const leaves = { server: { secret: "server", commonName: "a", hosts: ["*.a.svc", "127.0.0.1"] } };
    epochs.add(
      (await certificates(ctx, { authority: "ca", leaves, lifetime: "10m", isLoaded: () => true })).epoch,
    );
  });
  const stored = async () => (await client.get(Secret, "server")).data;
  const first = await stored();
  const [leaf, ca] = ["tls.crt", "ca.crt"].map(
    (key) => new X509Certificate(Buffer.from(first[key], "base64")),
  );
  expect([leaf.verify(ca.publicKey), leaf.checkHost("x.a.svc"), leaf.keyUsage.length]).toEqual([
    true,
    "*.a.svc",
    2,
  ]);

  vi.useFakeTimers({ toFake: ["Date"], now: Date.parse(leaf.validTo) - 301_000 });
  onTestFinished(() => void vi.useRealTimers());
  await settleOn(1);
  expect(await stored()).toEqual(first);
  vi.setSystemTime(Date.parse(leaf.validTo) - 299_000);
  await settleOn(2);
  const second = await stored();
  expect([second["tls.crt"] === first["tls.crt"], second["ca.crt"]]).toEqual([false, first["ca.crt"]]);

  await client.patch(Secret, "server", { data: { "tls.key": first["tls.key"] } });
  await until(client, Secret, "server", ({ data }) => data["tls.key"] !== first["tls.key"]);
  expect(epochs.size).toBe(1);
});

test("what ctx.hold keeps is made once, and disposed of when it is no longer asked for", async () => {
  const log = [];
  const { client, running, settleOn } = await start(({ metadata, spec }, ctx) => {
    const key = `${metadata.name}${spec.turn >> 1}`;
    ctx.hold(key, () => {
      log.push(`+${key}`);
      return { [Symbol.dispose]: () => log.push(`-${key}`) };
    });
  });
  await settleOn(1);
  await settleOn(2);
  expect(log).toEqual(["+a0", "+a1", "-a0"]);
  await client.delete(Store, "a");
  await untilGone(client, Store, "a");
  await eventually(() => log.includes("-a1"));
  await client.create(Store, { metadata: { name: "b" }, spec: {} });
  await untilReady(client, Store, "b");
  await running.stop();
  expect(log.slice(-2)).toEqual(["+b0", "-b0"]);
});
