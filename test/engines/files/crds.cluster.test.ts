import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { z } from "zod";
import { folderWith } from "../../../src/cli/fixtures/cli.ts";
import { openProject } from "../../../src/engines/files/index.ts";
import { engineResource } from "../../../src/engines/files/resource.ts";
import { controller, operator } from "../../../src/index.ts";
import { testCluster, untilReady } from "../../../src/testing/index.ts";
import { crdText, pairs } from "./fixtures/schemas.ts";

const group = "files.engines.example.com";
const cluster = await testCluster();
const namespace = await cluster.namespace();
const { client } = namespace;
afterAll(() => cluster.stop());

const offer = (kind, spec) => client.create(kind, { metadata: { name: "a" }, spec }, { dryRun: true });

test.concurrent.each([
  ["Plain", {}],
  ["Partial", { partial: true }],
  ["Defaulted", { defaults: true }],
])("the server takes the CRD of any JSON Schema, and keeps what that accepts: %s", async (name, options) => {
  const cases = fc.sample(pairs, { numRuns: 300, seed: Number(process.env.SEED ?? 1) });
  const each = (part) => Object.fromEntries(cases.map((pair, at) => [`f${at}`, part(pair, at)]));
  const spec = {
    $defs: each(({ schema }) => schema),
    properties: each((_, at) => ({ $ref: `#/$defs/f${at}` })),
    additionalProperties: false,
  };
  const kind = engineResource({ group, version: "v1", kind: name, spec, ...options });
  await cluster.install(kind);
  const values = each(({ value }) => value);
  expect((await offer(kind, values)).spec).toEqual(values);
});

test.concurrent("the server enforces what the CRD could hold, and fills in its defaults", async () => {
  const spec = {
    required: ["size"],
    properties: {
      size: { $ref: "#/definitions/size" },
      tier: { enum: ["gold", "tin", null], default: "tin" },
      port: { oneOf: [{ type: "integer" }, { type: "string" }] },
    },
    definitions: { size: { type: "integer", exclusiveMinimum: 0 } },
    "x-kubernetes-validations": [{ rule: "self.size != 13", message: "unlucky" }],
  };
  const kind = engineResource({ group, version: "v1", kind: "Strict", spec, defaults: true });
  await cluster.install(kind);
  expect((await offer(kind, { size: 1 })).spec).toEqual({ size: 1, tier: "tin" });
  await expect(offer(kind, undefined)).rejects.toThrow("spec: Required");
  await expect(offer(kind, { size: 0 })).rejects.toThrow("spec.size");
  await expect(offer(kind, { size: 13 })).rejects.toThrow("unlucky");
  await expect(offer(kind, { size: 1, tier: "lead" })).rejects.toThrow("spec.tier");
  await expect(offer(kind, { size: 1, port: true })).rejects.toThrow("spec.port");
});

test("a project's own CRD gains room for the status, so that nothing of it is pruned", async () => {
  const conditions = { type: "array", items: { type: "object", properties: { type: { type: "string" } } } };
  const schema = {
    type: "object",
    properties: {
      spec: { type: "object", properties: { size: { type: "integer", default: 3 } } },
      status: { type: "object", properties: { conditions } },
    },
  };
  const folder = folderWith({ "watches.yaml": "[]", "config/crd/bases/mice.yaml": crdText(group, schema) });
  const project = openProject(join(folder, "watches.yaml"));
  const status = z.object({ seen: z.int() });
  const Mouse = project.resource({ group, version: "v1", kind: "Mouse", status }, project.documents[0]);
  const mice = controller(Mouse, { reconcile: ({ spec }, ctx) => ctx.status({ seen: spec.size }) });
  await namespace.run(operator({ name: "mice", controllers: [mice] }));
  await client.create(Mouse, { metadata: { name: "a" }, spec: {} });
  expect((await untilReady(client, Mouse, "a")).status).toMatchObject({
    seen: 3,
    observedGeneration: 1,
    conditions: expect.arrayContaining([expect.objectContaining({ type: "Ready", status: "True" })]),
  });
});
