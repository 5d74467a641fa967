import { afterAll, expect, test } from "vitest";
import { controller, mutation, operator, resource, validation, z } from "../../src/index.ts";
import { ConfigMap, Namespace, ValidatingWebhookConfiguration } from "../../src/kinds/index.ts";
import { testCluster, verify } from "../../src/testing/index.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());

const LONG = { timeout: 400_000 };
const GROUP = "webhooks.verify.example.com";
const options = { kubeconfig: cluster.kubeconfig, patience: "3s" };
const outcomes = ({ trials }) => [...new Set(trials.map(({ outcome }) => outcome))];

/** Has a stranger write a ConfigMap whenever the operator reconciles, when its webhooks are sure to be there. */
async function withStranger() {
  const { name, client } = await cluster.namespace();
  const heard = new Set();
  const listener = validation(ConfigMap, { validate: ({ metadata }) => void heard.add(metadata.namespace) });
  const intrude = () => client.create(ConfigMap, { metadata: { generateName: "stranger-" } });
  return { name, client, heard, listener, intrude };
}

test.each([
  ["Namespaced", []],
  ["Cluster", ["Trials ran one at a time, since the scenario has cluster-scoped objects."]],
])("the webhooks of a %s kind hear the run's requests, and nobody else's", LONG, async (scope, turns) => {
  const [stranger, target] = await Promise.all([withStranger(), cluster.namespace()]);
  const spec = z.object({ text: z.string().optional() });
  const Sign = resource({ group: GROUP, version: "v1", kind: `${scope}Sign`, scope, spec });
  const signs = controller(Sign, {
    owns: [ConfigMap],
    async reconcile({ metadata: { name, namespace = target.name }, spec }, ctx) {
      await stranger.intrude();
      await ctx.apply(ConfigMap, { metadata: { name, namespace }, data: spec });
    },
  });
  const worded = mutation(Sign, { mutate: (sign) => void (sign.spec.text ??= "from the webhook") });
  const name = `${scope.toLowerCase()}-signs`;
  const report = await verify(
    operator({ name, controllers: [signs], webhooks: [worded, stranger.listener] }),
    {
      ...options,
      scenario: [[{ apiVersion: Sign.apiVersion, kind: Sign.kind, metadata: { name: "a" }, spec: {} }]],
      invariants: { worded: ({ list }) => list(ConfigMap)[0].data.text === "from the webhook" },
      only: ["crash", "unseen"],
    },
  );
  expect([report.findings, outcomes(report)]).toEqual([[], ["passed"]]);
  expect(report.notes.filter((note) => note.includes("one at a time"))).toEqual(turns);
  expect([stranger.heard.size > 0, stranger.heard.has(stranger.name)]).toEqual([true, false]);
  expect(JSON.stringify(report.unusedPermissions)).not.toMatch(/webhookconfigurations|priorityclasses/);
  const labels = { "app.kubernetes.io/name": name };
  expect((await cluster.client.list(ValidatingWebhookConfiguration, { labels })).items).toEqual([]);
});

test("a scenario of one Namespace runs side by side, and the operator sees no other", LONG, async () => {
  const labels = { [`${GROUP}/seen`]: "true" };
  const stranger = await cluster.namespace();
  await cluster.client.patch(Namespace, stranger.name, { metadata: { labels } });
  const seen = new Set();
  const spaces = controller(Namespace, {
    selector: labels,
    owns: [ConfigMap],
    async reconcile({ metadata: { name } }, ctx) {
      seen.add(name);
      await ctx.apply(ConfigMap, { metadata: { name: "welcome", namespace: name }, data: { to: name } });
    },
  });
  const report = await verify(operator({ name: "spaces", controllers: [spaces] }), {
    ...options,
    scenario: [[{ apiVersion: "v1", kind: "Namespace", metadata: { name: "spaces", labels } }]],
    only: ["crash", "delete-child"],
  });
  expect([report.findings, report.masked, outcomes(report)]).toEqual([[], [], ["passed"]]);
  expect(report.notes.join()).not.toContain("one at a time");
  expect([seen.size > 1, seen.has(stranger.name), seen.has("spaces")]).toEqual([true, false, false]);
});
