import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { controller, operator } from "../../src/index.ts";
import { ConfigMap, CustomResourceDefinition } from "../../src/kinds/index.ts";
import { Log } from "../../src/runtime/log.ts";
import { migrateStoredVersions } from "../../src/runtime/migration.ts";
import {
  eventually,
  type TestCluster,
  testCluster,
  until,
  untilGone,
  untilReady,
} from "../../src/testing/index.ts";
import { sites } from "./fixtures/sites.ts";

let cluster: TestCluster;
beforeAll(async () => {
  cluster = await testCluster();
});
afterAll(() => cluster.stop());

type Sites = ReturnType<typeof sites>;
const quota = 2n ** 63n - 1n;
const image = { repository: "web", tag: "1" };

function release(kind: Sites["v2"]) {
  const reporter = controller(kind, {
    reconcile({ metadata, spec }, ctx) {
      ctx.status({ readyReplicas: spec.replicas, url: `https://${metadata.name}` });
    },
  });
  return operator({ name: kind.group.replaceAll(".", "-"), controllers: [reporter] });
}

/** Waits until the server has taken up a CRD that has this one version. */
async function untilOnly({ group }: Sites["v1" | "v2"]) {
  await eventually(
    async () =>
      (await cluster.client.request<{ versions: unknown[] }>({ path: `/apis/${group}` })).versions.length ===
      1,
  );
}

test("objects stored as v1 are read back whole as v2, migrated, and outlive v1", async () => {
  const group = "upgrade.versions.test";
  const { v1, v2, onlyV2 } = sites(group);
  await cluster.install(v1);
  const { client } = await cluster.namespace();
  const metadata = { name: "a", labels: { team: "x" }, annotations: { note: "é" }, finalizers: [] };
  const ports = [{ name: "http", port: 80 }];
  const before = await client.apply(v1, {
    metadata,
    spec: { image: "web:1", size: 2, quota, legacy: true, ports },
  });
  const spec = { image, replicas: 2, quota, ports };

  const running = await cluster.run(release(v2));
  await untilReady(client, v2, "a");
  const stored = async () =>
    (await client.get(CustomResourceDefinition, `sites.${group}`)).status?.storedVersions;
  await eventually(async () => (await stored())?.join() === "v2");
  const { uid, labels, annotations } = before.metadata;
  const old = await client.get(v1, "a");
  expect(old.spec).toEqual(before.spec);
  expect(old).toMatchObject({ metadata: { uid, labels, annotations, generation: 1 }, status: { ready: 2 } });
  expect((await client.get(v2, "a")).spec).toEqual(spec);
  await running.stop();

  const retiring = await cluster.run(release(sites(group, undefined, false).v2));
  await eventually(async () => {
    const { managedFields = [] } = (await client.get(v2, "a")).metadata;
    return managedFields.every(({ apiVersion }) => apiVersion === v2.apiVersion);
  });
  await retiring.stop();

  await cluster.install(onlyV2);
  await untilOnly(v2);
  expect(await client.get(onlyV2, "a")).toMatchObject({
    metadata: { uid },
    spec,
    status: { url: "https://a" },
  });
  const applied = await client.apply(onlyV2, { metadata, spec: { ...spec, replicas: 3 } });
  expect(applied.spec).toEqual({ ...spec, replicas: 3 });
}, 120_000);

test.each(["v1", "v2"])(
  "with objects stored as %s, clients of both versions lose nothing",
  async (storage) => {
    const { v1, v2 } = sites(`both-${storage}.versions.test`, storage);
    const running = await cluster.run(release(v2));
    const { client } = await cluster.namespace();
    const spec = {
      image,
      replicas: 1,
      quota,
      tls: { issuer: "ca" },
      ports: [{ name: "http", port: 80, public: true }],
    };
    await client.create(v2, { metadata: { name: "a" }, spec });
    await untilReady(client, v2, "a");

    const old = await client.get(v1, "a");
    await client.update(v1, {
      ...old,
      spec: { ...old.spec, size: 4, ports: [{ name: "http", port: 8080 }] },
    });
    await untilReady(client, v2, "a");
    await client.apply(v1, { metadata: { name: "a" }, spec: { image: "web:2" } }, { fieldManager: "old" });
    const now = await untilReady(client, v2, "a");
    expect(now.spec).toEqual({
      ...spec,
      image: { ...image, tag: "2" },
      replicas: 4,
      ports: [{ ...spec.ports[0], port: 8080 }],
    });
    expect(now.status).toMatchObject({ readyReplicas: 4, url: "https://a" });
    expect(now.metadata.annotations).toBeUndefined();

    // An applier drops a field, and then moves to the new version.
    const metadata = { name: "b" };
    await client.apply(v1, { metadata, spec: { image: "web:1", size: 5, quota: 1 } });
    await untilReady(client, v2, "b");
    expect((await client.apply(v1, { metadata, spec: { image: "web:1", quota: 1 } })).spec).toEqual({
      image: "web:1",
      size: 1,
      quota: 1,
    });
    await client.apply(v1, { metadata, spec: { image: "web:1", size: 5, quota: 1 } });
    const moved = await client.apply(v2, { metadata, spec: { image, tls: spec.tls } });
    expect(moved.spec).toEqual({ image, replicas: 1, tls: spec.tls });
    await running.stop();
  },
);

test("a release that still stores v1 can be rolled back, and forward again", async () => {
  const { v1, v2 } = sites("rollback.versions.test", "v1");
  await cluster.install(v2);
  const { client } = await cluster.namespace();
  const spec = { image, replicas: 2, tls: { issuer: "ca" } };
  await client.create(v2, { metadata: { name: "a" }, spec });

  await cluster.install(v1);
  await untilOnly(v1);
  expect((await client.get(v1, "a")).spec).toEqual({ image: "web:1", size: 2 });
  // The manual's remedy for the managers that wrote as v2.
  await client.patch(v1, "a", { metadata: { managedFields: [{}] } });
  await client.apply(v1, { metadata: { name: "a" }, spec: { image: "web:1", size: 3 } });

  await cluster.install(v2);
  expect((await eventually(() => client.get(v2, "a"))).spec).toEqual({ ...spec, replicas: 3 });
});

test("a conversion that throws fails that request, with its message", async () => {
  const { v1, v2 } = sites("throws.versions.test");
  await cluster.install(v2);
  const { client } = await cluster.namespace();
  await expect(
    client.create(v1, { metadata: { name: "a" }, spec: { image: "unconvertible" } }),
  ).rejects.toThrow(/a cannot be converted from v1 to v2: that image has no name/);
  await client.create(v1, { metadata: { name: "b" }, spec: { image: "web:1" } });
  expect((await client.list(v2)).items.map(({ spec }) => spec.image)).toEqual([image]);
});

test("a stored object that cannot be converted is named, and nothing is trimmed until it is mended", async () => {
  const group = "stuck.versions.test";
  const { v1, v2 } = sites(group);
  await cluster.install(v1);
  const { client } = await cluster.namespace();
  await client.create(v1, { metadata: { name: "bad" }, spec: { image: "unconvertible" } });
  await cluster.install(v2);

  const errors: unknown[] = [];
  const abort = new AbortController();
  onTestFinished(() => abort.abort());
  const done = migrateStoredVersions({
    kinds: [v2],
    scope: undefined,
    client: cluster.client.derive({ signal: abort.signal }),
    log: new Log(({ error }) => errors.push(error), "warn"),
    signal: abort.signal,
    pace: { settle: 300, retry: 50, pageSize: 2 },
  });
  const stored = async () =>
    (await client.get(CustomResourceDefinition, `sites.${group}`)).status?.storedVersions;
  await eventually(() => /\/bad cannot be converted/.test(errors.join()));
  expect(await stored()).toEqual(["v1", "v2"]);
  // The server converts the stored object on every write, so it can be mended only while v1 is stored.
  await cluster.install(sites(group, "v1").v2);
  await eventually(() => client.patch(v1, "bad", { spec: { image: "web:1" } }));
  await cluster.install(v2);
  await done;
  expect(await stored()).toEqual(["v2"]);
});

test("a test that leaves objects which cannot be converted is still cleaned up", async () => {
  const group = "left.versions.test";
  const { v1, v2 } = sites(group);
  const own = await testCluster({ crds: [v1] });
  onTestFinished(() => own.stop());
  const [first, second] = [await own.namespace(), await own.namespace()];
  const bad = {
    metadata: { name: "bad", finalizers: ["example.com/held"] },
    spec: { image: "unconvertible" },
  };
  for (const { client } of [first, second]) await client.create(v1, bad);
  await own.install(v2);
  const refused = () => expect(second.client.get(v2, "bad")).rejects.toThrow("cannot be converted");
  await eventually(() => refused().then(() => true));

  await first.dispose();
  await refused();
  await own.stop();
  await untilGone(cluster.client, CustomResourceDefinition, `sites.${group}`);
});

test("children that were made once name their owner in the new version, which is the one that stays served", async () => {
  const { v1, v2 } = sites("owners.versions.test");
  const making = (kind, names) => {
    const reconcile = async (_, ctx) => {
      for (const name of names) await ctx.create(ConfigMap, { metadata: { name } });
    };
    return operator({ name: "owners", controllers: [controller(kind, { owns: [ConfigMap], reconcile })] });
  };
  const namespace = await cluster.namespace();
  const { client } = namespace;
  const first = await namespace.run(making(v1, ["again", "once"]));
  await client.create(v1, { metadata: { name: "a" }, spec: { image: "web:1" } });
  await untilReady(client, v1, "a");
  await first.stop();

  await namespace.run(making(v2, ["again"]));
  for (const name of ["again", "once"]) {
    const { metadata } = await until(
      client,
      ConfigMap,
      name,
      (each) => each.metadata.ownerReferences[0].apiVersion !== v1.apiVersion,
    );
    expect(metadata.ownerReferences).toMatchObject([
      { apiVersion: v2.apiVersion, name: "a", controller: true },
    ]);
  }
});
