import { rootCertificates } from "node:tls";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { z } from "../../src/index.ts";
import {
  ClusterRole,
  CustomResourceDefinition,
  Deployment,
  PodDisruptionBudget,
  Role,
  ValidatingWebhookConfiguration,
} from "../../src/kinds/index.ts";
import { chartOf } from "../../src/packaging/formats/helm/chart.ts";
import { eventually, testCluster } from "../../src/testing/index.ts";
import { ENV, hostingIn, notesIn, TEXTS } from "./fixtures/operators.ts";
import { HELMS, helmOf, outputOf, written } from "./fixtures/tools.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());

async function rig(version: string, plural: string) {
  const { name: home, client } = await cluster.namespace();
  const real = await helmOf(version, { KUBECONFIG: cluster.kubeconfig });
  const helm = (args: string[], values?: object) => outputOf(real([...args, "--namespace", home], values));
  const group = `${home}.example.com`;
  const crd = `${plural}.${group}`;
  onTestFinished(async () => {
    await client.delete(CustomResourceDefinition, crd);
  });
  return { home, client, helm, group, crd };
}

test.each(HELMS)(
  "Helm %s installs, upgrades, rolls back and uninstalls, and the data stays",
  async (version) => {
    const { home, client, helm, group } = await rig(version, "notes");
    const [first, second] = [notesIn(group), notesIn(group, { added: z.string().optional() })];
    const old = written(
      chartOf(first.notes, { image: "example.com/notes:1", env: ENV }, { version: "1.0.0" }),
    );
    const next = written(chartOf(second.notes, { image: "example.com/notes:2" }, { version: "2.0.0" }));
    const container = async () => (await client.get(Deployment, "notes")).spec.template.spec!.containers[0]!;

    expect(await helm(["install", "notes", old])).toContain("notes watches every namespace.");
    const note = await eventually(() => client.create(first.Note, { metadata: { name: "kept" }, spec: {} }));
    expect(note.spec).toEqual(Object.fromEntries(TEXTS.map((text, at) => [`text${at}`, text])));
    const variables = (await container()).env!.map(({ name, value = "" }) => [
      name,
      value.replaceAll("$$", "$"),
    ]);
    expect(Object.fromEntries(variables)).toMatchObject(ENV);
    await client.get(ClusterRole, `notes:${home}`);

    await helm(["upgrade", "notes", next], { watchNamespaces: [home] });
    expect((await container()).image).toBe("example.com/notes:2");
    expect(await client.find(ClusterRole, `notes:${home}`)).toBeUndefined();
    await eventually(async () => {
      const changed = await client.patch(second.Note, "kept", { spec: { added: "new" } });
      return "added" in changed.spec;
    });

    await helm(["rollback", "notes"]);
    expect((await container()).image).toBe("example.com/notes:1");

    await helm(["uninstall", "notes"]);
    for (const kind of [Deployment, PodDisruptionBudget, Role]) {
      await eventually(async () => (await client.list(kind)).items.length === 0);
    }
    expect(await client.find(ClusterRole, `notes:${home}`)).toBeUndefined();

    // A release of the same name takes the CRD back. Neither it nor the uninstall may have lost the data.
    await helm(["install", "notes", next]);
    await helm(["uninstall", "notes"]);
    const { metadata } = await client.get(first.Note, "kept");
    expect([metadata.uid, metadata.deletionTimestamp]).toEqual([note.metadata.uid, undefined]);
  },
);

test.each(HELMS)("an upgrade by Helm %s keeps the bundles that the operator wrote", async (version) => {
  const { home, client, helm, group, crd } = await rig(version, "sites");
  const { name: other } = await cluster.namespace();
  const hosting = hostingIn(group, { selector: { hosted: home } }, other);
  const chart = written(chartOf(hosting, { scope: [home], networkPolicy: true }, { version: "1.0.0" }));
  await helm(["install", "hosting", chart]);

  const caBundle = btoa(rootCertificates[0]!);
  const name = `hosting.${home}`;
  const { webhooks } = await client.get(ValidatingWebhookConfiguration, name);
  await client.patch(ValidatingWebhookConfiguration, name, {
    webhooks: webhooks!.map((each) => ({ ...each, clientConfig: { ...each.clientConfig, caBundle } })),
  } as never);
  await client.patch(CustomResourceDefinition, crd, {
    spec: { conversion: { webhook: { clientConfig: { caBundle } } } },
  } as never);

  await helm(["upgrade", "hosting", chart], { watchNamespaces: [home, other] });
  const [upgraded] = (await client.get(ValidatingWebhookConfiguration, name)).webhooks!;
  expect(upgraded!.namespaceSelector!.matchExpressions![0]!.values).toContain(other);
  expect(upgraded!.clientConfig.caBundle).toBe(caBundle);
  const { conversion } = (await client.get(CustomResourceDefinition, crd)).spec;
  expect(conversion!.webhook!.clientConfig!.caBundle).toBe(caBundle);

  await helm(["uninstall", "hosting"]);
  expect(await client.find(ValidatingWebhookConfiguration, name)).toBeUndefined();
});
