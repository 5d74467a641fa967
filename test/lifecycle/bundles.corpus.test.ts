// These bundles register webhooks for the whole cluster, so they get a control plane of their own.

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { folderWith } from "../../src/cli/fixtures/cli.ts";
import { grant } from "../../src/cli/install/installation.ts";
import { CustomResourceDefinition, Namespace } from "../../src/kinds/index.ts";
import { releaseOf } from "../../src/lifecycle/catalog/render.ts";
import {
  advance,
  begin,
  propose,
  readRecord,
  serveRecords,
  situationOf,
  uninstall,
} from "../../src/lifecycle/index.ts";
import { accountName } from "../../src/lifecycle/install/account.ts";
import { findObject } from "../../src/lifecycle/install/apply/objects.ts";
import { clusterFacts } from "../../src/lifecycle/install/situation.ts";
import { resolveDependencies } from "../../src/lifecycle/resolve/resolve.ts";
import { readBundleFolder } from "../../src/packaging/olm/folder.ts";
import { eventually, startControlPlane } from "../../src/testing/index.ts";
import { catalogText, product } from "./fixtures/bundles.ts";
import { command, finished, nodesFor, planFor } from "./fixtures/installing.ts";

const BUNDLES = join(process.env.SETPOINT_CORPUS ?? "", "bundles");
const plane = await startControlPlane();
const { client } = plane;
const nodes = await nodesFor(client, () => true);
// As the manager does, before any account is used.
await serveRecords(client);
afterAll(() => nodes.stop().finally(() => plane.stop()));

/** What each lacks in a cluster that has nothing else, and what is left out of it. */
const OUTCOMES: Record<string, { lacks?: RegExp; without?: string }> = {
  "cat-facts-operator/1.1.2": {},
  "cert-manager/1.16.5": {},
  "cockroachdb/5.0.3": {},
  "cockroachdb/5.0.4": {},
  "cockroachdb/6.0.0": {},
  "dbaas-operator/0.5.0": { lacks: /ack-rds-controller/ },
  "etcd/0.9.0": {},
  "etcd/0.9.2": {},
  "etcd/0.9.4": {},
  "kepler-operator/0.24.0": { without: "ServiceMonitor" },
  "kube-green/0.7.1": {},
  "namespace-configuration-operator/1.2.6": { without: "ServiceMonitor" },
  "node-healthcheck-operator/0.7.0": { lacks: /SelfNodeRemediation/ },
  "node-healthcheck-operator/0.8.0": { lacks: /SelfNodeRemediation/ },
  "node-healthcheck-operator/0.9.0": {},
  "oadp-operator/0.5.6": {},
  "pelorus-operator/0.0.7": { lacks: /prometheus/ },
  "pelorus-operator/0.0.8": { lacks: /prometheus/ },
  "pelorus-operator/0.0.9": { lacks: /prometheus/ },
  "prometheus-exporter-operator/0.7.0": { without: "ServiceMonitor" },
  "rabbitmq-cluster-operator/2.22.3": {},
  "rabbitmq-messaging-topology-operator/1.19.3": { lacks: /rabbitmq/i },
  "self-node-remediation/0.13.0": {},
  "shipwright-operator/0.15.2": { lacks: /TektonConfig/ },
  "strimzi-kafka-operator/1.2.0": {},
};

const versionsOf = (name: string) => readdirSync(join(BUNDLES, name)).sort();
const read = (path: string) => readBundleFolder(join(BUNDLES, path));
const setpoint = (...args: string[]) => command(...args, "--kubeconfig", plane.kubeconfig);

test("every bundle has an expected outcome", () => {
  const all = readdirSync(BUNDLES).flatMap((name) => versionsOf(name).map((version) => `${name}/${version}`));
  expect(all.sort()).toEqual(Object.keys(OUTCOMES));
});

// One whose dependency is lacking is refused, and then installed regardless.
test.concurrent.for(readdirSync(BUNDLES))(
  "%s installs, rests and goes, as an account with the rules worked out for it",
  async (name, { expect }) => {
    for (const version of versionsOf(name)) {
      const { lacks, without } = OUTCOMES[`${name}/${version}`] ?? {};
      const bundle = read(`${name}/${version}`);
      const namespace = `${name}-${version.replaceAll(".", "-")}`;
      const empty = await readRecord(client, { namespace, package: bundle.package });
      const candidate = { bundle, release: releaseOf(bundle) };
      const { kubeVersion, servedApis } = await clusterFacts(
        client,
        await situationOf(client, empty),
        undefined,
      );
      const resolving = () =>
        resolveDependencies(candidate.release, { catalogs: [], kubeVersion, servedApis });
      if (lacks) expect(resolving).toThrow(lacks);
      else expect(resolving()).toEqual([]);

      await client.create(Namespace, { metadata: { name: namespace } });
      await grant(client, empty, accountName(name), await planFor(client, namespace, bundle));
      const writes: string[] = [];
      const account = client.derive({
        impersonate: { user: `system:serviceaccount:${namespace}:${accountName(name)}` },
        afterAttempt: ({ method, path }, { code }) => {
          if (method !== "GET" && code !== 404) writes.push(path);
        },
      });
      const proposal = await eventually(async () => {
        const made = await propose(account, { record: empty, others: [] }, candidate, {});
        expect(made.plan.blockers).toEqual([]);
        return made;
      });
      expect(proposal.plan.warnings.map((warning) => warning.split(" ")[0])).toEqual(
        without ? [without] : [],
      );
      const { record, state } = await finished(
        account,
        await begin(account, empty, proposal, { timeout: 600_000, settle: 0 }),
      );
      expect([state, record.current?.release.version]).toEqual(["healthy", version]);

      writes.length = 0;
      expect(await advance(account, record)).toMatchObject({ state: "healthy", repaired: [] });
      expect(writes).toEqual([]);

      expect(await uninstall(account, { record, others: [] }, true)).toEqual({ warnings: [] });
      await eventually(async () =>
        (await Promise.all(record.objects.map((ref) => findObject(client, ref)))).every((left) => !left),
      );
    }
  },
);

test.for([
  ["cockroachdb", []],
  ["etcd", []],
  ["node-healthcheck-operator", ["self-node-remediation"]],
  ["pelorus-operator", ["grafana-operator", "prometheus"]],
] as const)("%s upgrades along its edges", async ([name, dependencies]) => {
  // The corpus lacks these two, so something takes their place.
  const substitutes = Object.entries({ prometheus: "0.47.0", "grafana-operator": "4.8.0" }).map(
    ([other, version]) => {
      const bundle = product().bundle(version);
      const properties = bundle.properties.map((each) =>
        each.type === "olm.package" ? { ...each, value: { packageName: other, version } } : each,
      );
      return { ...bundle, package: other, properties };
    },
  );
  const catalog = folderWith({
    "all.json": catalogText([...substitutes, read("self-node-remediation/0.13.0")]),
  });
  const [first, ...later] = versionsOf(name).map((version) => join(BUNDLES, name, version));
  const flags = ["-n", name, "--catalog", catalog];
  const own = name === "etcd" ? ["--watch-namespace", name] : [];
  expect(await setpoint("install", first, ...flags, ...own)).toMatchObject({ code: 0 });
  for (const next of later)
    expect(await setpoint("upgrade", next, ...flags, "--yes", "--settle", "0")).toMatchObject({ code: 0 });
  expect(await setpoint("upgrade", first, ...flags)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("does not replace or skip"),
  });

  const { installations } = JSON.parse((await setpoint("list", "-n", name, "-o", "json")).stdout);
  expect(installations.map((each) => each.package).sort()).toEqual([name, ...dependencies].sort());
  const [, previousVersion, version] = versionsOf(name);
  expect(installations).toContainEqual(
    expect.objectContaining({ package: name, version, previousVersion, status: "Healthy" }),
  );
});

test("the RabbitMQ topology operator brings in its dependency, which then cannot be removed", async () => {
  const [cluster, topology] = ["rabbitmq-cluster-operator", "rabbitmq-messaging-topology-operator"];
  const catalog = folderWith({
    "all.json": catalogText([read(`${cluster}/2.22.3`), read(`${topology}/1.19.3`)]),
  });
  expect(await setpoint("install", topology, "-n", "rabbit", "--catalog", catalog)).toMatchObject({
    code: 0,
    stdout: `${cluster} 2.22.3 is installed in rabbit.\n${topology} 1.19.3 is installed in rabbit.\n`,
  });
  await client.get(CustomResourceDefinition, "rabbitmqclusters.rabbitmq.com");
  expect((await setpoint("uninstall", cluster, "-n", "rabbit")).stderr).toContain(
    `is needed by rabbit/${topology}`,
  );
});
