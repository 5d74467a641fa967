import { ConfigMap, Secret, Service, ServiceAccount } from "setpoint/kinds";
import { eventually, until, untilGone } from "setpoint/testing";
import { describe, expect, test } from "vitest";
import { conditionOf, gate, rig } from "./fixtures/rig.ts";

const { Thing, start } = rig("reads");
const noted = (t, note) => until(t.client, Thing, "a", ({ status }) => status?.note === note);

describe("1. one declaration", () => {
  test("gives the watches: read kinds whole, owned kinds by label, Secrets as metadata", async () => {
    const t = await start({ owns: [Service, ConfigMap], reads: [ConfigMap, Secret], reconcile() {} });
    const open = () => t.proxy.requests({ verb: "watch" }).filter((each) => each.open && each.code === 200);
    await eventually(() => open().length === 4);
    expect(
      Object.fromEntries(open().map(({ resource, query }) => [resource, query.labelSelector || ""])),
    ).toEqual({
      things: "",
      configmaps: "",
      secrets: "",
      services: "setpoint.dev/operator=reads",
    });
    expect(open().find(({ resource }) => resource === "secrets").headers.accept).toContain(
      "PartialObjectMetadata",
    );
    expect(t.proxy.connections()).toBe(1);
  });

  test("refuses an undeclared kind in ctx, and the server refuses it in ctx.client", async () => {
    const t = await start({
      owns: [ConfigMap],
      permissions: [{ kind: ServiceAccount, verbs: ["get"] }],
      async reconcile({ spec }, ctx) {
        await ctx.client.get(ServiceAccount, "default");
        if (spec.mode === "ctx") await ctx.get(ConfigMap, "x");
        if (spec.mode === "client") await ctx.client.list(ServiceAccount);
      },
    });
    await t.create();
    await t.ready();
    await t.edit({ mode: "ctx" });
    expect(conditionOf(await t.notReady("KindNotDeclared"), "Ready").message).toBe(
      "ConfigMap is not declared: add it to this controller's 'reads'.",
    );
    await t.edit({ mode: "client" });
    expect(conditionOf(await t.notReady("ReconcileFailed"), "Ready").message).toMatch(/cannot list/);
  });

  test("ctx.as acts with a ServiceAccount's rights, and only a declared one's", async () => {
    const t = await start({
      impersonates: ["default"],
      async reconcile({ spec }, ctx) {
        const body = { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" };
        const client = ctx.as(spec.mode);
        const Review = await client.resolve(body);
        ctx.status({
          note: (await client.create(Review, { ...body, metadata: {} })).status.userInfo.username,
        });
      },
    });
    await t.create({ mode: "default" });
    expect((await t.ready()).status.note).toBe(`system:serviceaccount:${t.namespace}:default`);
    await t.edit({ mode: "admin" });
    await t.notReady("ImpersonationNotDeclared");
  });
});

describe("2. reads are subscriptions", () => {
  test("an object that was read wakes its reader when it appears, changes and goes, and no other does", async () => {
    const t = await start({
      owns: [ConfigMap],
      reads: [ConfigMap],
      async reconcile({ spec }, ctx) {
        ctx.status({ note: (await ctx.get(ConfigMap, spec.mode))?.data.value ?? "absent" });
      },
    });
    await t.create({ mode: "first" });
    await noted(t, "absent");
    await t.client.create(ConfigMap, { metadata: { name: "first" }, data: { value: "1" } });
    await noted(t, "1");
    await t.client.patch(ConfigMap, "first", { data: { value: "2" } });
    await noted(t, "2");
    await t.client.delete(ConfigMap, "first");
    await noted(t, "absent");

    await t.edit({ mode: "second" });
    await t.ready();
    await t.barrier();
    const runs = t.records().length;
    await t.client.create(ConfigMap, { metadata: { name: "first" }, data: { value: "3" } });
    await t.barrier();
    expect(t.records()).toHaveLength(runs);
  });

  test("a list wakes its reader when an object enters or leaves the selector", async () => {
    const t = await start({
      reads: [ConfigMap],
      async reconcile(_, ctx) {
        const found = await ctx.list(ConfigMap, { labels: { team: "red" } });
        ctx.status({ note: `[${found.map(({ metadata }) => metadata.name).join()}]` });
      },
    });
    await t.create();
    await noted(t, "[]");
    for (const name of ["y", "x"])
      await t.client.create(ConfigMap, { metadata: { name, labels: { team: "red" } } });
    await noted(t, "[x,y]");
    await t.client.patch(ConfigMap, "x", { metadata: { labels: { team: "blue" } } });
    await noted(t, "[y]");
  });

  test("a change during the reconcile that read it is not lost", async () => {
    const read = gate();
    const go = gate();
    const t = await start({
      reads: [ConfigMap],
      async reconcile(_, ctx) {
        const found = await ctx.get(ConfigMap, "x");
        read.open();
        await go.opened;
        ctx.status({ note: found ? "present" : "absent" });
      },
    });
    await t.create();
    await read.opened;
    await t.client.create(ConfigMap, { metadata: { name: "x" } });
    go.open();
    await noted(t, "present");
  });

  test("a child stripped of its labels never looks absent, and is labelled again", async () => {
    const seen = [];
    const t = await start({
      owns: [ConfigMap],
      async reconcile({ spec }, ctx) {
        if (spec.mode === "make") await ctx.create(ConfigMap, { metadata: { name: "once" } });
        else seen.push((await ctx.children(ConfigMap)).length);
      },
    });
    await t.create({ mode: "make" });
    await t.ready();
    await t.edit({ mode: "look" });
    await t.ready();
    await t.client.patch(ConfigMap, "once", { metadata: { labels: null } });
    await until(t.client, ConfigMap, "once", ({ metadata }) => metadata.labels?.["setpoint.dev/operator"]);
    await t.barrier();
    expect(seen.length).toBeGreaterThan(1);
    expect(new Set(seen)).toEqual(new Set([1]));
  });

  test("an object that leaves the controller's selector is not finalized until it is deleted", async () => {
    const finalized = [];
    const t = await start({
      selector: { matchExpressions: [{ key: "ignore", operator: "DoesNotExist" }] },
      reconcile() {},
      finalize: ({ metadata }) => void finalized.push(metadata.name),
    });
    await t.create();
    await t.ready();
    await t.client.patch(Thing, "a", { metadata: { labels: { ignore: "yes" } }, spec: { mode: "new" } });
    await t.barrier();
    expect(finalized).toEqual([]);
    expect((await t.client.get(Thing, "a")).status.observedGeneration).toBe(1);
    await t.client.delete(Thing, "a");
    await untilGone(t.client, Thing, "a");
    expect(finalized).toEqual(["a"]);
  });

  test("an object gets no finalizer until it passes the controller's 'when', and is finalized once it fails it", async () => {
    const finalized = [];
    const t = await start({
      when: ({ name, annotations }) => name === "barrier" || annotations?.wanted === "yes",
      reconcile() {},
      finalize: ({ metadata }) => void finalized.push(metadata.name),
    });
    const want = (wanted) => t.client.patch(Thing, "a", { metadata: { annotations: { wanted } } });
    const finalizers = async () => (await t.client.get(Thing, "a")).metadata.finalizers;
    await t.create();
    await t.barrier();
    expect(t.records()).toEqual([]);
    await want("yes");
    await t.ready();
    expect(await finalizers()).toHaveLength(1);
    await want("no");
    await eventually(async () => (await finalizers()) === undefined);
    expect(finalized).toEqual(["a"]);
  });
});

describe("3. you see your own writes", () => {
  const applyItems = async ({ spec }, ctx) => {
    for (const name of spec.items)
      await ctx.apply(ConfigMap, { metadata: { name }, data: { mode: spec.mode } });
  };

  test("creates, updates and deletes show in every view while the watch is behind", async () => {
    const t = await start({
      owns: [ConfigMap],
      reads: [ConfigMap],
      async reconcile(thing, ctx) {
        await applyItems(thing, ctx);
        const listed = await ctx.list(ConfigMap, { labels: ctx.labels });
        const children = await ctx.children(ConfigMap);
        ctx.status({
          note: `${listed.length} ${children.length} ${(await ctx.get(ConfigMap, "x"))?.data.mode}`,
        });
      },
    });
    const held = t.proxy.holdEvents({ kind: ConfigMap, name: "x" });
    await t.create({ items: ["x"], mode: "one" });
    await noted(t, "1 1 one");
    await t.edit({ mode: "two" });
    await noted(t, "1 1 two");
    await t.edit({ items: [] });
    await t.ready();
    await t.touch();
    await noted(t, "0 0 undefined");
    held.release();
    await t.barrier();
    expect(
      t
        .writes()
        .filter(({ resource }) => resource === "configmaps")
        .map(({ verb }) => verb),
    ).toEqual(["patch", "patch", "delete"]);
    expect((await t.client.get(Thing, "a")).status.note).toBe("0 0 undefined");
  });

  test("its own events do not wake an object, even when they come before the reply", async () => {
    const t = await start({ owns: [ConfigMap], reconcile: applyItems, finalize() {} });
    const reply = t.proxy.holdReply({ verb: "patch", kind: ConfigMap });
    await t.create({ items: ["x"] });
    await reply.fired();
    await until(t.client, ConfigMap, "x", () => true);
    reply.release();
    await t.ready();
    await t.barrier();
    expect(t.records()).toHaveLength(1);
  });

  test("one object's write wakes another that read it", async () => {
    const t = await start({
      owns: [ConfigMap],
      reads: [ConfigMap],
      async reconcile(thing, ctx) {
        await applyItems(thing, ctx);
        ctx.status({ note: (await ctx.get(ConfigMap, "x")) ? "present" : "absent" });
      },
    });
    await t.create();
    await noted(t, "absent");
    await t.create({ items: ["x"] }, "b");
    await noted(t, "present");
  });

  test("an edit that a status write folded in still wakes the object, even if its event is lost", async () => {
    const t = await start({ reconcile: ({ spec }, ctx) => ctx.status({ note: spec.mode }) });
    const status = t.proxy.holdRequest({ verb: "patch", subresource: "status" });
    await t.create({ mode: "old" });
    await status.fired();
    const lost = t.proxy.dropEvents({ kind: Thing });
    await t.edit({ mode: "new" });
    status.release();
    await lost.fired(2);
    lost.release();
    t.proxy.failWatches({ kind: Thing }, 410);
    await noted(t, "new");
  });

  test("a deletion always wakes, and waiting retries on a timer", async () => {
    const t = await start({
      owns: [ConfigMap],
      async reconcile(thing, ctx) {
        await applyItems(thing, ctx);
        if (thing.spec.mode === "wait") return ctx.waiting("Patience");
      },
    });
    await t.create({ items: ["x"] });
    await t.ready();
    await t.edit({ items: [] });
    await eventually(() => t.records().some(({ causes }) => causes.some(({ type }) => type === "deleted")));
    await t.edit({ mode: "wait" });
    await eventually(() => t.records().some(({ causes }) => causes[0].type === "timer"));
  });
});

describe("9. objects are plain wire JSON", () => {
  test("unknown fields and large integers pass through whole, and nothing can be mutated", async () => {
    const attempts = [];
    const t = await start({
      owns: [Thing],
      reads: [ConfigMap],
      async reconcile(thing, ctx) {
        if (thing.metadata.name !== "a") return;
        const child = await ctx.apply(Thing, {
          metadata: { name: "copy" },
          spec: { extra: thing.spec.extra },
        });
        const read = await ctx.get(ConfigMap, "x");
        if (!read) return ctx.waiting("Missing");
        for (const part of [thing.spec.extra.deep, child.spec, read.data])
          attempts.push(Reflect.set(part, "added", 1));
        ctx.status({
          note: `${typeof thing.metadata.creationTimestamp} ${Object.getPrototypeOf(thing) === Object.prototype}`,
        });
      },
    });
    const extra = { big: 9007199254740993n, deep: { from: ["é😀", null], default: 1.5 } };
    await t.client.create(ConfigMap, { metadata: { name: "x" }, data: { k: "v" } });
    await t.create({ extra });
    expect((await t.ready()).status.note).toBe("string true");
    expect((await t.client.get(Thing, "copy")).spec.extra).toEqual(extra);
    expect((await t.client.get(Thing, "a")).spec.extra).toEqual(extra);
    expect(new Set(attempts)).toEqual(new Set([false]));
  });
});
