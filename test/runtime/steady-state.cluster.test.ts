import { ConfigMap, Deployment, NetworkPolicy, Secret, Service, StatefulSet } from "setpoint/kinds";
import { until, untilGone } from "setpoint/testing";
import { describe, expect, test } from "vitest";
import { rig } from "./fixtures/rig.ts";

const { Thing, start } = rig("steady");

const template = (labels) => ({
  metadata: { labels, annotations: {} },
  spec: {
    hostNetwork: false,
    nodeSelector: { disk: "ssd" },
    tolerations: [],
    initContainers: [],
    volumes: [{ name: "scratch", emptyDir: {} }],
    containers: [
      {
        name: "web",
        image: "web:1",
        args: [],
        env: [
          { name: "EMPTY", value: "" },
          { name: "POD", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
        ],
        ports: [{ containerPort: 53 }, { containerPort: 53, protocol: "UDP" }],
        resources: { requests: { cpu: "0.5", memory: 1024 }, limits: {} },
      },
    ],
  },
});

const everything = {
  owns: [Deployment, StatefulSet, Service, Secret, ConfigMap, NetworkPolicy, Thing],
  async reconcile({ metadata: { name } }, ctx) {
    if (name !== "a") return;
    const metadata = { name: "child", finalizers: [], labels: { own: "label" } };
    const workload = { replicas: 0, selector: { matchLabels: ctx.labels }, template: template(ctx.labels) };
    const claim = {
      metadata: { name: "data" },
      spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1024Mi" } } },
    };
    await ctx.apply(Deployment, { metadata, spec: { ...workload, strategy: {} }, status: { replicas: 3 } });
    await ctx.apply(StatefulSet, { metadata, spec: { ...workload, volumeClaimTemplates: [claim] } });
    await ctx.apply(Service, { metadata, spec: { selector: ctx.labels, ports: [{ port: 80 }] } });
    await ctx.apply(Secret, { metadata, stringData: { password: "correct horse" } });
    await ctx.apply(ConfigMap, { metadata, data: { key: "value" }, binaryData: {} });
    await ctx.apply(NetworkPolicy, { metadata, spec: { podSelector: {}, ingress: [] } });
    await ctx.apply(Thing, { metadata, spec: { extra: { nested: { only: "ours" }, empty: {} } } });
    ctx.status({ note: "half a pair: \ud83d" });
  },
};

describe("4. nothing to do means no request", () => {
  test("in steady state and after a restart, whatever the server defaulted or rewrote", async () => {
    const t = await start(everything);
    await t.create();
    await t.ready();
    await t.ready("child");
    await t.barrier();
    expect(t.writes().filter(({ subresource }) => !subresource)).toHaveLength(7);
    const stored = await t.client.get(Deployment, "child");
    expect(stored.spec.template.spec.containers[0].resources.requests.cpu).toBe("500m");

    t.proxy.clearLog();
    await t.touch();
    expect(t.proxy.requests().filter(({ verb }) => verb !== "watch")).toEqual([]);
    await t.restart();
    expect(t.records().map(({ result }) => result)).toContain("ready");
    expect(t.writes()).toEqual([]);
  });

  const pod = (spec) => ({ spec: { template: { spec } } });
  const web = (object) => object.spec.template.spec.containers[0];
  const drifts = [
    [Deployment, pod({ containers: [{ name: "web", image: "evil" }] }), (d) => web(d).image === "web:1"],
    [Deployment, pod({ containers: [{ name: "web", args: ["-x"] }] }), (d) => !web(d).args],
    [Deployment, pod({ containers: [{ name: "web", env: null }] }), (d) => web(d).env?.length === 2],
    [
      Deployment,
      pod({ nodeSelector: { disk: "hdd" } }),
      (d) => d.spec.template.spec.nodeSelector.disk === "ssd",
    ],
    [Deployment, pod({ hostNetwork: true }), (d) => !d.spec.template.spec.hostNetwork],
    [Secret, { stringData: { password: "x" } }, (s) => atob(s.data.password) === "correct horse"],
    [ConfigMap, { data: null }, (c) => c.data?.key === "value"],
    [ConfigMap, { metadata: { labels: null, annotations: null } }, (c) => c.metadata.labels?.own === "label"],
    [ConfigMap, { metadata: { ownerReferences: null } }, (c) => c.metadata.ownerReferences?.length === 1],
    [ConfigMap, { metadata: { managedFields: [{}] }, data: { key: "x" } }, (c) => c.data.key === "value"],
    [
      NetworkPolicy,
      { spec: { podSelector: { matchLabels: { a: "b" } } } },
      (n) => !n.spec.podSelector.matchLabels,
    ],
    [NetworkPolicy, { spec: { ingress: [{}] } }, (n) => !n.spec.ingress],
    [Thing, { spec: { extra: { nested: { only: "theirs" } } } }, (x) => x.spec.extra.nested.only === "ours"],
    [Thing, { spec: { extra: { nested: { only: null } } } }, (x) => x.spec.extra.nested.only === "ours"],
    [Thing, { spec: { extra: { empty: null } } }, (x) => x.spec.extra.empty],
  ];

  test.for(["while it runs", "while it is down"])(
    "drift in any field that we set is repaired: %s",
    async (when) => {
      const t = await start(everything);
      await t.create();
      await t.ready();
      for (const [kind, patch, intact] of drifts) {
        const type = kind === Deployment ? "strategic" : "merge";
        const damage = async () =>
          expect(intact(await t.client.patch(kind, "child", patch, { type }))).toBeFalsy();
        await (when === "while it runs" ? damage() : t.restart(damage));
        await until(t.client, kind, "child", intact, { timeout: "20s" });
      }
      await t.client.delete(Service, "child");
      await until(t.client, Service, "child", () => true);
    },
  );

  test("other people's fields are left alone, and cause no write", async () => {
    const t = await start(everything);
    await t.create();
    await t.ready();
    await t.ready("child");
    await t.barrier();
    t.proxy.clearLog();
    const sidecar = { name: "sidecar", image: "proxy" };
    const injected = {
      metadata: { annotations: { restartedAt: "now" } },
      spec: { containers: [sidecar], initContainers: [{ name: "init", image: "init" }] },
    };
    await t.client.patch(
      Deployment,
      "child",
      { spec: { minReadySeconds: 5, template: injected } },
      { type: "strategic" },
    );
    await t.client.patch(ConfigMap, "child", { data: { theirs: "too" } });
    await t.barrier();
    expect(t.writes()).toEqual([]);
    await t.restart();
    expect(t.writes()).toEqual([]);
    expect((await t.client.get(Deployment, "child")).spec.template.spec.containers).toHaveLength(2);
  });

  test("ctx.patch holds fields on a stranger's object, never creates it, and can let go", async () => {
    const t = await start({
      writes: [ConfigMap],
      async reconcile({ metadata: { name } }, ctx) {
        const patched = await ctx.patch(ConfigMap, { metadata: { name: "shared" }, data: { [name]: "set" } });
        if (!patched) return ctx.waiting("Absent");
      },
      async finalize(_, ctx) {
        await ctx.patch(ConfigMap, { metadata: { name: "shared" } });
      },
    });
    await t.create();
    await t.create({}, "b");
    await t.notReady("Absent");
    await t.client.create(ConfigMap, { metadata: { name: "shared" }, data: { theirs: "kept" } });
    await Promise.all([t.ready(), t.ready("b")]);
    await t.client.patch(ConfigMap, "shared", { data: { a: "drifted" } });
    await until(t.client, ConfigMap, "shared", ({ data }) => data.a === "set" && data.b === "set");
    await t.restart();
    expect(t.writes()).toEqual([]);
    await t.client.delete(Thing, "a");
    await untilGone(t.client, Thing, "a");
    const shared = await t.client.get(ConfigMap, "shared");
    expect(shared.data).toEqual({ theirs: "kept", b: "set" });
    expect(Object.keys(shared.metadata.annotations)).toHaveLength(1);
  });
});

test("after a restart, what was edited meanwhile goes ahead of the rest", async () => {
  const seen: string[] = [];
  const t = await start({ concurrency: 1, reconcile: ({ metadata }) => void seen.push(metadata.name) });
  for (const name of ["a", "b", "c"]) await t.create({}, name);
  for (const name of ["a", "b", "c"]) await t.ready(name);
  await t.restart(async () => {
    seen.length = 0;
    await t.edit({ mode: "edited" }, "b");
  });
  expect([seen[0], seen.toSorted((x, y) => x.localeCompare(y))]).toEqual(["b", ["a", "b", "c"]]);
});
