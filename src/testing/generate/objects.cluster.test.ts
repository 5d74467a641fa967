import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { resource, z } from "../../index.ts";
import { CASES } from "../../schema/fixtures/cases.ts";
import type { AnyCrd } from "../../schema/openapi.ts";
import { messageOf } from "../../wire/errors.ts";
import { type TestCluster, testCluster } from "../cluster.ts";
import { objectsOf } from "./objects.ts";

let cluster: TestCluster;
beforeAll(async () => {
  cluster = await testCluster();
});
afterAll(() => cluster.stop());

test("the server accepts generated objects of every sort of field, and changes nothing in them", async () => {
  const shape = Object.fromEntries(
    Object.entries(CASES).map(([name, { schema }]) => [name, schema.optional()]),
  );
  const kind = resource({ group: "generate.test", version: "v1", kind: "Sample", spec: z.object(shape) });
  await cluster.install(kind);
  const { client } = await cluster.namespace();
  const { objects } = objectsOf(kind.definition.crd() as unknown as AnyCrd, "v1");
  const samples = fc.sample(objects, { seed: 1, numRuns: 300 });
  expect(fc.sample(objects, { seed: 1, numRuns: 300 })).toEqual(samples);

  const refusals = new Set<string>();
  for (const sample of samples) {
    const stored = await client
      .create(kind, sample as never, { dryRun: true })
      .catch((error) => void refusals.add(messageOf(error)));
    if (stored) expect(stored.spec).toEqual(sample.spec);
  }
  expect([...refusals]).toEqual([]);
  const seen = new Set(samples.flatMap(({ spec }) => Object.keys(spec as object)));
  expect(Object.keys(shape).filter((name) => !seen.has(name))).toEqual([]);
});
