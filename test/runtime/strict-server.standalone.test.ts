// What the shared control plane may lack: streaming lists on any etcd, and OpenShift's admission plugin.
import { controller, operator } from "setpoint";
import { ClusterRole, ClusterRoleBinding, ConfigMap, Secret } from "setpoint/kinds";
import { eventually, startControlPlane, testCluster, untilGone, untilReady } from "setpoint/testing";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { notes } from "../../src/testing/fixtures/notes.ts";

const { Note, note, noteOperator } = notes("strict.runtime.test");
const plane = await startControlPlane({
  crds: [noteOperator],
  apiServerFlags: [
    "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
    "--feature-gates=WatchList=true",
    "--watch-cache-sizes=secrets#0",
  ],
});
const cluster = await testCluster({ kubeconfig: plane.kubeconfig });
afterAll(() => plane.stop());

test("the generated RBAC is enough where owner references need permission, and less is not", async () => {
  const space = await cluster.namespace();
  const { client } = space;
  const running = await space.run(noteOperator);
  onTestFinished(() => running.stop());
  const { apiVersion, kind, metadata } = await client.create(Note, note("a"));
  await untilReady(client, Note, "a");

  const ownerReferences = [{ apiVersion, kind, name: "a", uid: metadata.uid, blockOwnerDeletion: true }];
  await client.create(ClusterRole, {
    metadata: { name: "less" },
    rules: [{ apiGroups: [""], resources: ["configmaps"], verbs: ["create", "delete"] }],
  });
  await client.create(ClusterRoleBinding, {
    metadata: { name: "less" },
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "less" },
    subjects: [{ kind: "User", name: "less" }],
  });
  const less = client.derive({ impersonate: { user: "less" } });
  await eventually(() => less.create(ConfigMap, { metadata: { name: "unowned" } }));
  await expect(less.create(ConfigMap, { metadata: { name: "owned", ownerReferences } })).rejects.toThrow(
    "can't set finalizers on",
  );

  await client.patch(ConfigMap, "a", { metadata: { ownerReferences: null } });
  await eventually(async () => (await client.get(ConfigMap, "a")).metadata.ownerReferences?.length === 1);
  await client.delete(Note, "a");
  await untilGone(client, ConfigMap, "a");
});

describe("a streaming list", () => {
  const NAMES = ["a", "b", "c", "d"];
  const streaming = { verb: "watch", kind: Secret, where: ({ query }) => query.sendInitialEvents };

  /** Four Secrets, and a controller of Secrets that notes which of them each reconcile can see. */
  async function prepare(options = {}) {
    const space = await cluster.namespace();
    const proxy = await cluster.proxy(options);
    for (const name of NAMES) await space.client.create(Secret, { metadata: { name } });
    const views: string[] = [];
    const census = controller(Secret, {
      reads: [Secret],
      async reconcile(_, ctx) {
        views.push((await ctx.list(Secret)).map(({ metadata }) => metadata.name).join(""));
      },
    });
    const run = async () => {
      const running = await space.run(operator({ name: "census", controllers: [census] }), { proxy });
      onTestFinished(() => running.stop());
      await running.idle();
      return running;
    };
    const pages = () =>
      proxy.requests({ verb: "list", kind: Secret, where: ({ query }) => query.limit === "500" });
    return { client: space.client, proxy, views, run, pages };
  }

  test.for([false, true])(
    "fills the cache with no list, and changes follow (HTTP/1.1: %s)",
    async (http1) => {
      const t = await prepare({ http1 });
      await t.run();
      expect(t.views).toEqual(NAMES.map(() => "abcd"));
      await t.client.create(Secret, { metadata: { name: "e" } });
      await eventually(() => t.views.includes("abcde"));
      expect(t.pages()).toEqual([]);
      expect(t.proxy.requests(streaming)).toHaveLength(1);
      if (!http1) expect(t.proxy.requests({ verb: "watch", kind: Secret })).toHaveLength(1);
    },
  );

  const partway = { ...streaming, afterEvents: 2 };
  const faults = {
    ended: (proxy) => proxy.endWatches(partway),
    cut: (proxy) => proxy.cutWatches(partway),
    expired: (proxy) => proxy.failWatches(partway, 410),
    garbled: (proxy) => proxy.injectLine(partway, '{"type":"ADDED","obj'),
    "ended just before its closing bookmark": (proxy) => proxy.endWatches({ ...streaming, afterEvents: 4 }),
  };

  test.for(Object.keys(faults))("%s partway at the start never shows half a cache", async (fault) => {
    const t = await prepare();
    const rule = faults[fault](t.proxy);
    await t.run();
    expect([rule.hits.length, t.pages().length]).toEqual([1, 1]);
    expect(t.views).toEqual(NAMES.map(() => "abcd"));
  });

  test.for(Object.keys(faults))("%s partway through a relist loses no object", async (fault) => {
    const t = await prepare();
    await t.run();
    t.proxy.failWatches({ kind: Secret }, 410);
    await faults[fault](t.proxy).fired();
    await t.client.create(Secret, { metadata: { name: "e" } });
    await eventually(() => t.views.includes("abcde"));
    expect(new Set(t.views)).toEqual(new Set(["abcd", "abcde"]));
  });
});
