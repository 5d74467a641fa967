import { afterAll, expect, onTestFinished, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { startOperator } from "../../src/index.ts";
import { CustomResourceDefinition } from "../../src/kinds/index.ts";
import { bundleOf } from "../../src/packaging/formats/bundle/bundle.ts";
import { boundRole } from "../../src/packaging/rbac.ts";
import { grant } from "../../src/testing/credentials.ts";
import { eventually, testCluster, untilReady } from "../../src/testing/index.ts";
import { readObjects } from "../../src/wire/yaml.ts";
import { notesIn } from "./fixtures/operators.ts";
import { ofKind } from "./fixtures/tools.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());

test("installed as OLM would for one namespace, the operator is elected and works under the bundle's rules", async () => {
  const [home, target] = [await cluster.namespace(), await cluster.namespace()];
  const { Note, notes } = notesIn(`${home.name}.example.com`);
  const objects = Object.entries(bundleOf(notes, {}, { version: "1.0.0", channels: ["stable"], samples: [] }))
    .filter(([path]) => path.startsWith("manifests/"))
    .flatMap(([path, text]) => readObjects(text, path));
  const csv = ofKind(objects, "ClusterServiceVersion");
  const { deployments, permissions, clusterPermissions } = csv.spec.install.spec;
  const [{ name, spec }] = deployments;
  expect(clusterPermissions).toBeUndefined();

  const deployment = { apiVersion: "apps/v1", kind: "Deployment", metadata: { name }, spec };
  for (const object of [...objects.filter((each) => each !== csv), deployment])
    await home.client.applyObject(object);
  onTestFinished(async () => {
    await cluster.client.delete(
      CustomResourceDefinition,
      ofKind(objects, "CustomResourceDefinition").metadata.name,
    );
  });
  const account = { namespace: home.name, name: permissions[0].serviceAccountName };
  const config = await grant(cluster.client, cluster.config, account, [
    { apiVersion: "v1", kind: "ServiceAccount", metadata: account },
    ...boundRole(notes, account, target.name, permissions[0].rules),
  ]);
  await eventually(() => target.client.create(Note, { metadata: { name: "a" }, spec: {} }));

  const client = createClient(config);
  const running = await startOperator(notes, {
    client,
    namespaces: [target.name],
    replicas: { mode: "leader" },
    log() {},
  });
  onTestFinished(() => running.stop().finally(() => client.close()));
  await untilReady(target.client, Note, "a");
  await expect(client.list(Note)).rejects.toThrow(/forbidden/i);
});
