// A change to one of these files is felt in users' clusters when they upgrade: see docs/stored-formats.md.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { afterAll, expect, test, vi } from "vitest";
import etcd from "../../operators/etcd/operator.ts";
import postgres from "../../operators/postgres/operator.ts";
import prometheus from "../../operators/prometheus/operator.ts";
import { eventually, testCluster } from "../../src/testing/index.ts";
import { readYaml, writeYaml } from "../../src/wire/yaml.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());
vi.stubEnv("SETPOINT_IMAGE", "operator:1");

const KEPT = ["configmaps", "persistentvolumeclaims", "services", "statefulsets", "pods"];

const INTENT = "setpoint.dev/intent";

function sortedJson(object) {
  return JSON.stringify(object, (_, value) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value,
  );
}

test.each([
  ["etcd", "pods", etcd],
  ["postgres", "pods", postgres],
  ["prometheus", "statefulsets", prometheus],
])("what the %s operator makes of its sample is as recorded", async (name, workload, operator) => {
  const proxy = await cluster.proxy();
  const namespace = await cluster.namespace();
  const running = await namespace.run(operator, { proxy });
  const file = new URL(`../../operators/${name}/samples/basic.yaml`, import.meta.url);
  const uids = [];
  for (const object of readYaml(readFileSync(file), "basic.yaml"))
    uids.push((await namespace.client.applyObject(object)).metadata.uid);
  await eventually(() => proxy.writes({ resource: workload }).length > 0);
  await running.stop();

  const writes = proxy.writes().filter(({ resource }) => KEPT.includes(resource));
  const upToWorkload = writes.slice(0, writes.findIndex(({ resource }) => resource === workload) + 1);
  const first = new Map();
  for (const { body } of upToWorkload.filter(({ body }) => body?.kind).reverse())
    first.set(`${body.kind} ${body.metadata.name}`, body);
  const objects = [...first.keys()].sort((a, b) => (a < b ? -1 : 1)).map((key) => first.get(key));
  // The hash covers the namespace and the UID, so its recipe is held still in place of its value.
  const applied = objects.filter(({ metadata }) => metadata.annotations[INTENT].startsWith("applied:"));
  expect(applied.length).toBeGreaterThan(0);
  for (const object of applied) {
    const { [INTENT]: intent, ...annotations } = object.metadata.annotations;
    object.metadata = { ...object.metadata, annotations, resourceVersion: undefined };
    expect(intent).toBe(
      `applied:${createHash("sha256").update(sortedJson(object)).digest("hex").slice(0, 20)}`,
    );
  }
  const text = writeYaml(objects);
  const lineage = /"lineage": "(\w+)"/.exec(text)?.[1] ?? "no lineage";
  const steady = text
    .replaceAll(namespace.name, "NAMESPACE")
    .replaceAll(lineage, "LINEAGE")
    .replace(/(?<=\\"(client|peer)\\":\\")\w+/g, "AUTHORITY")
    .replace(new RegExp(uids.join("|"), "g"), "UID");
  await expect(steady).toMatchFileSnapshot(`recorded/${name}.yaml`);
});
