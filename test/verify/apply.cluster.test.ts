import { expect, test } from "vitest";
import { resource, z } from "../../src/index.ts";
import { testCluster } from "../../src/testing/index.ts";
import { applyAsUser } from "../../src/testing/verify/trial/apply.ts";

const Card = resource({
  group: "apply.verify.example.com",
  version: "v1",
  kind: "Card",
  spec: z.object({ size: z.int().optional(), style: z.object({ bold: z.boolean().optional() }) }),
});

test("each step leaves the spec that it gives, even after one that empties an object", async () => {
  await using cluster = await testCluster({ crds: [Card] });
  const { client, name: namespace } = await cluster.namespace();
  for (const spec of [{ style: { bold: true } }, { size: 1, style: {} }, { style: { bold: true } }]) {
    const card = { apiVersion: Card.apiVersion, kind: "Card", metadata: { name: "a" }, spec };
    expect((await applyAsUser(client, { kind: Card, namespace, name: "a" }, card)).spec).toEqual(spec);
  }
});
