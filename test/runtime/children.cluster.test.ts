import { randomUUID } from "node:crypto";
import { ConfigMap, PersistentVolumeClaim, PriorityClass, Secret } from "setpoint/kinds";
import { eventually, until, untilGone } from "setpoint/testing";
import { describe, expect, test } from "vitest";
import { conditionOf, rig } from "./fixtures/rig.ts";

const { Thing, start, cluster } = rig("children");
const names = async (t, kind = ConfigMap) =>
  (await t.client.list(kind)).items.map(({ metadata }) => metadata.name).filter((name) => name.length === 1);
const applyItems = async ({ spec }, ctx) => {
  for (const name of spec.items)
    await ctx.apply(ConfigMap, { metadata: { name }, data: { mode: spec.mode } });
};
const claim = {
  metadata: { name: "v" },
  spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
};

describe("5. applied children are declared", () => {
  test("a child that is no longer applied is pruned, also after a restart; a copy of one is not", async () => {
    const t = await start({ owns: [ConfigMap], reconcile: applyItems });
    await t.create({ items: ["x", "y", "z"] });
    const {
      metadata: { uid },
    } = await t.ready();
    const { labels, annotations, ownerReferences } = (await t.client.get(ConfigMap, "x")).metadata;
    expect(ownerReferences).toMatchObject([{ uid, controller: true }]);
    await t.client.create(ConfigMap, { metadata: { name: "c", labels, annotations, ownerReferences } });
    await t.barrier();
    await t.edit({ items: ["x", "y"] });
    await t.ready();
    expect(await names(t)).toEqual(["c", "x", "y"]);
    await t.restart(() => t.edit({ items: ["y"] }));
    expect(await names(t)).toEqual(["c", "y"]);
  });

  const spared = {
    waiting: [(ctx) => ctx.waiting("Later"), "Later"],
    "waiting without returning it": [(ctx) => void ctx.waiting("Later"), "Later"],
    throwing: [() => Promise.reject(new Error("no")), "ReconcileFailed"],
    "a caught failed apply": [(ctx) => ctx.apply(ConfigMap, { metadata: { name: "BAD" } }).catch(() => {})],
    "an unawaited apply": [(ctx) => void ctx.apply(ConfigMap, { metadata: { name: "x" } }), "NotAwaited"],
    "an unawaited loop": [
      (ctx) =>
        void (async () => {
          for (const name of ["x", "y"]) await ctx.apply(ConfigMap, { metadata: { name } });
        })(),
      "NotAwaited",
    ],
    "ctx.keep": [(ctx) => ["x", "y", "z"].forEach((name) => ctx.keep(ConfigMap, name))],
  };
  test.for(Object.keys(spared))("%s prunes nothing", async (how) => {
    const [act, reason] = spared[how];
    const t = await start({
      owns: [ConfigMap],
      reconcile: (thing, ctx) => (thing.spec.mode === "normal" ? applyItems(thing, ctx) : act(ctx)),
    });
    await t.create({ items: ["x", "y", "z"] });
    await t.ready();
    await t.edit({ mode: "other" });
    await (reason ? t.notReady(reason) : t.ready());
    await t.touch();
    expect(await names(t)).toEqual(["x", "y", "z"]);
  });

  test("children that an owner reference cannot reach are pruned, and go with the parent", async () => {
    const other = await cluster().namespace();
    const t = await start({
      owns: [ConfigMap, PriorityClass],
      otherNamespaces: [other.name],
      async reconcile({ metadata, spec }, ctx) {
        for (const name of spec.items) {
          await ctx.apply(ConfigMap, { metadata: { name, namespace: other.name } });
          await ctx.apply(PriorityClass, { metadata: { name: `${metadata.namespace}-${name}` }, value: 1 });
        }
        await ctx.apply(ConfigMap, { metadata: { name: "r", namespace: other.name } }, { retain: true });
      },
    });
    await t.create({ items: ["x", "y"] });
    await t.ready();
    expect((await other.client.get(ConfigMap, "x")).metadata.ownerReferences).toBeUndefined();
    await t.edit({ items: ["y"] });
    await t.ready();
    expect(await names(other)).toEqual(["r", "y"]);
    expect(await t.client.find(PriorityClass, `${t.namespace}-x`)).toBeUndefined();
    await t.restart(() => t.client.delete(Thing, "a"));
    await untilGone(t.client, Thing, "a");
    expect(await names(other)).toEqual(["r"]);
    expect(await t.client.find(PriorityClass, `${t.namespace}-y`)).toBeUndefined();
  });

  test("a distant child that is written to just as it is deleted still goes with its parent", async () => {
    const other = await cluster().namespace();
    const t = await start({
      owns: [ConfigMap],
      otherNamespaces: [other.name],
      async reconcile(_, ctx) {
        await ctx.apply(ConfigMap, { metadata: { name: "x", namespace: other.name } });
      },
    });
    await t.create();
    await t.ready();
    const conflict = t.proxy.refuse({ verb: "delete", kind: ConfigMap }, 409);
    const reading = t.proxy.holdRequest({ verb: "get", kind: ConfigMap });
    await t.client.delete(Thing, "a");
    await eventually(() => conflict.hits.length === 1 && reading.hits.length === 1);
    await other.client.patch(ConfigMap, "x", { metadata: { annotations: { by: "someone" } } });
    reading.release();
    await untilGone(t.client, Thing, "a");
    expect(await names(other)).toEqual([]);
  });

  test("ctx.create makes a child once, even when the reply is lost, and it is never updated or pruned", async () => {
    const t = await start({
      owns: [Secret],
      async reconcile({ spec }, ctx) {
        if (spec.mode === "normal")
          await ctx.create(Secret, { metadata: { name: "p" }, stringData: { p: randomUUID() } });
        if (spec.mode === "delete") await ctx.delete(Secret, "p");
      },
    });
    t.proxy.holdEvents({ kind: Secret });
    const lost = t.proxy.loseReply({ verb: "write", kind: Secret });
    await t.create();
    await t.ready();
    await t.touch();
    t.proxy.releaseAll();
    await t.edit({ mode: "silent" });
    await t.ready();
    expect((await t.client.get(Secret, "p")).data).toEqual((await lost.fired()).body.data);
    await t.edit({ mode: "delete" });
    await t.ready();
    expect(await t.client.find(Secret, "p")).toBeUndefined();
  });

  test("a child that is deleted in the foreground is seen until its dependents have gone", async () => {
    const t = await start({
      owns: [ConfigMap],
      async reconcile({ spec }, ctx) {
        if (spec.mode === "normal") {
          await ctx.create(ConfigMap, { metadata: { name: "x" } });
          return;
        }
        await ctx.delete(ConfigMap, "x", { foreground: true });
        if ((await ctx.children(ConfigMap)).length > 0) return ctx.waiting("Going");
      },
    });
    await t.create();
    await t.ready();
    const { uid } = (await t.client.get(ConfigMap, "x")).metadata;
    const owner = { apiVersion: "v1", kind: "ConfigMap", name: "x", uid, blockOwnerDeletion: true };
    await t.client.create(ConfigMap, {
      metadata: { name: "y", ownerReferences: [owner], finalizers: ["example.com/hold"] },
    });
    await t.edit({ mode: "delete" });
    await t.notReady("Going");
    await t.client.patch(ConfigMap, "y", { metadata: { finalizers: null } });
    await t.ready();
    expect(await t.client.find(ConfigMap, "x")).toBeUndefined();
  });

  test("the same child applied twice with different contents is an error", async () => {
    const t = await start({
      owns: [ConfigMap],
      async reconcile(_, ctx) {
        for (const n of ["1", "2"]) await ctx.apply(ConfigMap, { metadata: { name: "x" }, data: { n } });
      },
    });
    await t.create();
    await t.notReady("AppliedTwice");
    expect((await t.client.get(ConfigMap, "x")).data).toEqual({ n: "1" });
  });

  test("a child that the server refused may be applied again with other contents", async () => {
    const t = await start({
      owns: [ConfigMap],
      async reconcile(_, ctx) {
        const apply = (data) => ctx.apply(ConfigMap, { metadata: { name: "x" }, data });
        await apply({ "not a key": "1" }).catch(() => apply({ n: "2" }));
      },
    });
    await t.create();
    expect((await eventually(() => t.client.get(ConfigMap, "x"))).data).toEqual({ n: "2" });
  });

  test("any legal parent name gives legal labels", async () => {
    const t = await start({ owns: [ConfigMap], reconcile: applyItems });
    const stem = `9.${"long-name.".repeat(24)}`;
    await t.create({ items: ["x"] }, `${stem}one`);
    await t.create({ items: ["y"] }, `${stem}two`);
    await Promise.all([t.ready(`${stem}one`), t.ready(`${stem}two`)]);
    const [x, y] = await Promise.all(["x", "y"].map((name) => t.client.get(ConfigMap, name)));
    expect(x.metadata.labels).not.toEqual(y.metadata.labels);
    await t.client.delete(ConfigMap, "x");
    await until(t.client, ConfigMap, "x", () => true);
  });
});

describe("5. data is kept", () => {
  test("a volume claim is never pruned, outlives its parent, and is adopted only on request", async () => {
    const t = await start({
      owns: [PersistentVolumeClaim, ConfigMap],
      async reconcile({ spec }, ctx) {
        if (spec.mode !== "none")
          await ctx.apply(PersistentVolumeClaim, claim, { adopt: spec.mode === "adopt" });
        await ctx.apply(ConfigMap, { metadata: { name: "x" } });
      },
    });
    await t.create();
    await t.ready();
    const { metadata } = await t.client.get(PersistentVolumeClaim, "v");
    expect(metadata.ownerReferences).toBeUndefined();
    expect(metadata.labels).toMatchObject({ "setpoint.dev/parent-name": "a" });
    await t.edit({ mode: "none" });
    await t.ready();
    await t.client.delete(Thing, "a");
    await untilGone(t.client, ConfigMap, "x");

    await t.create();
    expect(conditionOf(await t.notReady("NotOwned"), "Ready").message).toContain(
      "kept from an earlier parent",
    );
    await t.edit({ mode: "adopt" });
    await t.ready();
    const adopted = (await t.client.get(PersistentVolumeClaim, "v")).metadata;
    expect(adopted.uid).toBe(metadata.uid);
    expect(adopted.deletionTimestamp).toBeUndefined();

    await t.create({ mode: "adopt" }, "b");
    expect(conditionOf(await t.notReady("NotOwned", "b"), "Ready").message).toContain('made for "a"');
  });

  test("a stranger's object is neither changed nor deleted, until a person hands it over", async () => {
    const t = await start({
      owns: [ConfigMap],
      async reconcile(thing, ctx) {
        await ctx.delete(ConfigMap, "y");
        await applyItems(thing, ctx);
      },
    });
    const stranger = await t.client.create(ConfigMap, { metadata: { name: "x" }, data: { mode: "theirs" } });
    await t.client.create(ConfigMap, {
      metadata: { name: "y", labels: { "setpoint.dev/operator": "children" } },
    });
    await t.barrier();
    await t.create({ items: ["x"] });
    const { message } = conditionOf(await t.notReady("NotOwned"), "Ready");
    expect(await t.client.get(ConfigMap, "x")).toEqual(stranger);
    const [key, value] = message.split(" ").at(-1).split("=");
    await t.client.patch(ConfigMap, "x", { metadata: { annotations: { [key]: value } } });
    await t.ready();
    expect((await t.client.get(ConfigMap, "x")).data).toEqual({ mode: "normal" });
    expect(await names(t)).toEqual(["x", "y"]);
  });

  test.for(["updated", "pruned"])(
    "a stranger that replaced a child behind a stale cache is not %s",
    async (fate) => {
      const t = await start({ owns: [ConfigMap], reconcile: applyItems });
      await t.create({ items: ["x"] });
      await t.ready();
      await t.barrier();
      t.proxy.holdEvents({ kind: ConfigMap });
      await t.client.delete(ConfigMap, "x");
      const stranger = await t.client.create(ConfigMap, {
        metadata: { name: "x" },
        data: { mode: "theirs" },
      });
      await t.edit(fate === "updated" ? { mode: "new" } : { items: [] });
      await (fate === "updated" ? t.notReady("NotOwned") : t.ready());
      expect(await t.client.get(ConfigMap, "x")).toEqual(stranger);
    },
  );

  test("a child deleted behind a stale cache is made again", async () => {
    const t = await start({ owns: [ConfigMap], reconcile: applyItems });
    await t.create({ items: ["x"] });
    await t.ready();
    t.proxy.holdEvents({ kind: ConfigMap });
    await t.client.delete(ConfigMap, "x");
    await t.edit({ mode: "new" });
    await t.ready();
    expect((await t.client.get(ConfigMap, "x")).data).toEqual({ mode: "new" });
    await eventually(() => t.records().length > 1);
    expect(t.records().map(({ result }) => result)).not.toContain("failed");
  });
});
