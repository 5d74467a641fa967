import { ConfigMap, Event, Secret } from "setpoint/kinds";
import { eventually, until } from "setpoint/testing";
import { describe, expect, test } from "vitest";
import { conditionOf, rig } from "./fixtures/rig.ts";

const { Thing, start, cluster } = rig("tenants");

describe("8. a tenant stays in its namespace", () => {
  test("no call of ctx reaches another namespace, although the operator may", async () => {
    const victim = await cluster().namespace();
    const namespace = victim.name;
    const stored = await victim.client.create(ConfigMap, { metadata: { name: "x" }, data: { k: "v" } });
    const metadata = { name: "x", namespace };
    const refusals = {};
    const t = await start(
      {
        owns: [ConfigMap],
        reads: [ConfigMap],
        writes: [ConfigMap],
        deletes: [ConfigMap],
        impersonates: true,
        async reconcile(thing, ctx) {
          const home = `/api/v1/namespaces/${thing.metadata.namespace}`;
          const calls = {
            get: () => ctx.get(ConfigMap, "x", { namespace }),
            list: () => ctx.list(ConfigMap, { namespace }),
            listAll: () => ctx.list(ConfigMap, { allNamespaces: true }),
            apply: () => ctx.apply(ConfigMap, { metadata }, { adopt: true }),
            create: () => ctx.create(ConfigMap, { metadata }),
            patch: () => ctx.patch(ConfigMap, { metadata, data: { k: "changed" } }),
            delete: () => ctx.delete(ConfigMap, { metadata }),
            event: async () => ctx.event("Seen", "", "Normal", { about: stored }),
            as: async () => ctx.as("default", { namespace }),
            client: () => ctx.client.get(ConfigMap, "x", { namespace }),
            derived: () => ctx.client.derive({ namespace }).delete(ConfigMap, "x"),
            clientAll: () => ctx.client.list(ConfigMap, { allNamespaces: true }),
            raw: () => ctx.client.request({ path: `/api/v1/namespaces/${namespace}/configmaps` }),
            rawAll: () => ctx.client.request({ path: "/api/v1/configmaps" }),
            dots: () => ctx.client.request({ path: `${home}/../${namespace}/configmaps` }),
          };
          for (const [name, call] of Object.entries(calls))
            refusals[name] = await call().catch((error) => error.reason);
        },
      },
      { alsoIn: [namespace] },
    );
    await t.create();
    await t.ready();
    expect(Object.keys(refusals)).toHaveLength(15);
    expect(Object.entries(refusals).filter(([, reason]) => reason !== "NamespaceForbidden")).toEqual([]);
    expect(await victim.client.get(ConfigMap, "x")).toEqual(stored);
  });

  test("a declared namespace is reached, and one that is not watched is an error rather than empty", async () => {
    const shared = await cluster().namespace();
    await shared.client.create(ConfigMap, { metadata: { name: "x" }, data: { k: "v" } });
    const reconcile = async (_, ctx) =>
      ctx.status({ note: (await ctx.get(ConfigMap, "x", { namespace: shared.name })).data.k });
    const named = await start({ reads: [ConfigMap], otherNamespaces: [shared.name], reconcile });
    await named.create();
    expect((await named.ready()).status.note).toBe("v");
    const scoped = await start({ reads: [ConfigMap], otherNamespaces: "all", reconcile });
    await scoped.create();
    await scoped.notReady("NamespaceNotWatched");
  });

  test("a Secret is fetched by name once for each version", async () => {
    const t = await start({
      reads: [Secret],
      async reconcile(_, ctx) {
        ctx.status({ count: atob((await ctx.get(Secret, "s"))?.data.key ?? "").length });
      },
    });
    await t.client.create(Secret, { metadata: { name: "unread" }, stringData: { key: "other" } });
    await t.client.create(Secret, { metadata: { name: "s" }, stringData: { key: "12345" } });
    await t.create();
    await until(t.client, Thing, "a", ({ status }) => status.count === 5);
    await t.touch();
    await t.client.patch(Secret, "s", { stringData: { key: "123456" } });
    await until(t.client, Thing, "a", ({ status }) => status.count === 6);
    expect(t.proxy.requests({ kind: Secret, verb: "get" }).map(({ name }) => name)).toEqual(["s", "s"]);
  });

  test("values that were read or applied are redacted from status, Events, logs and records", async () => {
    const password = 'p@ss "word"/42';
    const t = await start({
      reads: [Secret],
      owns: [Secret],
      async reconcile({ metadata }, ctx) {
        if (metadata.name === "neighbour") return ctx.status({ note: "db.internal and made-up-token" });
        const secret = await ctx.get(Secret, "s");
        if (!secret) return ctx.waiting("Missing");
        await ctx.apply(Secret, { metadata: { name: "made" }, stringData: { token: "made-up-token" } });
        const leak = `${password} ${encodeURIComponent(password)} ${JSON.stringify(secret.data.password)} made-up-token`;
        ctx.status({ note: leak, step: ctx.reveal(atob(secret.data.host)) });
        ctx.log.info(leak, { secret, nested: [{ leak }], error: new Error(leak) });
        ctx.event("Leak", leak);
        throw new Error(leak);
      },
    });
    await t.client.create(Secret, { metadata: { name: "s" }, stringData: { password, host: "db.internal" } });
    await t.create();
    const thing = await t.notReady("ReconcileFailed");
    const hidden = '[redacted] [redacted] "[redacted]" [redacted]';
    expect([thing.status.note, conditionOf(thing, "Ready").message]).toEqual([hidden, hidden]);
    expect(thing.status.step).toBe("db.internal");
    const events = await eventually(async () => {
      const { items } = await t.client.list(Event);
      return items.length >= 2 && items;
    });
    const everything = JSON.stringify([events, t.running().logs, t.running().records]);
    expect(everything).toContain("[redacted]");
    expect(everything).not.toMatch(new RegExp(`p@ss|p%40ss|made-up-token|${btoa(password).slice(0, 12)}`));

    await t.create({}, "neighbour");
    expect((await t.ready("neighbour")).status.note).toBe("db.internal and made-up-token");
  });
});
