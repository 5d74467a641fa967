import { randomBytes } from "node:crypto";
import { controller, fallback, kind, operator, startOperator } from "setpoint";
import { createClient } from "setpoint/client";
import { CustomResourceDefinition as CRD } from "setpoint/kinds";
import { testCluster } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { requiredOf } from "../../src/packaging/formats/bundle/apis.ts";
import { crdsOf } from "../../src/packaging/manifests.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());

function shared(onTestFinished) {
  const group = `f${randomBytes(4).toString("hex")}.fallback.test`;
  const name = `probes.${group}`;
  const crd = (description: string) => ({
    apiVersion: CRD.apiVersion,
    kind: CRD.kind,
    metadata: { name },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind: "Probe", plural: "probes" },
      versions: [
        {
          name: "v1",
          served: true,
          storage: true,
          schema: { openAPIV3Schema: { type: "object", description } },
        },
      ],
    },
  });
  const Probe = kind({ apiVersion: `${group}/v1`, kind: "Probe", plural: "probes", namespaced: true });
  const release = (description: string) =>
    operator({
      name: "prober",
      controllers: [
        controller(
          fallback(Probe, () => crd(description)),
          { reconcile: async () => {} },
        ),
      ],
    });
  onTestFinished(() => cluster.client.delete(CRD, name).catch(() => {}));
  return {
    crd,
    release,
    /** Starts and stops a release under its own RBAC, and gives the CRD. */
    after: async (description: string) => {
      const client = createClient((await cluster.credentialsFor(release(description))).config);
      await (await startOperator(release(description), { client, log: () => {} })).stop();
      const { metadata, spec } = await cluster.client.get(CRD, name);
      return {
        version: metadata.resourceVersion,
        description: spec.versions[0].schema.openAPIV3Schema.description,
      };
    },
  };
}

test.concurrent("an absent CRD is installed and updated, until its owner replaces it", async ({
  onTestFinished,
}) => {
  const { crd, after } = shared(onTestFinished);
  const first = await after("ours 1");
  expect(first.description).toBe("ours 1");
  expect(await after("ours 1")).toEqual(first);
  expect((await after("ours 2")).description).toBe("ours 2");
  await cluster.client.applyObject(crd("theirs"));
  expect((await after("ours 3")).description).toBe("theirs");
});

test.concurrent("a CRD that was there is left alone, by a test cluster too", async ({ onTestFinished }) => {
  const { crd, release, after } = shared(onTestFinished);
  await cluster.client.create(CRD, crd("theirs"));
  await cluster.install(release("ours"));
  expect((await after("ours")).description).toBe("theirs");
});

test.concurrent("no manifest holds it, no bundle asks for it, and the operator may touch no other", async ({
  onTestFinished,
}) => {
  const ours = shared(onTestFinished).release("ours");
  expect(crdsOf(ours)).toEqual([]);
  expect(requiredOf(ours)).toEqual([]);
  const client = createClient((await cluster.credentialsFor(ours)).config);
  await expect(client.apply(CRD, shared(onTestFinished).crd("another"))).rejects.toMatchObject({ code: 403 });
});
