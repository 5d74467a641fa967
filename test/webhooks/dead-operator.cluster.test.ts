import { expect, test } from "vitest";
import { mutation, operator, validation } from "../../src/index.ts";
import * as kinds from "../../src/kinds/index.ts";
import { manifestsOf } from "../../src/packaging/manifests.ts";
import { eventually } from "../../src/testing/index.ts";
import { install } from "./fixtures/install.ts";
import { rig } from "./fixtures/rig.ts";

const { cluster, namespace } = await rig();
const { ConfigMap, Deployment, EndpointSlice, Lease, Namespace, Pod, ReplicaSet, Secret, Service } = kinds;
const BLOCKED = "failed calling webhook";
const GUARDED = [Pod, Deployment, ReplicaSet, Lease, Secret, ConfigMap, Service, EndpointSlice, Namespace];
const guards = (options = {}) =>
  operator({
    name: "guards",
    webhooks: GUARDED.flatMap((kind) => [
      mutation(kind, { ...options, mutate() {} }),
      validation(kind, { ...options, operations: ["create", "update", "delete"], validate() {} }),
    ]),
  });
// It carries the labels of the operator's own Pods, and a name like theirs.
const lookalike = {
  metadata: { name: "guards-1", labels: { "app.kubernetes.io/name": "guards" } },
  spec: { containers: [{ name: "a", image: "a" }] },
};
const isBlocked = (client) =>
  client.create(Pod, lookalike, { dryRun: true }).then(
    () => false,
    (error) => error.message.includes(BLOCKED),
  );

/** Makes what the operator needs in order to start, while nothing answers its webhooks. */
async function comesUp(home, guarding, scope) {
  for (const object of manifestsOf(guarding, { namespace: home.name, scope, only: ["deployment"] })) {
    await home.client.applyObject(object);
  }
  await eventually(async () => (await home.client.list(Pod)).items.length === 2);
  await home.client.patch(Deployment, "guards", { spec: { replicas: 3 } });
  await home.client.create(Lease, { metadata: { name: "guards" } });
  await home.client.delete(Lease, "guards");
  await home.client.create(EndpointSlice, {
    metadata: { generateName: "guards-webhook-" },
    addressType: "IPv4",
    endpoints: [],
  });
  await home.client.patch(Service, "guards-webhook", { metadata: { labels: { a: "b" } } });
  await eventually(() => home.client.delete(ConfigMap, "kube-root-ca.crt").then(() => true));
  await eventually(() => home.client.find(ConfigMap, "kube-root-ca.crt"));
}

test("a dead operator blocks its tenants, whatever their labels, but not its own namespace", async () => {
  const [home, tenant] = await Promise.all([namespace(), namespace()]);
  // Cluster-wide, but for a selector that spares other tests.
  const labels = { "dead-operator-test": home.name };
  for (const { name } of [home, tenant])
    await cluster.client.patch(Namespace, name, { metadata: { labels } });
  const guarding = guards({ namespaceSelector: labels });
  const { replica } = await install(cluster, guarding, { home: home.name, scope: undefined });
  await eventually(() => isBlocked(tenant.client));
  const disguise = { metadata: { labels: { "kubernetes.io/metadata.name": home.name } } };
  await expect(cluster.client.patch(Namespace, tenant.name, disguise)).rejects.toThrow(BLOCKED);

  await comesUp(home, guarding, undefined);
  await cluster.client.patch(Namespace, home.name, { metadata: { labels: { a: "b" } } });
  const running = await replica({}, { replicas: { mode: "leader" } });
  await eventually(() => tenant.client.create(Pod, lookalike));
  await running.stop();
});

test("in a namespace that it shares with its tenants, only its own objects are exempt", async () => {
  const home = await namespace();
  const scope = [home.name];
  const guarding = guards();
  const { replica } = await install(cluster, guarding, { home: home.name, scope });
  await eventually(() => isBlocked(home.client));
  for (const kind of [Secret, ConfigMap, Lease]) {
    for (const metadata of [{ name: "guardsmen" }, { generateName: "a-" }]) {
      await expect(home.client.create(kind, { metadata })).rejects.toThrow(BLOCKED);
    }
  }
  await comesUp(home, guarding, scope);
  await replica({}, { replicas: { mode: "sharded" } });
  await eventually(() => home.client.create(Pod, lookalike));
});

test("kube-system is exempt even when it is watched", async () => {
  const [home, tenant] = await Promise.all([namespace(), namespace()]);
  const selector = { "dead-operator-test": home.name };
  const guarding = operator({
    name: "guards",
    webhooks: [validation(ConfigMap, { selector, validate() {} })],
  });
  await install(cluster, guarding, { home: home.name, scope: undefined });
  const create = (namespace) =>
    cluster.client.create(
      ConfigMap,
      { metadata: { name: "a", namespace, labels: selector } },
      { dryRun: true },
    );
  await eventually(() =>
    create(tenant.name).then(
      () => false,
      (error) => error.message.includes(BLOCKED),
    ),
  );
  expect((await create("kube-system")).metadata.namespace).toBe("kube-system");
});
