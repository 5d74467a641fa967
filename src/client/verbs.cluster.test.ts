import { describe, expect, test } from "vitest";
import { ClusterRole, ConfigMap, Deployment, Namespace, Pod, ServiceAccount } from "../kinds/index.ts";
import { kind } from "../schema/kind.ts";
import { eventually } from "../testing/index.ts";
import { named, OURS, useCluster, whoIs } from "./fixtures/setup.ts";

const { cluster, proxied } = useCluster();
const names = ({ items }) => items.map(({ metadata }) => metadata.name);
const podSpec = { containers: [{ name: "a", image: "a" }] };

test("an object can be created, read, updated, patched and deleted", async () => {
  const { client } = await cluster().namespace();
  const created = await client.create(ConfigMap, named("a", { n: "1" }));
  expect(await client.get(ConfigMap, "a")).toEqual(created);
  await expect(client.create(ConfigMap, named("a"))).rejects.toMatchObject({ reason: "AlreadyExists" });
  await client.update(ConfigMap, { ...created, data: { n: "2" } });
  await expect(client.update(ConfigMap, created)).rejects.toMatchObject({ code: 409, reason: "Conflict" });
  await client.patch(ConfigMap, "a", { data: { merge: "" } });
  await client.patch(ConfigMap, "a", { data: { strategic: "" } }, { type: "strategic" });
  const { data } = await client.patch(ConfigMap, "a", [{ op: "add", path: "/data/json", value: "" }]);
  expect(data).toEqual({ n: "2", merge: "", strategic: "", json: "" });
  await expect(client.delete(ConfigMap, "a", { preconditions: { uid: "x" } })).rejects.toMatchObject({
    code: 409,
  });
  expect(await client.delete(ConfigMap, "a")).toBeUndefined();
  expect(await client.find(ConfigMap, "a")).toBeUndefined();
  await expect(client.delete(ConfigMap, "a")).rejects.toMatchObject({ reason: "NotFound" });
});

test("a delete gives the object only while it still exists", async () => {
  const { client, name } = await cluster().namespace();
  await client.create(ConfigMap, { metadata: { name: "held", finalizers: ["example.com/hold"] } });
  await client.create(Pod, { metadata: { name: "a" }, spec: podSpec });
  expect((await client.delete(ConfigMap, "held")).metadata.deletionTimestamp).toBeDefined();
  expect(await client.delete(Pod, "a")).toBeUndefined();
  await client.patch(ConfigMap, "held", { metadata: { finalizers: null } });
  expect((await client.delete(Namespace, name)).status.phase).toBe("Terminating");
});

test("an apply carries any text, and takes fields over unless told not to", async () => {
  const { client } = await cluster().namespace();
  const text = `${String.fromCharCode(...Array(300).keys())} \u2028 \u2029 \ufeff\ufffe\uffff😀`;
  expect((await client.apply(ConfigMap, named("a", { text }))).data).toEqual({ text });
  const other = client.derive({ fieldManager: "other & co" });
  const rival = named("a", { text: "mine" });
  await expect(other.apply(ConfigMap, rival, { force: false })).rejects.toMatchObject({ code: 409 });
  const { metadata } = await other.apply(ConfigMap, rival);
  expect(metadata.managedFields.map(({ manager }) => manager)).toContain("other & co");
});

test("a 64-bit integer survives a read and a write", async () => {
  const { client } = await cluster().namespace();
  const spec = { ...podSpec, terminationGracePeriodSeconds: 9007199254740993n };
  const pod = await client.apply(Pod, { metadata: { name: "a" }, spec });
  expect((await client.update(Pod, pod)).spec.terminationGracePeriodSeconds).toBe(9007199254740993n);
});

test("any legal name works", async () => {
  const { client } = cluster();
  const name = `client test: é?a=b&c#d+\\ ${Date.now()}`;
  await client.apply(ClusterRole, { metadata: { name } });
  expect((await client.get(ClusterRole, name)).metadata.name).toBe(name);
  await client.delete(ClusterRole, name);
});

test("a name or namespace that would reach something else is refused before any request", async () => {
  const { client, proxy } = await proxied();
  for (const bad of ["", ".", "..", "a/b", "\ud800"]) {
    await expect(client.delete(ConfigMap, bad)).rejects.toThrow(/cannot be a name/);
    await expect(client.deleteAll(ConfigMap, { namespace: bad })).rejects.toThrow(/cannot be a namespace/);
  }
  await expect(client.delete(ConfigMap, undefined)).rejects.toThrow(/cannot be a name/);
  await expect(client.apply(ConfigMap, { metadata: {} })).rejects.toThrow(/cannot be a name/);
  const elsewhere = { metadata: { name: "a", namespace: "x" } };
  await expect(client.create(ConfigMap, elsewhere, { namespace: "y" })).rejects.toThrow(/make them agree/);
  await expect(client.apply(ConfigMap, { ...named("a"), kind: "Secret" })).rejects.toThrow(
    /not "v1 ConfigMap"/,
  );
  await expect(client.request({ path: "/a b" })).rejects.toThrow(/is not a path/);
  expect(proxy.requests()).toEqual([]);
});

test("a list follows its pages, and starts again unpaged when they expire", async () => {
  const { client, proxy } = await proxied();
  for (const name of "abcde") await client.create(ConfigMap, named(name, { name }));
  const whole = await client.list(ConfigMap, { ...OURS, pageSize: 2 });
  expect(names(whole)).toEqual([..."abcde"]);
  expect(whole.items[4]).toMatchObject({ apiVersion: "v1", kind: "ConfigMap", data: { name: "e" } });
  proxy.clearLog();
  proxy.expireContinue({ skip: 1 });
  expect(names(await client.list(ConfigMap, { ...OURS, pageSize: 2 }))).toEqual([..."abcde"]);
  expect(proxy.requests().map(({ query }) => query.limit)).toEqual(["2", "2", "2", undefined]);
  await client.deleteAll(ConfigMap, { ...OURS, fields: "metadata.name!=c" });
  expect(names(await client.list(ConfigMap, OURS))).toEqual(["c"]);
});

test("metadata can be read and watched alone, under the real kind", async () => {
  const { client, proxy } = await proxied();
  const { metadata } = await client.create(ConfigMap, named("a", { big: "data" }));
  const expected = { apiVersion: "v1", kind: "ConfigMap", metadata };
  const options = { ...OURS, metadataOnly: true };
  expect(await client.get(ConfigMap, "a", options)).toEqual(expected);
  expect((await client.list(ConfigMap, options)).items).toEqual([expected]);
  const seen = new AbortController();
  const watching = client.watch(ConfigMap, { ...options, signal: seen.signal }, (event) => seen.abort(event));
  await expect(watching).rejects.toEqual({ type: "ADDED", object: expected });
  for (const { headers } of proxy.requests().slice(1))
    expect(headers.accept).toContain("PartialObjectMetadata");
});

test("subresources can be read and written", async () => {
  const { client } = await cluster().namespace();
  const template = { metadata: OURS, spec: podSpec };
  const spec = { replicas: 0, selector: { matchLabels: OURS.labels }, template };
  await client.apply(Deployment, { metadata: { name: "a" }, spec });
  await client.subresource(Deployment, "a", "scale", { verb: "patch", body: { spec: { replicas: 1 } } });
  expect(await client.subresource(Deployment, "a", "scale")).toMatchObject({
    kind: "Scale",
    spec: { replicas: 1 },
  });
  await client.create(Pod, { metadata: { name: "a" }, spec: podSpec });
  const pod = await client.apply(
    Pod,
    { metadata: { name: "a" }, status: { message: "hi" } },
    { subresource: "status" },
  );
  expect(pod.status.message).toBe("hi");
  const { status } = await client.subresource(ServiceAccount, "default", "token", {
    verb: "create",
    body: {},
  });
  expect(status.token).toMatch(/^ey/);
  expect(await client.request({ path: "/livez" })).toBe("ok");
});

describe("a derived client", () => {
  test("that is a dry run changes nothing, by any route", async () => {
    const { client, name } = await cluster().namespace();
    await client.create(ConfigMap, named("a"));
    await client.create(Pod, { metadata: { name: "a" }, spec: podSpec });
    const before = await client.list(ConfigMap, OURS);
    const dry = client.derive({ dryRun: true }).derive({ dryRun: false });
    await dry.create(ConfigMap, named("b"), { dryRun: false });
    await dry.apply(ConfigMap, named("a", { x: "1" }));
    await dry.delete(ConfigMap, "a");
    await dry.deleteAll(ConfigMap);
    await dry.request({ method: "delete", path: `/api/v1/namespaces/${name}/configmaps/a`, body: {} });
    const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name: "a" } };
    await dry.subresource(Pod, "a", "eviction", { verb: "create", body: eviction });
    expect((await client.list(ConfigMap, OURS)).items).toEqual(before.items);
    expect(await client.find(Pod, "a")).toBeDefined();
  });

  test.each([false, true])("can impersonate (HTTP/1.1: %s)", async (http1) => {
    const { client } = await proxied({ http1 });
    const guest = client.derive({ impersonate: { user: "zoë", groups: ["a", "b"] } });
    expect((await whoIs(guest)).username).toBe("zoë");
    await expect(guest.list(ConfigMap)).rejects.toThrow(/cannot list resource "configmaps".*grant that/);
    expect(() => client.derive({ impersonate: { user: "" } })).toThrow(/Cannot impersonate/);
  });

  test("can impersonate several groups", async () => {
    const guest = cluster().client.derive({ impersonate: { user: "guest", groups: ["a", "b"] } });
    expect((await whoIs(guest)).groups).toEqual(["a", "b", "system:authenticated"]);
  });

  test("runs its hooks and its parent's around each attempt, and a throw stops the send", async () => {
    const { client, proxy } = await proxied();
    const log = [];
    const parent = client.derive({ beforeSend: ({ verb, name }) => log.push(`${verb} ${name}`) });
    const child = parent.derive({ afterAttempt: (_call, { code, reply }) => log.push([code, reply?.kind]) });
    proxy.refuse({}, { code: 429, retryAfter: 0 });
    await child.create(ConfigMap, named("a"));
    expect(log).toEqual(["create a", [429, undefined], "create a", [201, "ConfigMap"]]);
    child.close();
    const fenced = client.derive({ beforeSend: () => expect.unreachable("not the leader") });
    await expect(fenced.delete(ConfigMap, "a")).rejects.toThrow(/not the leader/);
    expect(await client.find(ConfigMap, "a")).toBeDefined();
  });

  test("adds headers to each attempt, and replaces none of the client's", async () => {
    const { client, proxy } = await proxied();
    let attempt = 0;
    const headersFor = () => ({ "X-Attempt": String(++attempt), "User-Agent": "other" });
    proxy.refuse({}, { code: 429, retryAfter: 0 });
    await client.derive({ headersFor }).create(ConfigMap, named("a"));
    expect(proxy.requests().map(({ headers }) => [headers["x-attempt"], headers["user-agent"]])).toEqual([
      ["1", "setpoint"],
      ["2", "setpoint"],
    ]);
  });

  test("hears the server's warnings", async () => {
    const warnings = [];
    const { client } = await cluster().namespace();
    await client
      .derive({ onWarning: (text) => warnings.push(text) })
      .create(ConfigMap, { ...named("a"), é: 1, z: 2 });
    expect(warnings).toEqual(['unknown field "é"', 'unknown field "z"']);
  });
});

describe("discovery", () => {
  test("finds a kind by any name that kubectl takes", async () => {
    const { client } = cluster();
    for (const name of ["deploy", "Deployment", "deployments.apps", "deployment.v1.apps", Deployment]) {
      const subresources = ["scale", "status"];
      expect(await client.resolve(name)).toMatchObject({
        apiVersion: "apps/v1",
        plural: "deployments",
        subresources,
      });
    }
    expect((await client.resolve("events")).apiVersion).toBe("v1");
  });

  test("gives the same kinds from a server with no aggregated discovery, and survives a broken group", async () => {
    const { client, proxy } = await proxied();
    const builtIn = (kinds) =>
      kinds.filter(({ group }) => ["", "apps", "autoscaling"].includes(group)).map((found) => ({ ...found }));
    const aggregated = builtIn(await client.discover());
    expect(proxy.requests()).toHaveLength(2);
    for (const path of ["/api", "/apis"]) {
      const legacy = await client.request({ path });
      proxy.rewriteReply({ where: (request) => request.path === path }, () => legacy);
    }
    const broken = proxy.refuse({ where: ({ path }) => path === "/apis/batch/v1" }, 503);
    expect(builtIn(await client.discover())).toEqual(aggregated);
    expect(broken.hits).toHaveLength(1);
  });

  test("never takes a missing kind for a missing object, and sees the kind once it is installed", async () => {
    const { client } = await cluster().namespace();
    const group = "client-discovery.example.com";
    const Gadget = kind({ apiVersion: `${group}/v1`, kind: "Gadget", plural: "gadgets", namespaced: true });
    const gadget = { apiVersion: Gadget.apiVersion, kind: "Gadget", metadata: { name: "a" } };
    const missing = {
      code: 404,
      reason: "KindNotFound",
      message: expect.stringContaining("install its CRD"),
    };
    await expect(client.find(Gadget, "a")).rejects.toMatchObject(missing);
    await expect(client.find({ ...ConfigMap, plural: "nothings" }, "a")).rejects.toMatchObject(missing);
    await expect(client.watch(Gadget, {}, () => {})).rejects.toMatchObject(missing);
    await expect(client.applyObject(gadget)).rejects.toMatchObject(missing);
    await expect(client.resolve(`gadget.${group}`)).rejects.toMatchObject(missing);
    await cluster().install({
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: `gadgets.${group}` },
      spec: {
        group,
        scope: "Namespaced",
        names: { kind: "Gadget", plural: "gadgets" },
        versions: [
          { name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } },
        ],
      },
    });
    expect((await eventually(() => client.applyObject(gadget))).metadata.uid).toBeDefined();
    expect((await eventually(() => client.resolve(`gadget.${group}`))).plural).toBe("gadgets");
    expect(await client.find(Gadget, "b")).toBeUndefined();
  });
});
