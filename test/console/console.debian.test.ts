import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { kind } from "setpoint";
import { connect } from "setpoint/client";
import {
  ClusterRole,
  ClusterRoleBinding,
  CustomResourceDefinition,
  Deployment,
  Namespace,
  PersistentVolumeClaim,
  Role,
  RoleBinding,
  Secret,
} from "setpoint/kinds";
import { eventually, startControlPlane, testCluster, until, untilReady } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { parse } from "yaml";
import { Installation } from "../../operators/lifecycle/operator.ts";
import { folderWith, noteOperator, setpoint } from "../../src/cli/fixtures/cli.ts";
import { openConsole } from "./browser.ts";

// Of its own, since the console shows everything in a cluster.
const plane = await startControlPlane();
afterAll(() => plane.stop());
const { kubeconfig } = plane;
const client = await connect({ kubeconfig, namespace: "default" });
const MARKUP = '<img src=x onerror="throw new Error(1)">';

/** Another project's kind, with an operator that only its roles show. */
const Queue = kind({ apiVersion: "acme.io/v1", kind: "Queue", plural: "queues", namespaced: true });
const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
await client.create(CustomResourceDefinition, {
  metadata: { name: "queues.acme.io" },
  spec: {
    group: "acme.io",
    scope: "Namespaced",
    names: { kind: "Queue", plural: "queues" },
    versions: [{ name: "v1", served: true, storage: true, schema }],
  },
});
const metadata = { name: "acme-manager" };
const bindingTo = (kind, subject) => ({
  metadata,
  roleRef: { apiGroup: Role.group, kind, name: metadata.name },
  subjects: [subject],
});
await client.create(ClusterRole, {
  metadata,
  rules: [{ apiGroups: ["acme.io"], resources: ["queues/status"], verbs: ["update"] }],
});
await client.create(
  ClusterRoleBinding,
  bindingTo("ClusterRole", { kind: "ServiceAccount", name: "default", namespace: "default" }),
);
const template = { metadata: { labels: { a: "b" } }, spec: { containers: [{ name: "a", image: "a:1" }] } };
await client.create(Deployment, { metadata, spec: { selector: { matchLabels: { a: "b" } }, template } });
await client.create(Namespace, { metadata: { name: "other" } });
const queue = (name, conditions, namespace = "default") =>
  client.apply(Queue, { metadata: { name, namespace }, status: { conditions } }, { namespace });
const [READY, STALLED] = [
  [{ type: "Ready", status: "True" }],
  [{ type: "Stalled", status: "True", reason: "Broken", message: MARKUP }],
];
await eventually(() => queue("hidden", READY, "other"));
await Promise.all(Array.from({ length: 60 }, (_, at) => queue(`queue-${at}`, READY)));

test("a stranger's resources are found, filtered and followed live, by keyboard", async () => {
  const { page, running } = await openConsole(kubeconfig);
  await page.getByRole("link", { name: "acme-manager" }).waitFor();
  await page.getByRole("img", { name: "61 ready" }).waitFor();
  await page.keyboard.press("2");
  await page.getByText("1–50 of 61").waitFor();
  await page.getByRole("button", { name: "Next" }).click();
  await page.getByText("51–61 of 61").waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type("queue-42");
  await page.getByText("1–1 of 1").waitFor();

  const { uid } = (await queue("queue-42", STALLED)).metadata;
  await page.getByRole("row", { name: `Failed ${MARKUP}` }).waitFor();
  const ownerReferences = [{ apiVersion: "acme.io/v1", kind: "Queue", name: "queue-42", uid }];
  await client.create(Deployment, {
    metadata: { name: "broker", ownerReferences },
    spec: { selector: { matchLabels: { a: "b" } }, template },
  });
  const password = "hunter2-hunter2";
  await client.create(Secret, {
    metadata: {
      name: "login",
      ownerReferences,
      annotations: { "kubectl.kubernetes.io/last-applied-configuration": password },
    },
    stringData: { password },
  });
  const answers = [];
  page.on(
    "response",
    (reply) => reply.url().includes("api/resource?") && answers.push(reply.text().catch(() => "")),
  );
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await page.locator(".tree .tree .tree").getByText("Pod", { exact: true }).waitFor();
  await page.locator(".tree").getByText("login").waitFor();
  await page.getByText("ScalingReplicaSet").waitFor();
  expect(await page.locator("main img").count()).toBe(0);
  expect((await Promise.all(answers)).join()).not.toMatch(new RegExp(`${password}|${btoa(password)}`));
  await page.getByRole("button", { name: "Why" }).click();
  await page.getByText("No operator has a record of it").waitFor();

  await page.keyboard.press("4");
  await page.getByText("This cluster has no meter").waitFor();
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.getByLabel("Theme").selectOption("dark");
  await expect.poll(background).not.toBe(light);
  running.child.kill("SIGINT");
  await page.getByText("Disconnected").waitFor();
  expect((await running.ended).code).toBe(0);
});

test("the timeline shows a diff, the tree a retained child, and the catalog a plan that can be approved", async () => {
  const folder = folderWith({ "operator.ts": noteOperator("console.test") });
  setpoint(["run", folder, "--install-crds", "--kubeconfig", kubeconfig]);
  const Note = kind({ apiVersion: "console.test/v1", kind: "Note", plural: "notes", namespaced: true });
  await eventually(() => client.create(Note, { metadata: { name: "first" }, spec: { text: "before" } }));
  await untilReady(client, Note, "first");
  const labels = {
    "setpoint.dev/parent-kind": "Note.console.test",
    "setpoint.dev/parent-name": "first",
    "setpoint.dev/parent-namespace": "default",
  };
  await client.create(PersistentVolumeClaim, {
    metadata: { name: "kept", labels },
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
  });
  const { page } = await openConsole(
    kubeconfig,
    "#/resource?type=notes.console.test&namespace=default&name=first",
  );
  await page.locator(".tree").getByText("kept").waitFor();
  await page.getByRole("button", { name: "Why" }).click();
  await client.patch(Note, "first", { spec: { text: "after" } });
  await page.getByText('~ data.text: "before" → "after"').waitFor();

  const cluster = await testCluster({ kubeconfig });
  await cluster.install(Installation);
  await client.create(Installation, {
    metadata: { name: "shop" },
    spec: { package: "shop", serviceAccountName: "installer" },
  });
  const permission = "ServiceAccount default/shop may get secrets in the whole cluster";
  const plan = {
    id: "5d0c7e1b",
    action: "upgrade",
    from: "1.0.0",
    to: "2.0.0",
    source: "s",
    targets: [],
    objects: ["update Deployment default/shop"],
    crdChanges: [],
    newPermissions: [permission],
    warnings: [],
    blockers: [],
  };
  await client.patch(Installation, "shop", { status: { version: "1.0.0", plan } }, { subresource: "status" });
  await page.keyboard.press("3");
  await page.getByText(`+ ${permission}`).waitFor();
  await page.getByRole("button", { name: "Approve this plan" }).click();
  await page.getByText("Approved", { exact: true }).waitFor();
  await until(client, Installation, "shop", ({ spec }) => spec.approved === plan.id);

  await page.getByRole("searchbox").fill("etcd");
  await expect.poll(() => page.locator(".package").count(), { timeout: 90_000 }).toBe(1);
  await page.locator(".package").click();
  await page.getByText("secrets-cluster-wide").first().waitFor();
  await page.locator('.levels [aria-current="true"]').waitFor();
  await cluster.stop();
});

test("it shows a user only what they may list, and answers only its own page", async () => {
  await client.create(
    Role,
    { metadata, rules: [{ apiGroups: ["acme.io"], resources: ["queues"], verbs: ["get", "list", "watch"] }] },
    { namespace: "other" },
  );
  await client.create(RoleBinding, bindingTo("Role", { kind: "User", name: "ann" }), { namespace: "other" });
  const config = parse(readFileSync(kubeconfig, "utf8"));
  config.users[0].user.as = "ann";
  const anns = join(folderWith(), "kubeconfig");
  writeFileSync(anns, JSON.stringify(config));
  const { page, url } = await openConsole(anns, "#/resources", ["-n", "other"]);
  await page.getByText("1–1 of 1").waitFor();
  await page.getByText("shown for other only").waitFor();

  const { origin, search, port } = new URL(url);
  const codeOf = async (path: string, options = {}) =>
    (await once(request(origin + path, options).end(), "response"))[0].resume().statusCode;
  const approve = `/api/approve${search}`;
  expect(await codeOf(`/api/overview${search}`)).toBe(200);
  expect([
    await codeOf("/"),
    await codeOf(`/api/overview${search.slice(0, -1)}`),
    await codeOf(`/api/overview${search}`, { headers: { host: `rebound.test:${port}` } }),
    await codeOf(`/api/overview${search}`, { headers: { origin: "http://127.0.0.1:1" } }),
    await codeOf(approve, { method: "POST" }),
    await codeOf(approve, { method: "POST", headers: { origin: "null" } }),
  ]).toEqual(Array(6).fill(403));
  expect([await codeOf(approve), await codeOf(`/api/resource${search}&type=secrets&name=login`)]).toEqual([
    404, 502,
  ]);
});
