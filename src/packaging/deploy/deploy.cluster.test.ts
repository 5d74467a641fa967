// With no replicas, so that no nodes are needed. The tests write the bundles that the operator would.
import { controller, operator, resource, validation, z } from "setpoint";
import { CustomResourceDefinition as CRD, ValidatingWebhookConfiguration } from "setpoint/kinds";
import { eventually, testCluster } from "setpoint/testing";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { deployOperator } from "./apply.ts";
import { removeOperator } from "./remove.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());
const { client } = cluster;
const caBundle = Buffer.from(cluster.config.ca).toString("base64");
const patience = { progress: () => {}, timeout: 60_000 };
const spec = z.object({});
const group = "deploy.example.com";
const reconciling = (kind, more = {}) => controller(kind, { reconcile() {}, ...more });
const deploy = (each, namespace, options = {}) =>
  deployOperator(client, each, { namespace, replicas: 0, ...options }, patience);
const remove = (each, namespace, deleteData = false) =>
  removeOperator(client, each, { ...patience, namespace, deleteData });
const dropLater = (plural) => onTestFinished(() => client.delete(CRD, `${plural}.${group}`).then(() => {}));
const namesOf = async (kind) =>
  (await client.list(kind, { allNamespaces: true })).items.map(({ metadata }) => metadata.name);

test("deleting the data spares kinds that it only reads, other namespaces, and all if it is not deployed", async () => {
  const [Dump, Source] = ["Dump", "Source"].map((kind) => resource({ group, version: "v1", kind, spec }));
  const dumps = operator({ name: "dump-operator", controllers: [reconciling(Dump, { reads: [Source] })] });
  const [staging, production] = [await cluster.namespace(), await cluster.namespace()];
  await deploy(dumps, staging.name, { scope: [staging.name] });
  for (const plural of ["dumps", "sources"]) dropLater(plural);
  for (const kind of [Dump, Source])
    await eventually(() => staging.client.create(kind, { metadata: { name: "staged" }, spec: {} }));
  await production.client.create(Dump, { metadata: { name: "live" }, spec: {} });

  await remove(dumps, staging.name, true);
  await expect(remove(dumps, staging.name, true)).rejects.toThrow("deploy it first");
  expect([await namesOf(Dump), await namesOf(Source)]).toEqual([["live"], ["staged"]]);
});

test("conversion stays with the first install, moves once that is gone, and can be dropped", async () => {
  const V1 = resource({ group, version: "v1", kind: "Crate", spec });
  const same = () => ({ spec: {} });
  const V2 = resource({
    group,
    version: "v2",
    kind: "Crate",
    spec,
    previous: { resource: V1, up: same, down: same },
  });
  const crates = (kind) => operator({ name: "crate-operator", controllers: [reconciling(kind)] });
  const conversion = async () => (await client.get(CRD, `crates.${group}`)).spec.conversion;
  const keepBundle = () =>
    client.patch(
      CRD,
      `crates.${group}`,
      { spec: { conversion: { webhook: { clientConfig: { caBundle } } } } },
      { fieldManager: "keeper" },
    );
  const [first, second] = [(await cluster.namespace()).name, (await cluster.namespace()).name];
  await deploy(crates(V1), first);
  dropLater("crates");
  await deploy(crates(V2), first);
  await keepBundle();
  await deploy(crates(V2), second);
  expect((await conversion()).webhook.clientConfig).toMatchObject({
    caBundle,
    service: { namespace: first },
  });

  await remove(crates(V2), first);
  await deploy(crates(V2), second);
  expect((await conversion()).webhook.clientConfig.service.namespace).toBe(second);

  await keepBundle();
  const stored = (await client.get(CRD, `crates.${group}`)).status.storedVersions;
  await client.patch(
    CRD,
    `crates.${group}`,
    { status: { storedVersions: stored.slice(-1) } },
    { subresource: "status" },
  );
  await deploy(crates(resource({ group, version: stored.at(-1), kind: "Crate", spec })), second);
  expect(await conversion()).toEqual({ strategy: "None" });
  await remove(crates(V2), second);
});

test("one of two webhooks can be dropped", async () => {
  const [Gate, Door] = ["Gate", "Door"].map((kind) => resource({ group, version: "v1", kind, spec }));
  const guarding = (...kinds) =>
    operator({
      name: "gate-operator",
      controllers: [reconciling(Gate)],
      webhooks: kinds.map((kind) => validation(kind, { validate() {} })),
    });
  const { name: home } = await cluster.namespace();
  const name = `gate-operator.${home}`;
  for (const plural of ["gates", "doors"]) dropLater(plural);
  const bundles = [0, 1].map((at) => ({
    op: "add",
    path: `/webhooks/${at}/clientConfig/caBundle`,
    value: caBundle,
  }));
  const keep = () => client.patch(ValidatingWebhookConfiguration, name, bundles, { fieldManager: "keeper" });
  await Promise.all([deploy(guarding(Gate, Door), home), eventually(keep, { timeout: "1m" })]);

  await deploy(guarding(Gate), home);
  expect((await client.get(ValidatingWebhookConfiguration, name)).webhooks).toMatchObject([
    { rules: [{ resources: ["gates"] }] },
  ]);
  await remove(guarding(Gate), home);
});
