import { afterAll, expect, test } from "vitest";
import {
  ClusterRole,
  ConfigMap,
  CustomResourceDefinition,
  PersistentVolumeClaim,
  Secret,
} from "../../kinds/index.ts";
import { eventually, testCluster, untilGone } from "../../testing/index.ts";
import { AppliedSet } from "./set.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());

const map = (name, data = {}, metadata = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, ...metadata },
  data,
});
const RBAC = "rbac.authorization.k8s.io";

async function setUp() {
  const namespace = await cluster.namespace();
  const state = { inventory: [], writes: [], canRecord: true };
  const client = namespace.client.derive({
    beforeSend: ({ method, name, dryRun }) =>
      method === "GET" || dryRun || state.writes.push(`${method} ${name}`),
  });
  const parent = await namespace.client.create(Secret, { metadata: { name: "parent" } });
  const record = async (inventory) => {
    if (!state.canRecord) throw new Error("The parent has changed.");
    state.inventory = inventory;
  };
  const open = (as = parent) => new AppliedSet({ client, parent: as, inventory: state.inventory, record });
  const sync = async (objects) => {
    const set = open();
    const applied = await set.apply(objects);
    await set.prune();
    return applied;
  };
  return { client: namespace.client, parent, state, open, sync };
}

test.concurrent("nothing is made or deleted unless the inventory can be recorded", async () => {
  const { state, sync } = await setUp();
  await sync([map("a"), map("b")]);
  Object.assign(state, { canRecord: false, writes: [] });
  await expect(sync([map("a"), map("b"), map("c")])).rejects.toThrow("has changed");
  await expect(sync([map("a")])).rejects.toThrow("has changed");
  expect(state.writes).toEqual([]);
});

test.concurrent("a refusal stops the pruning, but not the other objects", async () => {
  const { client, state, sync } = await setUp();
  await sync([map("old")]);
  const applied = await sync([map("Bad_Name"), map("new")]);
  expect(applied).toMatchObject({
    state: "refused",
    message: expect.stringContaining("ConfigMap/Bad_Name: "),
  });
  await client.get(ConfigMap, "old");
  await client.get(ConfigMap, "new");
  await sync([map("new")]);
  expect([state.inventory, await client.find(ConfigMap, "old")]).toEqual([["ConfigMap/new"], undefined]);
});

test.concurrent("a stranger's object is neither written nor pruned, until it is handed over", async () => {
  const { client, parent, open, sync } = await setUp();
  await sync([map("replaced")]);
  await client.delete(ConfigMap, "replaced");
  for (const name of ["replaced", "theirs"]) await client.create(ConfigMap, map(name, { v: "theirs" }));
  const wanted = [map("theirs", { v: "ours" })];
  await expect(open().check(wanted)).rejects.toThrow(`setpoint.dev/adopt=${parent.metadata.uid}`);
  expect((await sync(wanted)).state).toBe("refused");
  await sync([map("other")]);
  for (const name of ["replaced", "theirs"])
    expect((await client.get(ConfigMap, name)).data.v).toBe("theirs");

  await client.patch(ConfigMap, "theirs", {
    metadata: { annotations: { "setpoint.dev/adopt": parent.metadata.uid } },
  });
  await sync(wanted);
  expect((await client.get(ConfigMap, "theirs")).data.v).toBe("ours");
  await sync([map("other")]);
  const namesake = { ...parent, metadata: { ...parent.metadata, uid: "another" } };
  await expect(open(namesake).check([map("other")])).rejects.toThrow("belongs to someone else");
});

test.concurrent("only drift is written, and stripped marks are put back", async () => {
  const { client, state, sync } = await setUp();
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "s" }, stringData: { k: "v" } };
  const objects = [map("a", { v: "1" }), map("b", { v: "1" }), map("c", { v: "1" }), secret];
  await sync(objects);
  await client.patch(ConfigMap, "a", { data: { theirs: "x" } });
  await client.patch(ConfigMap, "b", { metadata: { annotations: null, ownerReferences: null } });
  await client.patch(Secret, "s", { stringData: { k: "edited" } });
  state.writes = [];
  await sync(objects);
  await sync(objects);
  expect(state.writes).toEqual(["PATCH s", "PATCH b"]);
});

test.concurrent("data outlives pruning and the parent, and distant objects go in finalize", async () => {
  const [{ client, parent, open, sync }, other] = [await setUp(), await cluster.namespace()];
  const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Mi" } } };
  const claim = { apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name: "data" }, spec };
  const role = { apiVersion: `${RBAC}/v1`, kind: "ClusterRole", metadata: { name: other.name } };
  const staying = [map("near"), map("far", {}, { namespace: other.name }), role];
  const kept = map("kept", {}, { annotations: { "helm.sh/resource-policy": "keep" } });
  await sync([
    ...staying.slice(0, 2),
    { ...role, metadata: { name: other.name, namespace: "any" } },
    claim,
    kept,
  ]);
  await sync(staying);
  await open({ ...parent, metadata: { ...parent.metadata, finalizers: ["orphan"] } }).finalize();
  await client.get(ClusterRole, other.name);
  await other.client.get(ConfigMap, "far");

  await open().finalize();
  expect(await client.find(ClusterRole, other.name)).toBeUndefined();
  expect(await other.client.find(ConfigMap, "far")).toBeUndefined();
  await client.delete(Secret, "parent");
  await untilGone(client, ConfigMap, "near");
  for (const [kind, name] of [
    [PersistentVolumeClaim, "data"],
    [ConfigMap, "kept"],
  ]) {
    const { deletionTimestamp, ownerReferences } = (await client.get(kind, name)).metadata;
    expect([deletionTimestamp, ownerReferences]).toEqual([undefined, undefined]);
  }
});

test.concurrent("a check refuses bad objects, but not one whose CRD comes with it", async ({
  onTestFinished,
}) => {
  const { client, state, open, sync } = await setUp();
  const group = `${client.namespace}.applied.test`;
  const thing = { apiVersion: `${group}/v1`, kind: "Thing", metadata: { name: "a" } };
  const versions = [
    { name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } },
  ];
  const crd = {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `things.${group}` },
    spec: { group, scope: "Namespaced", names: { kind: "Thing", plural: "things" }, versions },
  };
  await expect(open().check([thing])).rejects.toThrow(`Thing.${group}/a`);
  await expect(open().check([map("a"), map("a")])).rejects.toThrow("given twice");
  await expect(open().check([map(undefined)])).rejects.toThrow("has no metadata.name");
  await expect(open().check([{ ...map("a"), date: {} }])).rejects.toThrow(".date");
  await expect(open().check([map("a", {}, { namespace: `${client.namespace}-x` })])).rejects.toThrow(
    "not found",
  );
  await open().check([thing, crd]);
  expect(state).toMatchObject({ writes: [], inventory: [] });

  onTestFinished(() => client.delete(CustomResourceDefinition, crd.metadata.name));
  await eventually(async () => (await sync([thing, crd])).state === "ready");
  await sync([map("a")]);
  expect(await client.find(await client.resolve(thing), "a")).toBeUndefined();
  await client.get(CustomResourceDefinition, crd.metadata.name);
});
