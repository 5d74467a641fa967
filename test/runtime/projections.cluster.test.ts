import { only } from "setpoint";
import { ConfigMap, Secret, Service } from "setpoint/kinds";
import { eventually, until } from "setpoint/testing";
import { expect, test } from "vitest";
import { rig } from "./fixtures/rig.ts";

const { Thing, start } = rig("projections");
const watchesOf = (t, kind) => t.proxy.requests({ verb: "watch", kind }).filter(({ code }) => code === 200);
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

/** A controller whose Thing "a" reads the object "x", and whose Thing "fence" reads the object "fence". */
async function reading(kind, options, read = (ctx) => ctx.get(kind, "x")) {
  const seen = [];
  const t = await start({
    ...options,
    async reconcile({ metadata }, ctx) {
      if (metadata.name === "a") return void seen.push(await read(ctx));
      ctx.status({ note: (await ctx.get(kind, "fence"))?.metadata.labels?.n ?? "none" });
    },
  });
  await Promise.all([t.create(), t.create({}, "fence")]);
  await Promise.all([t.ready(), t.ready("fence")]);
  let n = 0;
  /** What "a" read because of the act. A watch keeps order, so the fence's event comes after the act's. */
  const readsAfter = async (act) => {
    const from = seen.length;
    await act();
    const spec = kind === Service ? { spec: { type: "ExternalName", externalName: "a.test" } } : {};
    await t.client.apply(kind, { metadata: { name: "fence", labels: { n: String(++n) } }, ...spec });
    await until(t.client, Thing, "fence", ({ status }) => status?.note === String(n));
    await t.running().idle();
    return seen.slice(from);
  };
  return { ...t, readsAfter };
}

test("a projection gives the named fields, through lists, and only their changes wake", async () => {
  const t = await reading(Service, { reads: [only(Service, "spec.ports.port", "spec.type")] });
  const put = (port, name) => () =>
    t.client.apply(Service, {
      metadata: { name: "x", annotations: { [LAST_APPLIED]: name } },
      spec: { type: "ExternalName", externalName: `${name}.test`, ports: [{ name, port }] },
    });
  const [service] = await t.readsAfter(put(80, "one"));
  expect(service.spec).toEqual({ type: "ExternalName", ports: [{ port: 80 }] });
  expect(Object.keys(service)).toEqual(["apiVersion", "kind", "metadata", "spec"]);
  expect([service.metadata.managedFields, service.metadata.annotations]).toEqual([undefined, {}]);
  expect(Object.isFrozen(service.spec.ports[0])).toBe(true);
  expect(await t.readsAfter(put(80, "two"))).toEqual([]);
  expect(await t.readsAfter(put(81, "two"))).toMatchObject([{ spec: { ports: [{ port: 81 }] } }]);
  expect(await t.readsAfter(() => t.client.delete(Service, "x"))).toEqual([undefined]);
});

test("with no fields the server sends only metadata, and a list wakes only for that, even after a relist", async () => {
  const labels = { in: "yes" };
  const t = await reading(ConfigMap, { reads: [only(ConfigMap)] }, (ctx) => ctx.list(ConfigMap, { labels }));
  const put = (k, metadata = { labels }) =>
    t.client.apply(ConfigMap, { metadata: { name: "x", ...metadata }, data: { k } });
  const [[found]] = await t.readsAfter(() => put("1"));
  expect([found.kind, Object.keys(found)]).toEqual(["ConfigMap", ["apiVersion", "kind", "metadata"]]);
  expect(await t.readsAfter(() => put("2"))).toEqual([]);
  const missed = async () => {
    const held = t.proxy.dropEvents({ kind: ConfigMap, times: 1 });
    await put("3");
    await held.fired();
    await t.proxy.failWatches({ kind: ConfigMap }, 410).fired();
    await eventually(() => watchesOf(t, ConfigMap).length > 1);
  };
  expect(await t.readsAfter(missed)).toEqual([]);
  expect(await t.readsAfter(() => put("3", {}))).toEqual([[]]);
  for (const { headers } of t.proxy.requests({ kind: ConfigMap }))
    expect(headers.accept).toContain("PartialObjectMetadata");
});

test("a Secret's metadata is read without fetching it", async () => {
  const t = await reading(Secret, { reads: [only(Secret)] });
  const [secret] = await t.readsAfter(() =>
    t.client.create(Secret, { metadata: { name: "x" }, stringData: { k: "v" } }),
  );
  expect(Object.keys(secret)).toEqual(["apiVersion", "kind", "metadata"]);
  expect(t.proxy.requests({ verb: "get", kind: Secret })).toEqual([]);
});

test("a kind that is also owned shares one watch: reads stay projected, and drift is still repaired", async () => {
  const t = await reading(
    ConfigMap,
    { owns: [ConfigMap], reads: [only(ConfigMap, "data.shown")] },
    async (ctx) => {
      const child = await ctx.apply(ConfigMap, { metadata: { name: "child" }, data: { hidden: "ours" } });
      return [child.data, (await ctx.get(ConfigMap, "child")).data, (await ctx.get(ConfigMap, "x"))?.data];
    },
  );
  const put = (hidden) => () =>
    t.client.apply(ConfigMap, { metadata: { name: "x" }, data: { shown: "1", hidden } });
  expect(await t.readsAfter(put("1"))).toEqual([[{ hidden: "ours" }, {}, { shown: "1" }]]);
  expect(await t.readsAfter(put("2"))).toEqual([]);
  await t.client.patch(ConfigMap, "child", { data: { hidden: "theirs" } });
  await until(t.client, ConfigMap, "child", ({ data }) => data.hidden === "ours");
  expect(new Set(watchesOf(t, ConfigMap).map(({ query }) => query.labelSelector || ""))).toEqual(
    new Set([""]),
  );
});

test("a custom kind's defaults do not bring back what was projected away", async () => {
  const t = await start({
    reads: [only(Thing, "spec.mode")],
    reconcile: async (_, ctx) => ctx.status({ note: JSON.stringify((await ctx.get(Thing, "a")).spec) }),
  });
  await t.create({ items: ["x"] });
  expect((await t.ready()).status.note).toBe('{"mode":"normal"}');
});
