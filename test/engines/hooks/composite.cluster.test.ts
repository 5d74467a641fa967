import { describe, test } from "vitest";
import { ConfigMap, Namespace, Secret, Service } from "../../../src/kinds/index.ts";
import { eventually, until, untilGone, untilReady } from "../../../src/testing/index.ts";
import { harness } from "./fixtures/harness.ts";
import { configMap, Herd, Range, rule } from "./fixtures/project.ts";

const start = await harness();
const spec = { childResources: [rule(ConfigMap, "InPlace")] };
const listed = ({ parent }) => ({ children: parent.spec.names.map((name) => configMap(name)) });
const FINALIZER = "metacontroller.io/compositecontroller-herds";

describe.concurrent("sync", () => {
  test.for(["v1", "v2"])(
    "%s is shown the children by kind and name, and one left out is deleted",
    async (version, context) => {
      const { expect } = context;
      const childResources = [...spec.childResources, rule(Service)];
      const t = await start(context, { spec: { childResources }, version, hooks: { sync: listed } });
      const { metadata } = await t.create({ names: ["x", "y"] });
      await t.ready();
      await t.again();
      const prefix = version === "v2" ? `${t.namespace}/` : "";
      const child = expect.objectContaining({ kind: "ConfigMap", apiVersion: "v1" });
      expect(t.calls.at(-1)).toEqual({
        name: "sync",
        controller: expect.objectContaining({ kind: "CompositeController", metadata: { name: "herds" } }),
        parent: expect.objectContaining({ kind: "Herd", spec: { names: ["x", "y"] } }),
        children: { "ConfigMap.v1": { [`${prefix}x`]: child, [`${prefix}y`]: child }, "Service.v1": {} },
        related: {},
        finalizing: false,
      });
      expect((await t.client.get(ConfigMap, "x")).metadata).toMatchObject({
        labels: { "controller-uid": metadata.uid },
        ownerReferences: [{ uid: metadata.uid, controller: true }],
      });
      await t.edit({ names: ["y"] });
      await t.ready();
      expect(await t.names(ConfigMap)).toEqual(["y"]);
    },
  );

  test("the status is replaced, and the hook's Ready and Stalled conditions decide the standard ones", async (context) => {
    const { expect } = context;
    const t = await start(context, {
      spec,
      hooks: { sync: ({ parent }) => ({ status: JSON.parse(parent.spec.status) }) },
    });
    const status = async () => (await t.client.get(Herd, "a")).status;
    const synced = { type: "Synced", status: "True", reason: "Yes", lastProbe: "noon" };
    await t.create({ status: JSON.stringify({ a: 1, b: { c: 2, unset: null }, conditions: [synced] }) });
    await t.ready();
    expect(await status()).toMatchObject({
      a: 1,
      b: { c: 2 },
      observedGeneration: 1,
      conditions: [synced, { type: "Ready" }],
    });
    const say = (condition) => t.edit({ status: JSON.stringify({ a: 2, conditions: [condition] }) });
    await say({ type: "Ready", status: "False", reason: "Warming", message: "Soon." });
    expect(await t.reason("Warming")).toBe("Soon.");
    expect(Object.keys(await status())).toEqual(["a", "conditions", "observedGeneration"]);
    await say({ type: "Stalled", status: "True", reason: "BadSpec" });
    await t.reason("BadSpec");
    expect((await status()).conditions.map(({ type }) => type).sort()).toEqual(["Ready", "Stalled"]);
  });

  test.for([
    ["resyncPeriodSeconds", { resyncPeriodSeconds: 1 }, {}],
    ["resyncAfterSeconds", {}, { resyncAfterSeconds: 0.2 }],
  ])("%s calls it again with no change", async ([, period, after], context) => {
    let text = "old";
    const sync = () => ({ children: [configMap("x", { text })], ...after });
    const t = await start(context, { spec: { ...spec, ...period }, hooks: { sync } });
    await t.create();
    await t.ready();
    await t.again();
    text = "new";
    await until(t.client, ConfigMap, "x", ({ data }) => data.text === "new");
  });

  test("spec.selector adopts matching orphans, but for an unlisted Secret, and lets go of a child that leaves it", async (context) => {
    const { expect } = context;
    const labels = { app: "a" };
    const sync = ({ parent }) => ({
      children: parent.spec.names.map((name) => configMap(name, { by: "hook" }, { labels })),
    });
    const childResources = [...spec.childResources, rule(Secret)];
    const t = await start(context, { spec: { childResources, generateSelector: false }, hooks: { sync } });
    await t.client.create(ConfigMap, configMap("surplus", {}, { labels }));
    const precious = await t.client.create(Secret, { metadata: { name: "precious", labels } });
    const orphan = await t.client.create(ConfigMap, configMap("x", {}, { labels }));
    const stranger = await t.client.create(ConfigMap, configMap("theirs"));
    await t.create({ names: ["x"] });
    await t.reason("InvalidSelector");
    await t.edit({ selector: { matchLabels: labels } });
    await t.ready();
    expect(await t.client.get(ConfigMap, "x")).toMatchObject({
      metadata: { uid: orphan.metadata.uid, ownerReferences: [{ name: "a" }] },
      data: { by: "hook" },
    });
    expect([await t.names(ConfigMap), await t.client.get(Secret, "precious")]).toEqual([
      ["theirs", "x"],
      precious,
    ]);
    await t.edit({ names: ["x", "theirs"] });
    await t.reason("NotOwned");
    expect(await t.client.get(ConfigMap, "theirs")).toEqual(stranger);
    await t.edit({ names: [], selector: { matchLabels: { app: "b" } } });
    await t.ready();
    expect((await t.client.get(ConfigMap, "x")).metadata.ownerReferences).toBeUndefined();
  });

  test("a retained child outlives the hook's wish, and has no owner", async (context) => {
    const annotations = { "hooks.setpoint.dev/retain": "true" };
    const sync = ({ parent }) => ({
      children: parent.spec.names.map((name) => configMap(name, {}, { annotations })),
    });
    const t = await start(context, { spec, hooks: { sync } });
    await t.create({ names: ["x"] });
    await t.ready();
    await t.edit({ names: [] });
    await t.ready();
    context.expect((await t.client.get(ConfigMap, "x")).metadata.ownerReferences).toBeUndefined();
  });

  test("a parent may be of a built-in kind that has no status", async (context) => {
    const sync = () => ({ status: { ignored: true }, children: [configMap("x")] });
    const t = await start(context, { spec: { ...spec, parentResource: rule(Secret) }, hooks: { sync } });
    await t.client.create(Secret, { metadata: { name: "s" } });
    await t.again(Secret, "s");
    context.expect([await t.names(ConfigMap), t.running.records.at(-1).result]).toEqual([["x"], "ready"]);
  });

  test("a cluster-scoped parent names its children's namespaces, and only its labelSelector's are served", async (context) => {
    const { expect } = context;
    const labels = { test: crypto.randomUUID() };
    const parentResource = { ...rule(Range), labelSelector: { matchLabels: labels } };
    const sync = ({ parent }) => ({ children: [configMap(parent.metadata.name, {}, parent.spec)] });
    const t = await start(context, { spec: { ...spec, parentResource }, hooks: { sync } });
    const name = t.namespace;
    for (const metadata of [{ name: `${name}-other` }, { name, labels }]) {
      await t.client.create(Range, { metadata, spec: { namespace: name } });
      context.onTestFinished(() => t.client.delete(Range, metadata.name));
    }
    await untilReady(t.client, Range, name);
    await t.again(Range, name);
    expect(Object.keys(t.calls.at(-1).children["ConfigMap.v1"])).toEqual([`${name}/${name}`]);
    expect(await t.names(ConfigMap)).toEqual([name]);
  });
});

describe.concurrent("finalize", () => {
  test("holds the parent until it answers finalized, and manages the children meanwhile", async (context) => {
    const { expect } = context;
    const finalize = () => ({ children: [configMap("farewell")], finalized: false });
    const t = await start(context, { spec, hooks: { sync: listed, finalize } });
    await t.create({ names: ["x"] });
    await t.ready();
    await t.client.delete(Herd, "a");
    await t.reason("Finalizing");
    expect(await t.names(ConfigMap)).toEqual(["farewell"]);
    expect(t.calls.at(-1)).toMatchObject({ name: "finalize", finalizing: true });
    t.hooks.finalize = () => (response) => response.writeHead(503).end();
    await t.again();
    await t.reason("HookFailed");
    expect((await t.client.get(Herd, "a")).metadata.finalizers).toEqual([FINALIZER]);
    t.hooks.finalize = () => ({ finalized: true });
    await untilGone(t.client, Herd, "a");
    await untilGone(t.client, ConfigMap, "farewell");
  });

  test.for([true, false])(
    "what Metacontroller left is taken over, with a finalize hook: %s",
    async (has, context) => {
      const { expect } = context;
      const sync = () => ({ children: [configMap("x", { a: "1" })] });
      const hooks = { sync, finalize: has ? () => ({ finalized: true }) : undefined };
      const t = await start(context, { spec: { childResources: [rule(ConfigMap, "Recreate")] }, hooks });
      await t.running.stop();
      const {
        apiVersion,
        kind,
        metadata: { name, uid },
      } = await t.create({}, { finalizers: [FINALIZER] });
      const marks = {
        labels: { "controller-uid": uid },
        ownerReferences: [{ apiVersion, kind, name, uid, controller: true }],
      };
      const old = await t.client.create(ConfigMap, configMap("x", { a: "1" }, marks));
      t.running = await t.running.restart();
      await t.ready();
      expect(await t.uid(ConfigMap, "x")).toBe(old.metadata.uid);
      await t.client.delete(Herd, "a");
      await untilGone(t.client, Herd, "a");
      expect(t.calls.some((call) => call.finalizing)).toBe(has);
    },
  );
});

describe.concurrent("customize", () => {
  const customize = ({ parent }) => ({ relatedResources: [JSON.parse(parent.spec.rule)] });
  const sync = ({ related }) => ({ status: { seen: Object.values(related).flatMap(Object.keys).sort() } });
  const asking = (fields) => ({
    rule: JSON.stringify({ apiVersion: "v1", resource: "configmaps", ...fields }),
  });
  const sees = (t, ...keys: string[]) =>
    until(t.client, Herd, "a", ({ status }) => status?.seen?.join() === keys.sort().join());

  test("v1 follows objects by name or label, absent ones too, in the parent's namespace alone", async (context) => {
    const t = await start(context, { spec, settings: { reads: ["ConfigMap"] }, hooks: { sync, customize } });
    await t.create(asking({ names: ["late"] }));
    await sees(t);
    await t.client.create(ConfigMap, configMap("late"));
    await sees(t, "late");
    await t.edit(asking({ labelSelector: { matchLabels: { a: "b" } } }));
    await sees(t);
    await t.client.patch(ConfigMap, "late", { metadata: { labels: { a: "b" } } });
    await sees(t, "late");
    await t.edit(asking({ namespace: "elsewhere" }));
    await t.reason("NamespaceForbidden", /Version v1/);
    await t.edit(asking({ resource: "secrets" }));
    await t.reason("KindNotDeclared", /secrets of v1/);
    await t.edit(asking({ names: ["late"], labelSelector: {} }));
    await t.reason("HookAnswerInvalid", /names or selectors/);
  });

  test("v2 reaches the declared namespaces, by name or by selector, and no other", async (context) => {
    const [near, far] = await Promise.all([start.cluster.namespace(), start.cluster.namespace()]);
    const labels = { shared: near.name };
    for (const { client, name } of [near, far]) {
      await client.create(ConfigMap, configMap("x", {}, { labels }));
      await client.patch(Namespace, name, { metadata: { labels } });
    }
    const settings = { reads: ["ConfigMap", "Namespace"], otherNamespaces: [near.name] };
    const t = await start(context, {
      spec,
      settings,
      version: "v2",
      namespaces: [far.name],
      hooks: { sync, customize },
    });
    await t.client.create(ConfigMap, configMap("x", {}, { labels }));
    await t.create(asking({ names: ["x"] }));
    await sees(t, `${near.name}/x`, `${t.namespace}/x`);
    await t.edit(
      asking({ namespaceSelector: { matchLabels: labels }, labelSelector: { matchLabels: labels } }),
    );
    await sees(t, `${near.name}/x`);
    await t.edit(asking({ namespace: far.name }));
    await t.reason("NamespaceForbidden", /otherNamespaces/);
    context.expect(JSON.stringify(t.calls)).not.toContain(`${far.name}/x`);
  });

  test("a related Secret reaches the hook whole, and its value never reaches the status", async (context) => {
    const value = "correct-horse-battery";
    const leak = ({ related }) => {
      throw new Error(`bad password ${atob(related["Secret.v1"].key.data.password)}`);
    };
    const t = await start(context, {
      spec,
      settings: { reads: ["Secret"] },
      hooks: { sync: leak, customize },
    });
    await t.client.create(Secret, { metadata: { name: "key" }, stringData: { password: value } });
    await t.create(asking({ resource: "secrets", names: ["key"] }));
    context.expect(await t.reason("HookFailed", /bad password/)).not.toContain(value);
    await eventually(() => t.running.logs.some((entry) => JSON.stringify(entry).includes("bad password")));
    context.expect(JSON.stringify(t.running.logs)).not.toContain(value);
  });
});
