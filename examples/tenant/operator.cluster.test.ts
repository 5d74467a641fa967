import { Namespace, NetworkPolicy, Pod, ResourceQuota, Role, RoleBinding } from "setpoint/kinds";
import { eventually, until } from "setpoint/testing";
import { expect, test } from "vitest";
import { clusterFor } from "../fixtures/cluster.ts";
import operator from "./operator.ts";

const setUp = await clusterFor(operator);
const TENANT = "example.com/tenant";
const pod = (name, container = {}, spec = {}) => ({
  metadata: { name },
  spec: { containers: [{ name: "app", image: "ghcr.io/acme/app:1", ...container }], ...spec },
});

/** Makes the test's namespace a tenant's, and waits until the server goes by its label and its quota. */
async function enrol(client) {
  const annotations = { "example.com/registries": "ghcr.io/acme" };
  await client.patch(Namespace, client.namespace, {
    metadata: { labels: { [TENANT]: "acme" }, annotations },
  });
  await until(client, ResourceQuota, "tenant", ({ status }) => status?.used?.pods);
  await eventually(() => client.create(Pod, pod("trial"), { dryRun: true }));
}

test("a labelled namespace gets a network policy and a quota, which come back when deleted", async () => {
  const { client } = await setUp();
  await enrol(client);
  const policy = await client.get(NetworkPolicy, "tenant");
  expect(policy.spec.ingress).toEqual([
    { from: [{ namespaceSelector: { matchLabels: { [TENANT]: "acme" } } }] },
  ]);
  await client.delete(NetworkPolicy, "tenant");
  await until(client, NetworkPolicy, "tenant", ({ metadata }) => metadata.uid !== policy.metadata.uid);
});

test("a tenant's Pods get requests, and those that break the rules are refused field by field", async () => {
  const { client } = await setUp();
  await client.create(Pod, pod("older", { image: "elsewhere/app" }, { hostNetwork: true }));
  await enrol(client);
  await client.patch(Pod, "older", { metadata: { labels: { still: "editable" } } });

  const warnings = [];
  const { spec } = await client
    .derive({ onWarning: (text) => warnings.push(text) })
    .create(Pod, pod("good", { image: "ghcr.io/acme/app", resources: { requests: { cpu: "1" } } }));
  expect(spec.containers[0].resources.requests).toEqual({ cpu: "1", memory: "128Mi" });
  expect(warnings).toEqual(["spec.containers[0].image has no fixed tag"]);

  const container = { image: "ghcr.io/acme-not/app:1", securityContext: { privileged: true } };
  const volumes = [{ name: "root", hostPath: { path: "/" } }];
  const refusal = await client.create(Pod, pod("bad", container, { hostPID: true, volumes })).catch((e) => e);
  expect(refusal.status.details.causes.map(({ field }) => field)).toEqual([
    "spec.hostPID",
    "spec.volumes[0].hostPath",
    "spec.containers[0].securityContext.privileged",
    "spec.containers[0].image",
  ]);

  const debug = { spec: { ephemeralContainers: [{ name: "debug", image: "elsewhere/shell:1" }] } };
  await expect(client.patch(Pod, "good", debug, { subresource: "ephemeralcontainers" })).rejects.toThrow(
    "spec.ephemeralContainers[0].image: must come from ghcr.io/acme",
  );
});

test("a tenant that may edit its Namespace cannot take the label off", async () => {
  const { client } = await setUp();
  await enrol(client);
  const metadata = { name: "owner" };
  const rules = [{ apiGroups: [""], resources: ["namespaces", "namespaces/status"], verbs: ["patch"] }];
  await client.create(Role, { metadata, rules });
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: "owner" };
  await client.create(RoleBinding, { metadata, roleRef, subjects: [{ kind: "User", name: "ann" }] });
  const ann = client.derive({ impersonate: { user: "ann" } });
  const label = (labels, subresource?) =>
    ann.patch(Namespace, client.namespace, { metadata: { labels } }, { subresource });

  await eventually(() => label({ team: "web" }));
  await expect(label({ [TENANT]: null })).rejects.toThrow("only an administrator");
  await expect(label({ [TENANT]: "other" }, "status")).rejects.toThrow("only an administrator");
});
