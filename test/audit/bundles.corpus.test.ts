import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { auditObjects, failing } from "../../src/audit/findings.ts";
import { bundleTarget } from "../../src/audit/targets/bundle.ts";
import { workloadsIn } from "../../src/audit/workloads.ts";
import { ROOT } from "../../src/cli/fixtures/cli.ts";
import { testCluster } from "../../src/testing/index.ts";
import { levelByAudit, podSecurityOf } from "./fixtures/server.ts";

const BUNDLES = resolve(ROOT, process.env.SETPOINT_CORPUS || "../shared/corpus", "bundles");
const ADMIN =
  "cluster-admin bind roles impersonate secrets tokens certificates exec webhooks node-proxy pods";
const HELM = "bind roles impersonate secrets tokens pods";

/** The rules with a finding of medium or above, in short, and then those with only low ones. */
const EXPECTED = {
  // It watches only its own namespace, and its proxy is at :latest.
  "cat-facts-operator/1.1.2": ["image", "restricted"],
  // Its token request and its signers are limited by name, and its webhooks cover only its own kinds.
  "cert-manager/1.16.5": ["secrets tokens webhooks pods", "restricted image"],
  // Every verb on roles and, once promoted, on ServiceAccounts.
  "cockroachdb/5.0.3": [HELM, "wildcard restricted image"],
  "cockroachdb/5.0.4": [HELM, "wildcard restricted image"],
  "cockroachdb/6.0.0": [HELM, "wildcard restricted image"],
  // It may delete webhooks, binds a group to edit, and binds a role that it does not ship.
  "dbaas-operator/0.5.0": [
    "secrets tokens webhooks pods",
    "impersonate unknown-role restricted image reference",
  ],
  // Only the first supports all namespaces.
  "etcd/0.9.0": ["secrets pods", "wildcard restricted"],
  "etcd/0.9.2": ["", "wildcard restricted"],
  "etcd/0.9.4": ["", "wildcard restricted"],
  "kepler-operator/0.24.0": ["bind roles wildcard secrets tokens node-proxy pods", "restricted image"],
  "kube-green/0.7.1": ["secrets tokens pods", "restricted image"],
  "namespace-configuration-operator/1.2.6": [ADMIN, "restricted"],
  // Its Secrets are not among its rules.
  "node-healthcheck-operator/0.7.0": ["bind roles", "wildcard image"],
  "node-healthcheck-operator/0.8.0": ["bind roles", "wildcard image"],
  "node-healthcheck-operator/0.9.0": ["bind roles", "wildcard image"],
  "oadp-operator/0.5.6": [ADMIN, "restricted reference"],
  "pelorus-operator/0.0.7": [HELM, "wildcard restricted image"],
  "pelorus-operator/0.0.8": [HELM, "wildcard restricted image"],
  "pelorus-operator/0.0.9": [HELM, "wildcard restricted image"],
  "prometheus-exporter-operator/0.7.0": ["secrets pods", "restricted image"],
  "rabbitmq-cluster-operator/2.22.3": ["secrets tokens exec pods", "image"],
  // Its "users" are RabbitMQ's.
  "rabbitmq-messaging-topology-operator/1.19.3": ["secrets tokens", "image reference"],
  "self-node-remediation/0.13.0": ["secrets tokens pods", "image"],
  "shipwright-operator/0.15.2": ["secrets tokens webhooks pods", "wildcard restricted image"],
  "strimzi-kafka-operator/1.2.0": ["secrets tokens pods", "restricted reference"],
};

const targets = new Map(Object.keys(EXPECTED).map((name) => [name, bundleTarget(join(BUNDLES, name), {})]));
const audited = (name, options = {}) =>
  auditObjects(targets.get(name).objects, { ...targets.get(name), ...options });
const short = (findings) => [
  ...new Set(
    findings.map(({ rule }) =>
      rule.replace(/^(escalate|pod-security|unpinned|cross-namespace)-|-(cluster-wide|permissions)$/, ""),
    ),
  ),
];

test("every bundle has an expected outcome", () => {
  const all = readdirSync(BUNDLES).flatMap((name) =>
    readdirSync(join(BUNDLES, name)).map((version) => `${name}/${version}`),
  );
  expect(all.sort()).toEqual(Object.keys(EXPECTED).sort());
});

test.each(Object.entries(EXPECTED))("%s", (name, expected) => {
  const findings = audited(name);
  const serious = short(failing(findings, "medium"));
  const lesser = short(findings).filter((rule) => !serious.includes(rule));
  expect([serious.join(" "), lesser.join(" ")]).toEqual(expected);
  for (const { rule, file, line, message } of findings) {
    const text = readFileSync(file, "utf8")
      .split("\n")
      .slice(line - 1);
    if (rule === "unpinned-image") expect(text[0]).toContain(message.split(" ")[2]);
    if (rule === "cross-namespace-reference") expect(text[0]).toMatch(/namespaces?:/i);
    if (rule !== "secrets-cluster-wide") continue;
    const indent = text[0].indexOf("- ");
    const end = text.findIndex((each, index) => index > 0 && each.search(/\S/) <= indent);
    expect(text.slice(0, end).join("\n")).toMatch(/secrets|resources:\s+- ['"]\*/);
  }
});

test.each([
  "cockroachdb/6.0.0",
  "etcd/0.9.0",
  "prometheus-exporter-operator/0.7.0",
  "strimzi-kafka-operator/1.2.0",
])("%s reads every Secret only through promotion", (name) => {
  const secrets = (findings) => findings.filter(({ rule }) => rule === "secrets-cluster-wide");
  expect(secrets(audited(name))).toMatchObject([
    { message: expect.stringContaining("promotes its permissions") },
  ]);
  const confined = bundleTarget(join(BUNDLES, name), { namespace: "own", watched: ["own"] });
  expect(secrets(auditObjects(confined.objects, confined))).toEqual([]);
});

test.each([
  ["cockroachdb", "5.0.3", "5.0.4", []],
  ["cockroachdb", "5.0.4", "6.0.0", ["leases.coordination.k8s.io", "cronjobs.batch"]],
  ["etcd", "0.9.0", "0.9.2", []],
  ["etcd", "0.9.2", "0.9.4", []],
  ["node-healthcheck-operator", "0.7.0", "0.8.0", []],
  ["node-healthcheck-operator", "0.8.0", "0.9.0", ["infrastructures.config.openshift.io"]],
  ["pelorus-operator", "0.0.7", "0.0.8", []],
  ["pelorus-operator", "0.0.8", "0.0.9", []],
])("%s from %s to %s gains %j", (name, from, to, resources) => {
  const since = bundleTarget(join(BUNDLES, name, from), {
    beside: targets.get(`${name}/${to}`).watching,
  }).objects;
  const gains = audited(`${name}/${to}`, { since }).filter(({ rule }) => rule === "permissions-gained");
  expect(gains.map(({ message }) => /(\S+) in the (whole|namespace)/.exec(message)[1])).toEqual(resources);
});

test("each Deployment meets the Pod Security Standard that the server says", async () => {
  await using cluster = await testCluster();
  const levelByServer = await podSecurityOf(cluster);
  for (const [name, { objects }] of targets) {
    for (const { object, value } of workloadsIn(objects)) {
      // The account and the class of priority do not exist, and have no bearing.
      const spec = {
        ...value.spec,
        serviceAccountName: undefined,
        serviceAccount: undefined,
        priorityClassName: undefined,
      };
      expect(levelByAudit(object), name).toBe(await levelByServer(spec));
    }
  }
});
