import { describe, test } from "vitest";
import { ConfigMap, ControllerRevision, Job, Pod, Secret, Service } from "../../../src/kinds/index.ts";
import { eventually, until, untilGone } from "../../../src/testing/index.ts";
import { harness } from "./fixtures/harness.ts";
import { configMap, Herd, pod, rule } from "./fixtures/project.ts";

const start = await harness();
const READY = { conditions: [{ type: "Ready", status: "True" }] };

/** A parent with one ConfigMap, which holds its spec, whether it has a composite or a decorator. */
async function withNote(context, type, method) {
  const rules = [rule(ConfigMap, method)];
  const t = await start(context, {
    spec: type === "composite" ? { childResources: rules } : { resources: [rule(Herd)], attachments: rules },
    hooks: {
      sync: ({ parent, object }) =>
        parent
          ? { children: [configMap("note", parent.spec)] }
          : { attachments: [configMap("note", object.spec)] },
    },
  });
  await t.create({ text: "one", more: "x" });
  const holds = (text) => until(t.client, ConfigMap, "note", ({ data }) => data.text === text);
  return { t, holds, first: await holds("one") };
}

describe.concurrent.for(["composite", "decorator"])("a %s's", (type) => {
  test.for(["OnDelete", undefined])(
    "%s child changes only when someone deletes it",
    async (method, context) => {
      const { t, holds, first } = await withNote(context, type, method);
      await t.edit({ text: "two" });
      await t.again();
      context.expect(await t.client.get(ConfigMap, "note")).toEqual(first);
      await t.client.delete(ConfigMap, "note");
      await holds("two");
    },
  );

  test("InPlace child is edited and repaired, and keeps what others add", async (context) => {
    const { t, holds, first } = await withNote(context, type, "InPlace");
    await t.client.patch(ConfigMap, "note", { data: { text: "drift", theirs: "y" } });
    await holds("one");
    await t.edit({ text: "two", more: null });
    const { data, metadata } = await holds("two");
    context.expect([data, metadata.uid]).toEqual([{ text: "two", theirs: "y" }, first.metadata.uid]);
  });

  test("Recreate child is replaced on a change or drift, and not for what others add", async (context) => {
    const { t, holds, first } = await withNote(context, type, "Recreate");
    await t.client.patch(ConfigMap, "note", { data: { theirs: "y" } });
    await t.again();
    const uids = [await t.uid(ConfigMap, "note")];
    context.expect(uids).toEqual([first.metadata.uid]);
    await t.edit({ text: "two" });
    uids.push((await holds("two")).metadata.uid);
    await t.client.patch(ConfigMap, "note", { data: { text: "drift" } });
    uids.push((await holds("two")).metadata.uid);
    await t.edit({ more: null });
    uids.push((await until(t.client, ConfigMap, "note", ({ data }) => !data.more)).metadata.uid);
    context.expect(new Set(uids).size).toBe(4);
  });
});

test.concurrent("a Recreate child that is edited while its hook runs is replaced, not edited back", async (context) => {
  const { t, holds, first } = await withNote(context, "composite", "Recreate");
  await t.again();
  const { sync } = t.hooks;
  t.hooks.sync = async (request) => {
    t.hooks.sync = sync;
    await t.client.patch(ConfigMap, "note", { data: { text: "drift" } });
    await holds("drift");
    return sync(request);
  };
  await t.again();
  context.expect((await holds("one")).metadata.uid).not.toBe(first.metadata.uid);
});

test.concurrent("Recreate replaces kinds that the server fills in once for a change, and never otherwise", async (context) => {
  const kinds = [Secret, Service, Job];
  const sync = ({ parent: { spec } }) => {
    const template = { spec: { ...pod("x", `v${spec.n}`).spec, restartPolicy: "Never" } };
    const contents = [
      { stringData: { key: `value-${spec.n}` } },
      { spec: { ports: [{ port: spec.n }] } },
      { spec: { template, suspend: true } },
    ];
    return {
      children: kinds.map(({ apiVersion, kind }, at) => ({
        apiVersion,
        kind,
        metadata: { name: "x" },
        ...contents[at],
      })),
    };
  };
  const t = await start(context, {
    spec: { childResources: kinds.map((kind) => rule(kind, "Recreate")) },
    hooks: { sync },
  });
  await t.create({ n: 1 });
  await until(t.client, Job, "x", () => true);
  await t.edit({ n: 2 });
  await until(t.client, Job, "x", ({ spec }) => spec.template.spec.containers[0].image === "v2");
  t.running = await t.running.restart();
  await t.again();
  context
    .expect(t.writes({ verb: "delete" }).map(({ resource }) => resource))
    .toEqual(["secrets", "services", "jobs"]);
});

/** Three ready Pods, whose image is rolled out. */
async function withPods(context, method, parent = {}) {
  const t = await start(context, {
    spec: {
      parentResource: { ...rule(Herd), revisionHistory: { fieldPaths: ["spec.image"] }, ...parent },
      childResources: [rule(Pod, method, READY)],
    },
    hooks: {
      sync: ({ parent: { spec } }) => ({
        // The server stores this as 500m, which must not look like a change.
        children: Array.from({ length: spec.count }, (_, at) =>
          pod(`p${at}`, spec.image, { resources: { requests: { cpu: "0.5" } } }),
        ),
      }),
    },
  });
  const pods = async () => (await t.client.list(Pod)).items;
  const images = async () => (await pods()).map(({ spec }) => spec.containers[0].image).join();
  const mark = (name, status = "True") =>
    t.client.patch(
      Pod,
      name,
      { status: { phase: "Running", conditions: [{ type: "Ready", status }] } },
      { subresource: "status" },
    );
  const reaches = (expected) => eventually(async () => context.expect(await images()).toBe(expected) || true);
  await t.create({ image: "v1", count: 3 });
  await reaches("v1,v1,v1");
  for (const name of ["p0", "p1", "p2"]) await mark(name);
  await t.ready();
  return { t, images, mark, reaches, uids: async () => (await pods()).map(({ metadata }) => metadata.uid) };
}

describe.concurrent("rolling updates", () => {
  test("RollingRecreate replaces one child at a time, each once the last is well, also across a restart", async (context) => {
    const { expect } = context;
    const { t, images, mark, reaches, uids } = await withPods(context, "RollingRecreate");
    const before = await uids();
    await t.edit({ image: "v2" });
    await t.reason("RolloutWaiting", /^Pod "p0" has no Ready condition/);
    t.running = await t.running.restart();
    // A child that the rollout has not reached comes back as it was.
    await t.client.delete(Pod, "p2");
    await reaches("v2,v1,v1");
    await mark("p0");
    await t.reason("RolloutWaiting", /^Pod "p1" has no Ready condition/);
    expect(await images()).toBe("v2,v2,v1");
    await mark("p1");
    await reaches("v2,v2,v2");
    await mark("p2");
    await t.ready();
    expect((await uids()).filter((uid) => before.includes(uid))).toEqual([]);
    expect(t.writes({ verb: "delete", kind: Pod }).map(({ name }) => name)).toEqual(["p0", "p1", "p2"]);
    expect(await t.names(ControllerRevision)).toHaveLength(1);
    const { status } = await t.client.get(Herd, "a");
    expect(status.conditions).toContainEqual(expect.objectContaining({ type: "Updated", status: "True" }));

    t.proxy.clearLog();
    t.running = await t.running.restart();
    await t.again();
    expect(t.proxy.writes()).toEqual([]);
  });

  test("RollingInPlace edits one child at a time, and other fields take effect at once", async (context) => {
    const { t, mark, reaches, uids } = await withPods(context, "RollingInPlace");
    const before = await uids();
    await mark("p1", "False");
    await t.reason("RollingOut");
    await t.edit({ image: "v2" });
    await t.reason("RolloutWaiting", /^Pod "p1" has a Ready condition whose status is "False", not "True"/);
    await t.edit({ count: 4 });
    await reaches("v2,v2,v1,v2");
    await mark("p1");
    await mark("p3");
    await reaches("v2,v2,v2,v2");
    await t.ready();
    context.expect((await uids()).slice(0, 3)).toEqual(before);
  });

  test("a rollout that is stuck can be undone, and the children that it had not reached are untouched", async (context) => {
    const { t, reaches, uids } = await withPods(context, "RollingRecreate");
    const [, ...rest] = await uids();
    await t.edit({ image: "bad" });
    await reaches("bad,v1,v1");
    await t.edit({ image: "v1" });
    await reaches("v1,v1,v1");
    context.expect((await uids()).slice(1)).toEqual(rest);
  });

  test("children that no revision lists, as Metacontroller leaves them, are rolled one at a time too", async (context) => {
    const { t, images, mark, reaches } = await withPods(context, "RollingRecreate");
    await t.running.stop();
    for (const name of await t.names(ControllerRevision)) await t.client.delete(ControllerRevision, name);
    await t.edit({ image: "v2" });
    t.running = await t.running.restart();
    await t.reason("RolloutWaiting", /^Pod "p0" has no Ready condition/);
    context.expect(await images()).toBe("v2,v1,v1");
    await mark("p0");
    await reaches("v2,v2,v1");
  });

  test("a child is not deleted for a replacement that the server would refuse", async (context) => {
    const { t, uids } = await withPods(context, "RollingRecreate");
    const before = await uids();
    await t.edit({ image: " " });
    await t.reason("ReconcileFailed", /image/);
    t.hooks.sync = () => ({ children: ["p0", "p1", "p2"].map((name) => pod(name, "v2", { typo: 1 })) });
    await t.edit({ image: "v2" });
    await t.reason("ReconcileFailed", /typo/);
    context.expect(await uids()).toEqual(before);
  });

  test("a hook that answers with the children it was shown replaces none", async (context) => {
    const { t, uids } = await withPods(context, "RollingRecreate");
    const before = await uids();
    t.hooks.sync = ({ children }) => ({ children: Object.values(children["Pod.v1"]).slice(0, 2) });
    await t.again();
    await untilGone(t.client, Pod, "p2");
    await t.again();
    context.expect(await uids()).toEqual(before.slice(0, 2));
  });

  test("with ignoreStatusChanges, a change of status calls no hook and loses no revision", async (context) => {
    const { t } = await withPods(context, "RollingRecreate", { ignoreStatusChanges: true });
    await t.again();
    const [calls, records] = [t.calls.length, t.running.records.length];
    await t.client.patch(Herd, "a", { status: { theirs: 1 } }, { subresource: "status" });
    await eventually(() => t.running.records.length > records);
    await t.running.idle();
    context.expect([t.calls.length, (await t.names(ControllerRevision)).length]).toEqual([calls, 1]);
  });
});
