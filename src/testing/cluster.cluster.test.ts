import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { createClient, loadConfig } from "../client/index.ts";
import { ClusterRoleBinding, ConfigMap, Namespace } from "../kinds/index.ts";
import { resourceName } from "../schema/kind.ts";
import { CRD, crdsFor } from "./crds.ts";
import { notes } from "./fixtures/notes.ts";
import {
  eventually,
  kubectlPath,
  type TestCluster,
  testCluster,
  until,
  untilCondition,
  untilGone,
  untilReady,
} from "./index.ts";

const unique = (name: string) => notes(`${name}${process.pid}.kit.example.com`);
const { Note, note, noteOperator } = unique("main");
let cluster: TestCluster;
beforeAll(async () => {
  cluster = await testCluster({ crds: [noteOperator] });
});
afterAll(() => cluster.stop());

test("an operator runs in its namespace under its own RBAC, and can be restarted behind a proxy", async () => {
  const [here, elsewhere, proxy] = await Promise.all([
    cluster.namespace(),
    cluster.namespace(),
    cluster.proxy(),
  ]);
  await elsewhere.client.create(Note, note("other"));
  const first = await here.run(noteOperator, { proxy });
  await here.client.create(Note, note("a"));
  await here.client.create(Note, note("nosy", "pry"));
  await untilReady(here.client, Note, "a");
  await eventually(() =>
    first.records.some(({ message }) => /forbidden|not allowed|permission/i.test(message ?? "")),
  );
  expect(proxy.requests({ resource: "secrets" })[0]?.code).toBe(403);
  expect(first.logs.length).toBeGreaterThan(0);
  await first.stop();
  await here.client.patch(Note, "a", { spec: { text: "changed" } });
  await expect(untilReady(here.client, Note, "a", { timeout: "1s" })).rejects.toThrow("generation: 2");
  const second = await first.restart();
  await until(here.client, ConfigMap, "a", ({ data }) => data?.text === "changed");
  await eventually(() => second.records.length > 0);
  expect(proxy.requests({ namespace: elsewhere.name })).toEqual([]);
  expect(await elsewhere.client.find(ConfigMap, "other")).toBeUndefined();
});

test("a wait that fails shows the object's conditions and finalizers, and disposing frees the object", async () => {
  const namespace = await cluster.namespace();
  const { client } = namespace;
  await namespace.run(noteOperator);
  await client.create(Note, note("a", "wait"));
  await untilCondition(client, Note, "a", { type: "Ready", status: "False", reason: "ToldTo" });
  await Promise.all([
    expect(untilReady(client, Note, "a", { timeout: "1s" })).rejects.toThrow(
      /does not have Ready=True[^]*Ready=False ToldTo/,
    ),
    expect(untilGone(client, Note, "a", { timeout: "1s" })).rejects.toThrow(/still exists[^]*finalizers: /),
  ]);
  await namespace.dispose();
  expect((await client.find(Note, "a"))?.metadata.finalizers).toBeUndefined();
});

test("credentials work at once, through their kubeconfig, in their namespaces alone", async () => {
  const { name } = await cluster.namespace();
  const { kubeconfig } = await cluster.credentialsFor(noteOperator, { namespaces: [name] });
  const client = createClient(await loadConfig({ kubeconfig }));
  onTestFinished(() => client.close());
  expect((await client.list(Note, { namespace: name })).items).toEqual([]);
  await expect(client.list(Note, { namespace: "default" })).rejects.toMatchObject({ code: 403 });
});

test("stopping removes what was made, but a CRD stays while another test cluster uses it", async () => {
  const { Note, note, noteOperator } = unique("shared");
  const [first, second] = await Promise.all([testCluster({ crds: [Note] }), testCluster({ crds: [Note] })]);
  const namespace = await first.namespace();
  await first.run(noteOperator);
  await namespace.client.create(Note, note("a"));
  await untilReady(namespace.client, Note, "a");
  const { kubeconfig, config } = await first.credentialsFor(noteOperator);
  const bindings = async () =>
    (await cluster.client.list(ClusterRoleBinding)).items.filter(
      ({ subjects }) => subjects?.[0]?.namespace === config.namespace,
    );
  expect(await bindings()).toHaveLength(1);
  await first.stop();
  expect([await bindings(), existsSync(kubeconfig)]).toEqual([[], false]);
  for (const name of [namespace.name, config.namespace]) {
    expect((await cluster.client.find(Namespace, name))?.status?.phase).not.toBe("Active");
  }
  expect((await cluster.client.get(CRD, resourceName(Note))).metadata.deletionTimestamp).toBeUndefined();
  await second.stop();
  await untilGone(cluster.client, CRD, resourceName(Note));
  await expect(first.namespace()).rejects.toThrow("has been stopped");
});

test("a CRD that tests did not make is never deleted", async () => {
  const { Note } = unique("foreign");
  for (const crd of crdsFor([Note])) await cluster.client.create(CRD, crd);
  onTestFinished(async () => {
    await cluster.client.delete(CRD, resourceName(Note));
  });
  await (await testCluster({ crds: [Note] })).stop();
  expect((await cluster.client.get(CRD, resourceName(Note))).metadata.deletionTimestamp).toBeUndefined();
});

test("what cannot be installed or reached is named", async () => {
  await expect(cluster.install(ConfigMap)).rejects.toThrow("Cannot install ConfigMap");
  const clashing = crdsFor([Note]).map((crd) => ({
    ...crd,
    metadata: { name: `others.${Note.group}` },
    spec: { ...crd.spec, names: { kind: "Note", plural: "others" } },
  }));
  await expect(cluster.install(...clashing)).rejects.toThrow("clashes with another");
  await expect(testCluster({ kubeconfig: "/no/such/file" })).rejects.toThrow("does not exist");
});

test("kubectl has the server's minor version", async () => {
  const output = execFileSync(await kubectlPath(), [
    "version",
    "-o=json",
    `--kubeconfig=${cluster.kubeconfig}`,
  ]);
  const { clientVersion, serverVersion } = JSON.parse(output.toString());
  expect(clientVersion.gitVersion.split(".")[1]).toBe(serverVersion.gitVersion.split(".")[1]);
});
