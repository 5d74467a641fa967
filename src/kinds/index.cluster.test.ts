import { expect, onTestFinished, test } from "vitest";
import { referenceCluster } from "../testing/fixtures/reference.ts";
import * as kinds from "./index.ts";

test("each generated kind is served where its descriptor says", async () => {
  const cluster = await referenceCluster();
  onTestFinished(() => cluster.stop());
  const collections = Object.values(kinds).filter((each) => "plural" in each);
  expect(collections.length).toBeGreaterThan(60);
  for (const { group, apiVersion, kind, plural, namespaced } of collections) {
    const { resources } = await cluster.client.request<{ resources: object[] }>({
      path: `/${group ? "apis" : "api"}/${apiVersion}`,
    });
    expect(resources).toContainEqual(expect.objectContaining({ name: plural, kind, namespaced }));
  }
});
