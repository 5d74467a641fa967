import { once } from "node:events";
import { createServer } from "node:https";
import { json } from "node:stream/consumers";
import { createPatch } from "rfc6902";
import { ConfigMap, Deployment, MutatingWebhookConfiguration } from "setpoint/kinds";
import { eventually, until } from "setpoint/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { createAuthority, issueCertificate } from "../../src/wire/certificates.ts";
import { rig } from "./fixtures/rig.ts";

const { start } = rig("mutation");

/** Has the API server pass the test's Deployments through `mutate`, and waits until it does. */
async function admitThrough({ client, namespace }, mutate) {
  const authority = await createAuthority({ name: "mutator", lifetime: "1h" });
  const identity = await issueCertificate(authority, {
    name: "mutator",
    hosts: ["127.0.0.1"],
    lifetime: "1h",
  });
  const server = createServer(identity, async (incoming, reply) => {
    const { apiVersion, kind, request } = await json(incoming);
    const changed = structuredClone(request.object);
    if (request.kind.kind === "Deployment") mutate(changed);
    else changed.data = { admitted: "yes" };
    const patch = btoa(JSON.stringify(createPatch(request.object, changed)));
    const response = { uid: request.uid, allowed: true, patchType: "JSONPatch", patch };
    reply.setHeader("content-type", "application/json").end(JSON.stringify({ apiVersion, kind, response }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  await client.create(MutatingWebhookConfiguration, {
    metadata: { name: namespace },
    webhooks: [
      {
        name: "mutator.runtime.test",
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
        timeoutSeconds: 30,
        clientConfig: { url: `https://127.0.0.1:${server.address().port}`, caBundle: btoa(authority.cert) },
        namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": namespace } },
        rules: [
          {
            operations: ["CREATE", "UPDATE"],
            apiGroups: ["", "apps"],
            apiVersions: ["v1"],
            resources: ["deployments", "configmaps"],
          },
        ],
      },
    ],
  });
  onTestFinished(() => client.delete(MutatingWebhookConfiguration, namespace));
  const probe = () => client.create(ConfigMap, { metadata: { name: "probe" } }, { dryRun: true });
  await eventually(async () => (await probe()).data?.admitted);
}

const deploying = {
  owns: [Deployment],
  async reconcile({ metadata: { name } }, ctx) {
    const env = [
      { name: "DEBUG", value: "1" },
      { name: "MODE", value: "fast" },
    ];
    const containers = [{ name: "web", image: "web:1", env, ports: [{ containerPort: 80 }] }];
    const template = {
      metadata: { labels: ctx.labels, annotations: { scrape: "yes" } },
      spec: { containers, nodeSelector: { disk: "ssd" }, tolerations: [{ operator: "Exists" }] },
    };
    const spec = { replicas: 0, minReadySeconds: 1, selector: { matchLabels: ctx.labels }, template };
    await ctx.apply(Deployment, { metadata: { name }, spec });
  },
};

const pod = (deployment) => deployment.spec.template.spec;
const web = (deployment) => pod(deployment).containers.find(({ name }) => name === "web");
const mutations = {
  "rewrites a value": [
    (d) => Object.assign(web(d), { image: "mirror.test/web:1" }),
    (d) => web(d).image === "mirror.test/web:1",
  ],
  "injects a sidecar ahead of our container": [
    (d) => Object.assign(pod(d), { containers: [{ name: "mesh", image: "mesh" }, web(d)] }),
    (d) => pod(d).containers[0].name === "mesh",
  ],
  "replaces an atomic map and list": [
    (d) => Object.assign(pod(d), { nodeSelector: { pool: "tenants" }, tolerations: [] }),
    (d) => !pod(d).nodeSelector.disk && !pod(d).tolerations,
  ],
  "removes a list item and a map": [
    (d) => [
      Object.assign(web(d), { env: [{ name: "MODE", value: "fast" }] }),
      delete d.spec.template.metadata.annotations,
    ],
    (d) => web(d).env.length === 1 && !d.spec.template.metadata.annotations,
  ],
  "changes a list item's key": [
    (d) => Object.assign(web(d), { ports: [{ containerPort: 8080 }] }),
    (d) => web(d).ports[0].containerPort === 8080,
  ],
  "stamps every write anew": [
    (d) => Object.assign(d.metadata.annotations, { stamp: crypto.randomUUID() }),
    (d) => "stamp" in d.metadata.annotations,
  ],
};

describe("4. a child costs one write, and its drift one more, under a mutating webhook that", () => {
  test.for(Object.keys(mutations))("%s", async (how) => {
    const [mutate, isMutated] = mutations[how];
    const t = await start(deploying);
    const applies = () => t.proxy.writes({ kind: Deployment }).length;
    await admitThrough(t, mutate);
    await t.create();
    await t.ready();
    const stored = await until(t.client, Deployment, "a", ({ status }) => status?.observedGeneration >= 1);
    expect(isMutated(stored)).toBe(true);
    await t.touch();
    expect(applies()).toBe(1);

    await t.restart();
    expect([t.records().at(-1).result, t.writes()]).toEqual(["ready", []]);

    await t.client.patch(Deployment, "a", { spec: { minReadySeconds: 9 } });
    await until(t.client, Deployment, "a", ({ spec }) => spec.minReadySeconds === 1);
    await t.touch();
    expect(applies()).toBe(1);
    await t.restart();
    expect(t.writes()).toEqual([]);
  });
});
