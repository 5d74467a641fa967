import { childName, controller, field, operator, resource, TerminalError, z } from "setpoint";
import { ClusterRole, ConfigMap, Namespace, Role, Secret, Service, ServiceAccount } from "setpoint/kinds";
import { until, untilCondition, untilGone, untilReady } from "setpoint/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { conditionOf, rig } from "./fixtures/rig.ts";

const { Thing, start, cluster } = rig("odd");

/** Runs one controller in a new namespace, behind a proxy. */
async function run(name, declared) {
  const space = await cluster().namespace();
  const proxy = await cluster().proxy();
  onTestFinished(() => space.dispose());
  let running = await space.run(operator({ name, controllers: [declared] }), { proxy, grace: 0 });
  return {
    client: space.client,
    namespace: space.name,
    running: () => running,
    async writesAfterRestart() {
      await running.idle();
      await running.stop();
      proxy.clearLog();
      running = await running.restart();
      await running.idle();
      return proxy.writes().map(({ resource, name }) => `${resource}/${name}`);
    },
  };
}

describe("whatever a reconcile throws, it shows in status and the next one runs:", () => {
  const circular = new Error("circular");
  circular.cause = circular;
  const refuse = () => {
    throw new Error("no looking");
  };
  const refused = Object.assign(new AggregateError([new Error("connect ECONNREFUSED")]), {
    code: "ECONNREFUSED",
  });
  const thrown = {
    undefined: [undefined, /./],
    null: [null, /./],
    "a symbol": [Symbol("odd"), /odd/],
    "an object with no prototype": [Object.create(null), /./],
    "a plain object": [{ code: 42n, detail: "quota" }, /quota/],
    "an error that is its own cause": [circular, /circular/],
    "an error with no message": [new RangeError(), /RangeError/],
    "an error whose message is no text": [Object.assign(new Error(), { message: { why: "quota" } }), /quota/],
    "an error whose message throws": [Object.defineProperty(new Error(), "message", { get: refuse }), /./],
    "a failed fetch": [new TypeError("fetch failed", { cause: refused }), /fetch failed.*ECONNREFUSED/],
    "two megabytes of emoji": [new Error("😀".repeat(500_000)), /😀/],
    "a terminal error with no legal reason": [new TerminalError("404 ✗", "\0\ud83d"), /./],
  };
  test.for(Object.keys(thrown))("%s", async (what) => {
    const [value, shown] = thrown[what];
    const t = await start({
      reconcile({ spec }) {
        if (spec.mode === "throw") throw value;
      },
    });
    await t.create({ mode: "throw" });
    const failed = await untilCondition(t.client, Thing, "a", { type: "Ready", status: "False" });
    expect(conditionOf(failed, "Ready").message).toMatch(shown);
    await t.edit({ mode: "normal" });
    await t.ready();
  });
});

test("names and keys that mean something to JavaScript, YAML or a URL are only names and keys", async () => {
  const keys = ["__proto__", "constructor", "toString", "on", "0644", ".hidden"];
  const data = Object.fromEntries(keys.map((key) => [key, `${key}: "\u0085\u2028 #`]));
  const t = await start({
    owns: [ConfigMap, Secret, Role, Service],
    async reconcile({ metadata: { name }, spec }, ctx) {
      await ctx.apply(ConfigMap, { metadata: { name }, data });
      await ctx.apply(Secret, { metadata: { name }, stringData: data });
      await ctx.apply(Service, {
        metadata: { name: childName(name, "svc") },
        spec: { clusterIP: "None", selector: ctx.labels },
      });
      if (spec.mode === "normal") await ctx.apply(Role, { metadata: { name: `é:${name} ?#` } });
    },
  });
  const names = ["constructor", "null", "1e3", `${"a.".repeat(126)}a`];
  for (const name of names) await t.create({}, name);
  for (const name of names) await t.ready(name);
  const stored = await t.client.get(ConfigMap, "null");
  expect(new Map(Object.entries(stored.data))).toEqual(new Map(Object.entries(data)));
  await t.restart();
  expect(t.writes()).toEqual([]);
  await t.client.patch(ConfigMap, "null", [{ op: "remove", path: "/data/__proto__" }]);
  await until(t.client, ConfigMap, "null", (now) => Object.hasOwn(now.data, "__proto__"));
  await t.edit({ mode: "fewer" }, "null");
  await untilGone(t.client, Role, "é:null ?#");
});

test("64-bit integers and extreme fractions go from spec to status and to a child, and then cost nothing", async () => {
  const numbers = z.object({
    big: field.int64(),
    small: field.int64(),
    fraction: z.number(),
    huge: z.number(),
  });
  const Meter = resource({
    group: "odd.runtime.test",
    version: "v1",
    kind: "Meter",
    spec: numbers,
    status: numbers,
  });
  const t = await run(
    "meters",
    controller(Meter, {
      owns: [Meter],
      async reconcile({ metadata: { name }, spec }, ctx) {
        if (name === "a") await ctx.apply(Meter, { metadata: { name: "copy" }, spec });
        ctx.log.info("Read", { spec });
        ctx.status({ ...spec, small: BigInt(spec.small) });
      },
    }),
  );
  const spec = { big: 2n ** 63n - 1n, small: 7, fraction: 1e-7, huge: 1e300 };
  await t.client.create(Meter, { metadata: { name: "a" }, spec });
  expect((await untilReady(t.client, Meter, "copy")).status).toMatchObject(spec);
  await untilReady(t.client, Meter, "a");
  expect(await t.writesAfterRestart()).toEqual([]);
});

test("a cluster-scoped parent keeps children at both scopes, and its namespace outlives it", async () => {
  const Tenant = resource({
    group: "odd.runtime.test",
    version: "v1",
    kind: "Tenant",
    scope: "Cluster",
    spec: z.object({ robot: z.boolean() }),
  });
  const tenants = controller(Tenant, {
    owns: [Namespace, ClusterRole, ServiceAccount],
    async reconcile({ metadata: { name }, spec }, ctx) {
      await ctx.apply(Namespace, { metadata: { name } });
      await ctx.apply(ClusterRole, { metadata: { name }, rules: [] });
      if (spec.robot) await ctx.apply(ServiceAccount, { metadata: { name: "robot", namespace: name } });
    },
  });
  const { client } = cluster();
  const proxy = await cluster().proxy();
  const running = await cluster().run(operator({ name: "odd-tenants", controllers: [tenants] }), { proxy });
  const name = `odd-${crypto.randomUUID()}`;
  await client.create(Tenant, { metadata: { name }, spec: { robot: true } });
  await untilReady(client, Tenant, name);
  onTestFinished(() => client.delete(Namespace, name));
  const inside = client.derive({ namespace: name });
  await inside.delete(ServiceAccount, "robot");
  await until(inside, ServiceAccount, "robot", () => true);
  await client.patch(Tenant, name, { spec: { robot: false } });
  await untilGone(inside, ServiceAccount, "robot");
  await untilReady(client, Tenant, name);
  await running.stop();
  proxy.clearLog();
  await (await running.restart()).idle();
  expect(proxy.writes()).toEqual([]);
  await client.delete(Tenant, name);
  await untilGone(client, ClusterRole, name);
  const { metadata } = await client.get(Namespace, name);
  expect([metadata.deletionTimestamp, metadata.ownerReferences]).toEqual([undefined, undefined]);
});

test("a controller of Secrets that owns Secrets sees their data, follows it, finalizes, and leaks none", async () => {
  const finalized = [];
  const t = await run(
    "copier",
    controller(Secret, {
      selector: { copy: "yes" },
      owns: [Secret],
      async reconcile({ metadata: { name }, data }, ctx) {
        await ctx.apply(Secret, { metadata: { name: `${name}-copy` }, data });
        ctx.log.info(`Copied ${atob(data.key)}`, { data });
      },
      finalize({ data }) {
        finalized.push(atob(data.key));
      },
    }),
  );
  const copied = (text) => until(t.client, Secret, "a-copy", ({ data }) => atob(data.key) === text);
  await t.client.create(Secret, {
    metadata: { name: "a", labels: { copy: "yes" } },
    stringData: { key: "first password" },
  });
  await copied("first password");
  await t.client.patch(Secret, "a", { stringData: { key: "second password" } });
  await copied("second password");
  expect(await t.writesAfterRestart()).toEqual([]);
  const logged = JSON.stringify(t.running().logs);
  expect(logged).toContain("Copied [redacted]");
  expect(logged).not.toContain(btoa("second password"));
  await t.client.delete(Secret, "a");
  await untilGone(t.client, Secret, "a-copy");
  expect(finalized).toContain("second password");
});

test.for([
  ["none after a restart", { ipMode: "VIP" }, []],
  ["one after a restart, if the server adds a default", {}, ["services/a"]],
])("a controller of Services writes only the status fields that it sets: %s", async ([, mode, writes]) => {
  const t = await run(
    "balancer",
    controller(Service, {
      status: "fields",
      reconcile(_, ctx) {
        ctx.status({ loadBalancer: { ingress: [{ ip: "192.0.2.1", ...mode }] } });
      },
    }),
  );
  await t.client.create(Service, {
    metadata: { name: "a" },
    spec: { type: "LoadBalancer", allocateLoadBalancerNodePorts: false, ports: [{ port: 80 }] },
  });
  const { status } = await until(t.client, Service, "a", (now) => now.status.loadBalancer.ingress);
  expect(Object.keys(status)).toEqual(["loadBalancer"]);
  expect(await t.writesAfterRestart()).toEqual(writes);
});

test("a change that a child's kind forbids shows in status, and prunes nothing", async () => {
  const t = await start({
    owns: [ConfigMap],
    async reconcile({ spec }, ctx) {
      await ctx.apply(ConfigMap, { metadata: { name: "fixed" }, immutable: true, data: { mode: spec.mode } });
      await ctx.apply(ConfigMap, { metadata: { name: spec.mode } });
    },
  });
  await t.create();
  await t.ready();
  await t.edit({ mode: "other" });
  expect(conditionOf(await t.notReady("ReconcileFailed"), "Ready").message).toMatch(/"fixed".*immutable/);
  expect(await t.client.find(ConfigMap, "normal")).toBeDefined();
});

test("a parent deleted in the foreground goes, and its children are not made again", async () => {
  const t = await start({
    owns: [ConfigMap],
    async reconcile({ metadata: { name } }, ctx) {
      await ctx.apply(ConfigMap, { metadata: { name } });
    },
  });
  await t.create();
  await t.ready();
  await t.client.delete(Thing, "a", { propagationPolicy: "Foreground" });
  await untilGone(t.client, Thing, "a");
  await untilGone(t.client, ConfigMap, "a");
  expect(t.proxy.writes({ kind: ConfigMap })).toHaveLength(1);
});
