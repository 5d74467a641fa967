import { afterAll, expect, test } from "vitest";
import { ConfigMap, Namespace, Pod } from "../kinds/index.ts";
import { controller } from "../runtime/controller.ts";
import { operator } from "../runtime/operator.ts";
import { eventually, testCluster } from "../testing/index.ts";
import { manifestsOf } from "./manifests.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());

test("the operator's Pod is admitted where the restricted standard is enforced", async () => {
  const { name, client } = await cluster.namespace();
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await client.patch(Namespace, name, { metadata: { labels } });
  const plain = { metadata: { name: "plain" }, spec: { containers: [{ name: "a", image: "a" }] } };
  await eventually(async () => {
    await expect(client.create(Pod, plain, { dryRun: true })).rejects.toThrow(/violates PodSecurity/);
    return true;
  });

  const demo = operator({ name: "demo", controllers: [controller(ConfigMap, { reconcile() {} })] });
  for (const object of manifestsOf(demo, { namespace: name, scope: [name], image: "example.com/demo:1" })) {
    await client.applyObject(object);
  }
  const { spec } = await eventually(async () => (await client.list(Pod)).items[0]);
  expect([spec.serviceAccountName, spec.containers[0].image]).toEqual(["demo", "example.com/demo:1"]);
});
