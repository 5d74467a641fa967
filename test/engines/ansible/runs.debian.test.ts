import { engineOperator } from "setpoint/engines";
import { ConfigMap, RuntimeClass, Secret, ServiceAccount } from "setpoint/kinds";
import { testCluster } from "setpoint/testing";
import { afterAll, expect, test, vi } from "vitest";
import type { EngineKind } from "../../../src/engines/files/index.ts";
import { eventually, until, untilCondition, untilGone, untilReady, useAnsible } from "./fixtures/patient.ts";

await useAnsible();
vi.setConfig({ maxConcurrency: 3 });
const operator = await engineOperator(new URL("fixtures/project", import.meta.url));
const [Echo, Chore, Quiet] = operator.controllers.map(({ kind }) => kind) as [
  EngineKind,
  EngineKind,
  EngineKind,
];
const cluster = await testCluster();
afterAll(() => cluster.stop());
const [space, other] = [await cluster.namespace(), await cluster.namespace()];
const { client } = space;
const running = await space.run(operator, {
  namespaces: [space.name, other.name],
  logLevel: "debug",
  grace: 0,
});

const recordsOf = (name: string) => running.records.filter(({ object }) => object.name === name);
const runsOf = (name: string) => recordsOf(name).flatMap(({ effects }) => effects).length;
const map = (name: string, more = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, ...more },
  data: { a: "1" },
});

async function failureOf(kind: EngineKind, name: string) {
  const { status } = await untilCondition(client, kind, name, { type: "Failure" });
  const conditions = (status?.conditions ?? []) as { type: string; message: string }[];
  return conditions.find(({ type }) => type === "Failure");
}

/** Changes what runs no role, and waits until the operator has seen it and all before it. */
async function touch(kind: EngineKind, name: string) {
  const label = `touch-${crypto.randomUUID()}`;
  await client.patch(kind, name, { metadata: { labels: { [label]: "" } } });
  await eventually(() => recordsOf(name).some(({ causes }) => JSON.stringify(causes).includes(label)));
}

test.concurrent("a user's text reaches a module unevaluated by every route, and a finalizer holds until it succeeds", async () => {
  const text = "{{ 6 * 7 }} {% if true %}é{% endif %} {# 😀 #}";
  const spec = {
    text,
    encoded: Buffer.from(text).toString("base64"),
    nestedMap: { someKey: text },
    itemsList: [{ innerKey: text }],
    refuse: true,
  };
  await client.create(Echo, { metadata: { name: "echo", annotations: { note: text } }, spec });
  const { metadata } = await untilReady(client, Echo, "echo");
  expect(metadata.finalizers).toEqual(["ansible.engines.test/goodbye"]);
  const routes = "template direct fact decoded looped listed spec annotation lookup registered".split(" ");
  expect((await client.get(ConfigMap, "echo")).data).toEqual({
    ...Object.fromEntries(routes.map((route) => [route, text])),
    greeting: `Hello, ${text}`,
  });
  await touch(Echo, "echo");
  expect(runsOf("echo")).toBe(1);

  await client.delete(Echo, "echo");
  expect((await failureOf(Echo, "echo"))?.message).toBe('The task "Wait for leave to go" failed: Not yet');
  expect(await client.find(ConfigMap, "echo")).toBeDefined();
  await client.patch(Echo, "echo", { spec: { refuse: false } });
  await untilGone(client, ConfigMap, "echo");
});

test.concurrent("a spec that would steer Ansible starts no run", async () => {
  await client.create(Chore, {
    metadata: { name: "steer" },
    spec: { ansible_python_interpreter: "/bin/false" },
  });
  expect((await failureOf(Chore, "steer"))?.message).toContain("own variable ansible_python_interpreter");
  await untilCondition(client, Chore, "steer", { type: "Stalled", reason: "InvalidSpec" });
  expect(runsOf("steer")).toBe(0);
});

test.concurrent("a failed task shows without its secret, is retried, and deletes nothing", async () => {
  const password = "first-line-of-it\nsecond 'line' é";
  await client.create(Secret, { metadata: { name: "login" }, stringData: { password } });
  const objects = { apiVersion: "v1", kind: "Secret", metadata: { name: "login" } };
  await client.create(Chore, { metadata: { name: "leak" }, spec: { objects, leak: true } });
  expect(await failureOf(Chore, "leak")).toMatchObject({
    reason: "Failed",
    message: 'The task "chore : Use the password" failed: Cannot log in with [redacted]',
    ansibleResult: { failures: 1 },
  });
  await eventually(() => runsOf("leak") >= 2);
  await client.delete(Chore, "leak");
  expect(JSON.stringify([running.logs, running.records])).not.toContain("first-line");
  // Someone else's object is never taken.
  expect((await client.get(Secret, "login")).metadata).not.toHaveProperty("ownerReferences");
});

test.concurrent.each([
  [
    "kind",
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "x" } },
    "has not declared serviceaccounts",
  ],
  ["namespace", map("x", { namespace: other.name }), `cannot reach a ConfigMap in namespace "${other.name}"`],
])("a role cannot reach an undeclared %s", async (name, objects, words) => {
  await client.create(Chore, { metadata: { name }, spec: { objects } });
  expect((await failureOf(Chore, name))?.message).toContain(words);
  await client.delete(Chore, name);
  expect(await client.find(ServiceAccount, "x")).toBeUndefined();
  expect(await other.client.find(ConfigMap, "x")).toBeUndefined();
});

test.concurrent("a child from Operator SDK is adopted, and stays a child when the role replaces it", async () => {
  const paused = { "setpoint.dev/paused": "true" };
  const spec = { objects: map("old") };
  const parent = await client.create(Chore, { metadata: { name: "old", annotations: paused }, spec });
  const ownerReferences = [
    { apiVersion: Chore.apiVersion, kind: "Chore", name: "old", uid: parent.metadata.uid },
  ];
  await client.create(ConfigMap, { metadata: { name: "old", ownerReferences } });
  await client.patch(Chore, "old", { metadata: { annotations: null } });
  await untilReady(client, Chore, "old");
  await client.patch(ConfigMap, "old", { data: { a: "drift" } });
  await until(client, ConfigMap, "old", ({ data }) => data?.a === "1");

  await client.patch(Chore, "old", { spec: { replace: true } });
  await untilReady(client, Chore, "old");
  expect((await client.get(ConfigMap, "old")).metadata).toMatchObject({
    ownerReferences,
    labels: { "setpoint.dev/operator": "ansible-test" },
  });
});

test.concurrent("a child that no owner reference can reach is annotated, watched, and outlives its parent", async () => {
  const { name } = space;
  const objects = {
    apiVersion: RuntimeClass.apiVersion,
    kind: "RuntimeClass",
    metadata: { name },
    handler: "a",
  };
  await client.create(Chore, { metadata: { name: "far" }, spec: { objects } });
  await untilReady(client, Chore, "far");
  await client.delete(RuntimeClass, name);
  await until(client, RuntimeClass, name, () => true);
  await client.delete(Chore, "far");
  await untilGone(client, Chore, "far");
  const { metadata } = await client.get(RuntimeClass, name);
  await client.delete(RuntimeClass, name);
  expect(metadata.ownerReferences).toBeUndefined();
  expect(metadata.annotations).toMatchObject({
    "operator-sdk/primary-resource": `${name}/far`,
    "operator-sdk/primary-resource-type": "Chore.ansible.engines.test",
  });
});

test.concurrent("a role's own status is kept beside the conditions, and does not run it again", async () => {
  const report = { phase: "Up", conditions: [{ type: "Mine", status: "True" }] };
  await client.create(Chore, { metadata: { name: "report" }, spec: { report, kind: "Chore" } });
  expect((await untilReady(client, Chore, "report")).status).toMatchObject({
    phase: "Up",
    conditions: expect.arrayContaining(report.conditions),
  });
  await touch(Chore, "report");
  expect(runsOf("report")).toBe(1);
});

test.concurrent("with manageStatus off, the status is the role's alone", async () => {
  await client.create(Quiet, {
    metadata: { name: "quiet" },
    spec: { report: { phase: "Up" }, kind: "Quiet" },
  });
  await until(client, Quiet, "quiet", ({ status }) => status?.phase === "Up");
  await touch(Quiet, "quiet");
  expect((await client.get(Quiet, "quiet")).status).toEqual({ phase: "Up" });
  expect(runsOf("quiet")).toBe(1);
});

test.concurrent("a role can ask for its next run", async () => {
  await client.create(Chore, { metadata: { name: "again" }, spec: { again: "1s" } });
  await eventually(() => runsOf("again") >= 2);
  await client.delete(Chore, "again");
  expect(recordsOf("again")[0]).toMatchObject({ result: "ready", nextIn: expect.closeTo(500, -3.1) });
});
