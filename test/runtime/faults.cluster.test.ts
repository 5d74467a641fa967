import { controller, operator, resource, startOperator, z } from "setpoint";
import { ConfigMap, Secret } from "setpoint/kinds";
import { eventually, until, untilGone } from "setpoint/testing";
import { describe, expect, test } from "vitest";
import { rig } from "./fixtures/rig.ts";

const { Thing, start, cluster } = rig("faults");
const mirroring = {
  owns: [ConfigMap],
  async reconcile({ metadata: { name }, spec }, ctx) {
    await ctx.apply(ConfigMap, { metadata: { name }, data: { mode: spec.mode } });
  },
};
const mirrored = (t, mode, name = "a") => until(t.client, ConfigMap, name, ({ data }) => data.mode === mode);
const lists = (t) =>
  t.proxy.requests({
    kind: Thing,
    where: ({ verb, query }) => query.sendInitialEvents || (verb === "list" && query.limit !== "1"),
  });

async function converged(options = {}) {
  const t = await start(mirroring, options);
  await t.create();
  await t.ready();
  await t.barrier();
  t.proxy.clearLog();
  return t;
}

describe("a watch resumes without a list after", () => {
  const faults = {
    "a clean end": (proxy) => proxy.endWatches({ kind: Thing }),
    "a cut": (proxy) => proxy.cutWatches({ kind: Thing }),
    "an unreadable line": (proxy) => proxy.injectLine({ kind: Thing }, '{"type":"MODIFIED","obj'),
    "an error in the stream": (proxy) => proxy.failWatches({ kind: Thing }, 500),
    "a reset connection": (proxy) => proxy.resetConnections(),
    "429 answers": (proxy) => [
      proxy.refuse({ verb: "watch", kind: Thing, times: 2 }, 429),
      proxy.endWatches({ kind: Thing }),
    ],
    "refused connections": async (proxy, t) => {
      await proxy.down();
      await eventually(() => t.running().logs.filter(({ level }) => level === "warn").length >= 4);
      await proxy.up();
    },
  };
  test.for(Object.keys(faults))("%s, and misses nothing", async (fault) => {
    const t = await converged();
    // Held, and not dropped: a bookmark that got past would make the watch resume beyond the edit.
    const lost = t.proxy.holdEvents({ kind: Thing, name: "a", times: 1 });
    await t.edit({ mode: "missed" });
    await lost.fired();
    await faults[fault](t.proxy, t);
    await mirrored(t, "missed");
    expect(lists(t)).toEqual([]);
  });

  test("a silently dead connection, on HTTP/2 and on HTTP/1.1", async () => {
    const both = [await converged(), await converged({ http1: true })];
    for (const t of both) {
      t.proxy.freeze();
      await t.edit({ mode: "unheard" });
    }
    for (const t of both) {
      await mirrored(t, "unheard");
      expect(lists(t)).toEqual([]);
    }
  });

  test("a bookmark, from whose version it goes on", async () => {
    const t = await converged();
    const { resourceVersion } = (await t.client.patch(Thing, "barrier", { metadata: { labels: { x: "y" } } }))
      .metadata;
    await eventually(() => t.records("barrier").length > 2);
    const later = (await t.client.create(Secret, { metadata: { name: "later" } })).metadata.resourceVersion;
    expect(later).not.toBe(resourceVersion);
    const object = { apiVersion: Thing.apiVersion, kind: "Thing", metadata: { resourceVersion: later } };
    await t.proxy.injectLine({ kind: Thing }, JSON.stringify({ type: "BOOKMARK", object })).fired();
    t.proxy.endWatches({ kind: Thing });
    const resumed = await eventually(() => t.proxy.requests({ verb: "watch", kind: Thing })[0]);
    expect(resumed.query).toMatchObject({ resourceVersion: later, allowWatchBookmarks: "true" });
  });
});

describe("a relist reports what changed, vanished or was recreated, after", () => {
  const tooLarge = { code: 504, details: { causes: [{ reason: "ResourceVersionTooLarge" }] } };
  const faults = {
    "410 inside the stream": (proxy) => proxy.failWatches({}, 410),
    "410 as the answer": (proxy) => [proxy.refuse({ verb: "watch", times: 2 }, 410), proxy.endWatches()],
    "a version that is too large": (proxy) => proxy.failWatches({}, tooLarge),
    "a server whose versions went back": (proxy) => {
      const probe = { verb: "list", times: 2, where: ({ query }) => query.limit === "1" };
      proxy.rewriteReply(probe, (list) => ({ ...list, metadata: { resourceVersion: "2" } }));
      proxy.cutWatches();
    },
  };
  test.for(Object.keys(faults))("%s", async (fault) => {
    const t = await converged();
    for (const name of ["edited", "recreated", "untouched"]) await t.create({}, name);
    for (const name of ["edited", "recreated", "untouched"]) await t.ready(name);
    await t.barrier();
    const lost = t.proxy.dropEvents({});
    await t.client.delete(ConfigMap, "a");
    await t.edit({ mode: "new" }, "edited");
    await t.client.delete(Thing, "recreated");
    await t.client.delete(ConfigMap, "recreated").catch(() => {});
    await t.create({ mode: "second" }, "recreated");
    await lost.fired(5);
    lost.release();
    faults[fault](t.proxy);
    await Promise.all([
      mirrored(t, "normal"),
      mirrored(t, "new", "edited"),
      mirrored(t, "second", "recreated"),
    ]);
    await t.barrier();
    expect(lists(t).length).toBeGreaterThan(0);
    const ownCauses = t
      .records("recreated")
      .flatMap(({ causes }) => causes.filter(({ object }) => object?.kind === "Thing"));
    expect(ownCauses.map(({ type }) => type)).toEqual(["created", "deleted", "created"]);
    expect(t.records("untouched")).toHaveLength(1);
  });
});

describe("a relist in pages changes nothing until its last page, when a later one", () => {
  const later = { verb: "list", kind: Thing, where: ({ query }) => query.continue };
  const faults = {
    "has expired": (proxy) => proxy.expireContinue({ kind: Thing }),
    "is refused": (proxy) => proxy.refuse(later, 503),
    "is cut": (proxy) => proxy.cutReply(later, 200),
  };
  test.for(Object.keys(faults))("%s", async (fault) => {
    const t = await converged();
    await t.create({}, "z");
    await t.ready("z");
    await t.barrier();
    t.proxy.clearLog();
    t.proxy.refuse({ verb: "watch", kind: Thing, where: ({ query }) => query.sendInitialEvents }, 422);
    t.proxy.rewriteQuery({ verb: "list", kind: Thing }, (query) => ({ ...query, limit: "1" }));
    const rule = faults[fault](t.proxy);
    t.proxy.failWatches({ kind: Thing }, 410);
    await rule.fired();
    await t.barrier();
    expect([t.records().length, t.records("z").length, t.writes()]).toEqual([1, 1, []]);
  });
});

test("watches that end at once are spaced out, and go on from the list's version, not an item's", async () => {
  const t = await converged();
  const newest = await t.client.patch(Thing, "a", { metadata: { labels: { last: "change" } } });
  await t.client.delete(Thing, "barrier");
  const resuming = { verb: "watch", kind: Thing, where: ({ query }) => !query.sendInitialEvents };
  await t.restart(async () => {
    t.proxy.refuse({ verb: "watch", kind: Thing, where: ({ query }) => query.sendInitialEvents }, 422);
    t.proxy.endWatches({ ...resuming, afterEvents: 0, times: 3 });
  });
  await eventually(() => t.proxy.requests(resuming).length === 4);
  const [first, second, third, fourth] = t.proxy.requests(resuming);
  expect(BigInt(first.query.resourceVersion)).toBeGreaterThan(BigInt(newest.metadata.resourceVersion));
  // Load can only lengthen these waits.
  expect(Math.min(third.time - second.time, fourth.time - third.time)).toBeGreaterThan(500);
});

describe("the first list", () => {
  const streaming = { verb: "watch", kind: Thing, where: ({ query }) => query.sendInitialEvents };
  const faults = {
    "refused as a stream": (proxy) => proxy.refuse(streaming, 422),
    "ended before its initial events are over": (proxy) => proxy.endWatches({ ...streaming, afterEvents: 0 }),
    "refused inside the stream": (proxy) => proxy.failWatches({ ...streaming, afterEvents: 0 }, 500),
    "cut in the middle of a page": (proxy) => [
      proxy.refuse(streaming, 422),
      proxy.cutReply({ verb: "list", kind: Thing }, 200),
    ],
    "failing for a while": (proxy) => [
      proxy.refuse(streaming, 422),
      proxy.refuse({ verb: "list", kind: Thing, times: 2 }, 503),
    ],
  };
  test.for(Object.keys(faults))("%s falls back to pages, and nothing runs on half a cache", async (fault) => {
    const t = await converged();
    await t.restart(async () => faults[fault](t.proxy));
    expect(t.proxy.requests({ verb: "list", kind: Thing }).at(-1)).toMatchObject({
      code: 200,
      query: { limit: "500" },
    });
    expect(t.records().map(({ causes }) => causes)).toEqual([[{ type: "start" }]]);
    expect(t.writes()).toEqual([]);
  });

  test("fails in one line with the remedy when a CRD or a permission is missing", async () => {
    const Absent = resource({
      group: "faults.runtime.test",
      version: "v1",
      kind: "Absent",
      spec: z.object({}),
    });
    const of = (kind) => operator({ name: "faults", controllers: [controller(kind, { reconcile() {} })] });
    const proxy = await cluster().proxy({ as: (await cluster().credentialsFor(of(Thing))).config });
    await Promise.all([
      expect(startOperator(of(Absent), { client: cluster().client })).rejects.toThrow(
        /^Cannot watch absents\.faults\.runtime\.test: the cluster lacks the CRD.*--only crds.*$/,
      ),
      expect(startOperator(of(Secret), { client: proxy.client })).rejects.toThrow(
        /^Cannot watch secrets: .*forbidden.*--only rbac.*$/,
      ),
    ]);
  });
});

describe("a write that is", () => {
  const faults = {
    "refused with 409": (proxy, match) => proxy.refuse(match, 409),
    "refused with 429": (proxy, match) => proxy.refuse(match, { code: 429, retryAfter: 0 }),
    "refused with 500": (proxy, match) => proxy.refuse(match, 500),
    "cut before it lands": (proxy, match) => proxy.reset(match),
    "landed with its reply lost": (proxy, match) => proxy.loseReply(match),
  };
  test.for(Object.keys(faults))("%s is made good, whichever write it is", async (fault) => {
    const t = await start({
      ...mirroring,
      reconcile: (thing, ctx) => (thing.spec.mode === "empty" ? undefined : mirroring.reconcile(thing, ctx)),
      finalize() {},
    });
    // The finalizer, the child, the status, the pruning, the status and the finalizer again.
    for (let skip = 0; skip < 6; skip++) {
      const name = `a${skip}`;
      const rule = faults[fault](t.proxy, { verb: "write", name, skip });
      await t.create({}, name);
      await t.ready(name);
      expect((await t.client.get(ConfigMap, name)).data).toEqual({ mode: "normal" });
      await t.edit({ mode: "empty" }, name);
      await t.ready(name);
      expect(await t.client.find(ConfigMap, name)).toBeUndefined();
      await t.client.delete(Thing, name);
      await untilGone(t.client, Thing, name);
      // A reply is lost only after the server has acted, so the object can be gone first.
      await eventually(() => rule.hits.length === 1);
    }
  });
});
