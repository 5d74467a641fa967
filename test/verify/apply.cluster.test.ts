import { expect, test } from "vitest";
import { field, resource, z } from "../../src/index.ts";
import { testCluster } from "../../src/testing/index.ts";
import { applyAsUser } from "../../src/testing/verify/trial/apply.ts";

const Card = resource({
  group: "apply.verify.example.com",
  version: "v1",
  kind: "Card",
  spec: z.object({
    size: z.int().optional(),
    job: field.jobTemplate().optional(),
    style: z.object({ bold: z.boolean().optional() }),
  }),
});

test("each step leaves the spec that it gives, even after one that empties an object or drops an empty list", async () => {
  await using cluster = await testCluster({ crds: [Card] });
  const { client, name: namespace } = await cluster.namespace();
  const style = { bold: true };
  const job = (pod, container) => ({
    style,
    job: { spec: { template: { spec: { containers: [{ name: "a", image: "a", ...container }], ...pod } } } },
  });
  const lists = [
    job({ imagePullSecrets: [] }, { env: [] }),
    job({}, {}),
    job({ volumes: [] }, {}),
    { style },
  ];
  let earlier;
  for (const spec of [{ style }, { size: 1, style: {} }, { style }, ...lists]) {
    const card = { apiVersion: Card.apiVersion, kind: "Card", metadata: { name: "a" }, spec };
    expect((await applyAsUser(client, { kind: Card, namespace, name: "a" }, card, earlier)).spec).toEqual(
      spec,
    );
    earlier = card;
  }
});
