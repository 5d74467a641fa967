import { ConfigMap, Secret, Service, ServiceAccount } from "setpoint/kinds";
import { eventually, testCluster, until, untilCondition, untilGone } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { bench, folders, labFiles, operatorIn } from "./fixtures/helm.ts";

const cluster = await testCluster();
const [other, shared] = [await cluster.namespace(), await cluster.namespace()];
const settings = `otherNamespaces: [${shared.name}]\ntimeout: 3s\nowns: [ClusterRole, Job]\nhelm: { keepGenerated: false }\n`;
const { operator, Kind, starts } = await operatorIn(labFiles(folders(), "guards.helm.test", { settings }), 4);
const lab = await bench(cluster, 4, Kind);
const { client } = lab;
// Its RBAC reaches the other namespace, so only the engine stands in a chart's way.
await cluster.run(operator, { namespaces: [lab.space.name, other.name] });
afterAll(() => lab.stop().finally(() => cluster.stop()));

const object = (kind: string, name: string, namespace?: string) => ({
  apiVersion: "v1",
  kind,
  metadata: { name, namespace },
});

test.concurrent.each([
  ["kind", { extra: [object("ServiceAccount", "made")] }, /ServiceAccount "made".*setpoint\.yaml/],
  ["hook-kind", { extraHooks: [object("ServiceAccount", "made")] }, /ServiceAccount "made".*setpoint\.yaml/],
  ["place", { extra: [object("ConfigMap", "made", other.name)] }, /otherNamespaces/],
  ["hook-place", { extraHooks: [object("ConfigMap", "made", other.name)] }, /otherNamespaces/],
])("an undeclared %s is refused before anything is made", async (name, spec, message) => {
  await lab.set(name, spec);
  expect(await lab.failure(name, "NotDeclared")).toMatch(message);
  expect(await client.find(ServiceAccount, "made")).toBeUndefined();
  expect(await other.client.find(ConfigMap, "made")).toBeUndefined();
  expect([await lab.statuses(name), await lab.data(name)]).toEqual([[], undefined]);
  expect(await client.find(ConfigMap, `${name}-pre-install`)).toBeUndefined();
  await client.delete(Kind, name);
  await untilGone(client, Kind, name);
});

test.concurrent("a reconcile period that is no duration is reported", async () => {
  await lab.set("period", {});
  const annotations = { "helm.sdk.operatorframework.io/reconcile-period": "hourly" };
  await client.patch(Kind, "period", { metadata: { annotations } });
  expect(await lab.failure("period", "InvalidAnnotation")).toContain("reconcile-period: give a duration");
});

test.concurrent("lookup sees only declared kinds and namespaces, and what it saw stays out of the status", async () => {
  const stringData = { key: "not-for-the-status" };
  for (const each of [client, other.client])
    await each.create(Secret, { metadata: { name: "private" }, stringData });
  const look = async (kind: string, namespace: string, name: string, reason = "NotDeclared") => {
    await lab.set("look", { look: { apiVersion: "v1", kind, namespace, name } });
    return lab.failure("look", reason);
  };
  expect(await look("Secret", other.name, "private")).toContain(
    `cannot reach a Secret in namespace "${other.name}"`,
  );
  expect(await look("Secret", "", "")).toContain("cannot reach secrets in all namespaces");
  expect(await look("ServiceAccount", lab.space.name, "default")).toContain(
    "has not declared serviceaccounts",
  );
  expect(await look("Secret", lab.space.name, "private", "InstallError")).toContain('"key":"[redacted]"');
  await client.delete(Kind, "look");
});

test.concurrent("a template error or a hook that hangs deletes nothing, is retried, and repairs go on", async () => {
  await lab.set("broken", {});
  await lab.ready("broken");
  const { metadata } = await client.get(Service, "broken");
  await lab.set("broken", { service: false, fail: "give a size" });
  expect(await lab.failure("broken", "UpgradeError")).toMatch(/lab\/templates\/main\.yaml:2.*give a size/);
  await client.patch(ConfigMap, "broken", { data: { word: "edited" } });
  await until(client, ConfigMap, "broken", ({ data }) => data?.word === "default");
  await eventually(() => starts().filter((start) => start === "upgrade broken").length > 1);
  expect(await lab.statuses("broken")).toEqual(["deployed"]);

  await lab.set("broken", { service: false, check: "Hangs", checkAt: "pre-upgrade" });
  expect(await lab.failure("broken", "UpgradeError")).toMatch(/pre-upgrade.*rolled back/);
  await untilCondition(client, Kind, "broken", { type: "Deployed", status: "True" });
  expect((await client.get(Service, "broken")).metadata.uid).toBe(metadata.uid);
  await client.delete(Kind, "broken");
});

test.concurrent("declared places are reached and cleaned, and what the chart keeps stays", async () => {
  const role = (name: string) => ({
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "ClusterRole",
    metadata: { name: `${shared.name}-${name}` },
  });
  const kept = {
    ...object("ConfigMap", "kept"),
    metadata: { name: "kept", annotations: { "helm.sh/resource-policy": "keep" } },
  };
  const extra = [object("ConfigMap", "far", shared.name), role("object"), kept];
  await lab.set("wide", { extra, extraHooks: [object("ConfigMap", "far-hook", shared.name), role("hook")] });
  await lab.ready("wide");
  await shared.client.delete(ConfigMap, "far");
  await until(shared.client, ConfigMap, "far", () => true);
  const ClusterRole = await client.resolve("clusterroles");
  const standing = async () => {
    const found = [
      ...["far", "far-hook"].map((name) => shared.client.find(ConfigMap, name)),
      ...["object", "hook"].map((name) => client.find(ClusterRole, `${shared.name}-${name}`)),
    ];
    return (await Promise.all(found)).filter(Boolean).length;
  };
  expect(await standing()).toBe(4);
  await client.delete(Kind, "wide");
  await untilGone(client, Kind, "wide");
  expect(await standing()).toBe(0);
  expect((await client.get(ConfigMap, "kept")).metadata.ownerReferences).toBeUndefined();
});

test.concurrent("a stranger's object is not seized, a name too long is Stalled, and a wrong type is refused", async () => {
  await client.create(ConfigMap, { metadata: { name: "taken" }, data: { theirs: "yes" } });
  await lab.set("taken", {});
  expect(await lab.failure("taken", "InstallError")).toContain("invalid ownership metadata");
  const long = "a".repeat(70);
  await lab.set(long, {});
  await untilCondition(client, Kind, long, { type: "Stalled", reason: "InvalidName" });
  for (const name of ["taken", long]) await client.delete(Kind, name);
  for (const name of ["taken", long]) await untilGone(client, Kind, name);
  expect(await lab.data("taken")).toEqual({ theirs: "yes" });
  await expect(lab.set("typed", { service: "yes" })).rejects.toThrow(/spec\.service.*boolean/);
});

test.concurrent("a hook that fails holds up the uninstall, unless nothing was ever deployed", async () => {
  await lab.set("never", { check: "Failed", checkAt: "post-install,pre-delete" });
  await lab.set("held", { check: "Failed", checkAt: "pre-delete" });
  await Promise.all([lab.failure("never", "InstallError"), lab.ready("held")]);
  for (const name of ["never", "held"]) await client.delete(Kind, name);
  await untilGone(client, Kind, "never");
  expect(await lab.failure("held", "UninstallError")).toContain("held-check");
  expect(await lab.data("held")).toEqual({ word: "default" });
  await eventually(() => lab.helm("uninstall", "held", "--no-hooks"));
  await untilGone(client, Kind, "held");
});

test.concurrent("without keepGenerated, an upgrade draws a new password", async () => {
  await lab.set("drawn", {});
  await lab.ready("drawn");
  const { password } = await lab.secret("drawn");
  await lab.set("drawn", { host: "second" });
  await lab.ready("drawn");
  expect((await lab.secret("drawn")).password).not.toBe(password);
});
