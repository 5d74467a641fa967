import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ConfigMap, Pod, Secret } from "setpoint/kinds";
import { eventually, testCluster, until, untilCondition, untilGone } from "setpoint/testing";
import { afterAll, describe, expect, test } from "vitest";
import { HELMS } from "../../../src/engines/programs/fixtures/helm.ts";
import { bench, folders, LAB, labFiles, operatorIn } from "./fixtures/helm.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());
const folder = folders();
const FINALIZER = "helm.sdk.operatorframework.io/uninstall-release";

const SDK_CRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: labs.v4.adoption.helm.test }
spec:
  group: v4.adoption.helm.test
  names: { kind: Lab, plural: labs }
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: { type: object, x-kubernetes-preserve-unknown-fields: true }
            status: { type: object, x-kubernetes-preserve-unknown-fields: true }
`;

async function setUp(name: string, major: 3 | 4, more = {}) {
  const project = labFiles(folder, `v${major}.${name}.helm.test`, more);
  const loaded = await operatorIn(project, major);
  await cluster.install(loaded.operator);
  const lab = await bench(cluster, major, loaded.Kind);
  return { ...lab, ...loaded, project, [Symbol.asyncDispose]: lab.stop };
}

describe.concurrent.each(HELMS)("with Helm %i", (major) => {
  test.concurrent("a release that a crash left pending recovers", async () => {
    await using lab = await setUp("crash", major);
    const { client, Kind, space, operator } = lab;
    const hanging = (name: string) => until(client, Pod, `${name}-check`, () => true);
    const running = await space.run(operator, { grace: 0 });
    await lab.set("upgrading", {});
    await lab.ready("upgrading");
    await lab.set("upgrading", { data: { word: "new" }, check: "Hangs" });
    await lab.set("installing", { check: "Hangs" });
    const [pod] = await Promise.all([hanging("installing"), hanging("upgrading")]);
    await running.stop();
    expect(await lab.statuses("installing")).toEqual(["pending-install"]);
    expect(await lab.statuses("upgrading")).toEqual(["deployed", "pending-upgrade"]);
    const secret = await lab.secret("installing");

    await lab.set("upgrading", {});
    await space.run(operator, { grace: 0 });
    await until(client, Pod, "installing-check", ({ metadata }) => metadata.uid !== pod.metadata.uid);
    await client.patch(
      Pod,
      "installing-check",
      { status: { phase: "Succeeded" } },
      { subresource: "status" },
    );
    await Promise.all([lab.ready("installing"), lab.ready("upgrading")]);
    expect(await lab.secret("installing")).toEqual(secret);
    await eventually(async () => (await lab.statuses("upgrading")).join() === "superseded,failed,deployed");
    expect(await lab.data("upgrading")).toEqual({ word: "default" });
    await client.delete(Kind, "upgrading");
    await untilGone(client, Pod, "upgrading-check");
  });
});

test.concurrent("Operator SDK's releases are adopted, and strangers' are left alone", async () => {
  await using lab = await setUp("adoption", 4, { files: { "config/crd/bases/labs.yaml": SDK_CRD } });
  const { client, Kind, space } = lab;
  // Operator SDK installs with Helm 3, and adds these marks.
  const helm = (...args: string[]) => lab.helmOf(3, ...args);
  const fromSdk = async (name: string, spec: object, finalizers: string[]) => {
    await helm("install", name, LAB, "--set=host=sdk");
    const { apiVersion, kind, metadata } = await client.create(Kind, {
      metadata: { name, finalizers },
      spec,
    });
    const ownerReferences = [
      { apiVersion, kind, name, uid: metadata.uid, controller: true, blockOwnerDeletion: true },
    ];
    for (const each of [ConfigMap, Secret]) await client.patch(each, name, { metadata: { ownerReferences } });
    const conditions = [
      { type: "Initialized", status: "True" },
      { type: "Deployed", status: "True", message: "notes" },
    ];
    await client.patch(
      Kind,
      name,
      { status: { conditions, deployedRelease: { name, manifest: await helm("get", "manifest", name) } } },
      { subresource: "status" },
    );
    return lab.secret(name);
  };
  const [same, changed] = await Promise.all([
    fromSdk("same", { host: "sdk" }, ["uninstall-helm-release"]),
    fromSdk("changed", { host: "ours" }, [FINALIZER]),
    fromSdk("deleted", { host: "sdk" }, [FINALIZER]),
    helm("install", "stranger", LAB, "--set=host=theirs"),
    helm("install", "offered", LAB, "--set=host=theirs"),
  ]);
  await client.delete(Kind, "deleted");
  await lab.set("stranger", {});
  const { metadata: offered } = await lab.set("offered", {});
  await space.run(lab.operator);

  const { metadata, status } = await lab.ready("same");
  expect(metadata.finalizers).toEqual([FINALIZER]);
  expect(JSON.stringify(status)).not.toMatch(/notes|Initialized|password/);
  expect([await lab.secret("same"), await lab.statuses("same")]).toEqual([same, ["deployed"]]);
  expect(lab.starts().filter((start) => start.endsWith(" same"))).toEqual([]);
  await client.patch(ConfigMap, "same", { data: { word: "edited" } });
  await until(client, ConfigMap, "same", ({ data }) => data?.word === "default");

  await lab.ready("changed");
  expect(await lab.secret("changed")).toEqual({ ...changed, url: changed.url.replace("@sdk", "@ours") });
  await untilGone(client, Kind, "deleted");
  expect(await lab.statuses("deleted")).toEqual([]);

  expect(await lab.failure("stranger", "ReleaseNotOwned")).toContain("with other values");
  await client.delete(Kind, "stranger");
  await untilGone(client, Kind, "stranger");
  expect(await lab.statuses("stranger")).toEqual(["deployed"]);
  expect((await lab.secret("stranger")).url).toContain("@theirs");

  expect(await lab.failure("offered", "ReleaseNotOwned")).toContain(`setpoint.dev/adopt=${offered.uid}`);
  const annotations = { "setpoint.dev/adopt": offered.uid };
  await client.patch(Secret, "sh.helm.release.v1.offered.v1", { metadata: { annotations } });
  await lab.ready("offered");
  expect((await lab.secret("offered")).url).toContain("@first");
});

test.concurrent("a new chart upgrades every release, and an upgrade by hand is undone", async () => {
  await using lab = await setUp("chart", 3);
  const running = await lab.space.run(lab.operator);
  await lab.set("a", {});
  await lab.ready("a");
  await running.stop();
  const values = join(lab.project, "lab/values.yaml");
  writeFileSync(values, readFileSync(values, "utf8").replace("word: default", "word: newer"));
  const { operator } = await operatorIn(lab.project, 3);
  const next = await lab.space.run(operator);
  await until(lab.client, ConfigMap, "a", ({ data }) => data?.word === "newer");
  await next.idle();
  await next.stop();
  await lab.helm("upgrade", "a", join(lab.project, "lab"), "--set=data.word=manual");
  await lab.space.run(operator);
  await eventually(
    async () => (await lab.statuses("a")).join() === "superseded,superseded,superseded,deployed",
  );
  expect(await lab.data("a")).toEqual({ word: "newer" });
});

test.concurrent("a failure before the question of ownership does not settle it", async () => {
  await using lab = await setUp("unasked", 4);
  await lab.helm("install", "stranger", LAB, "--set=host=theirs");
  await lab.space.run(lab.operator);
  chmodSync(lab.program, 0o644);
  await expect(lab.space.run(lab.operator)).rejects.toThrow("SETPOINT_HELM");
  await lab.set("stranger", {});
  expect(await lab.failure("stranger", "ReconcileFailed")).toContain("SETPOINT_HELM");
  expect((await lab.client.get(ConfigMap, "stranger")).metadata.ownerReferences).toBeUndefined();
  chmodSync(lab.program, 0o755);
  await lab.client.patch(lab.Kind, "stranger", { metadata: { annotations: { retry: "now" } } });
  await lab.failure("stranger", "ReleaseNotOwned");
  await lab.helm("uninstall", "stranger");
  await lab.ready("stranger");
});

test.concurrent("someone's own helm is waited for, and what it abandons is rolled back", async () => {
  await using lab = await setUp("manual", 3, { settings: "timeout: 4s\n" });
  const { client, Kind } = lab;
  await lab.space.run(lab.operator);
  await lab.set("a", {});
  await lab.ready("a");
  const stop = new AbortController();
  const flags = ["--set=data.word=manual,check=Hangs", "--timeout=10m"];
  const manual = lab.helmUntil(stop.signal, "upgrade", "a", LAB, ...flags).catch(() => {});
  await untilCondition(client, Kind, "a", { type: "Ready", status: "False", reason: "ReleaseChanged" });
  stop.abort();
  await manual;
  await eventually(async () => (await lab.statuses("a")).join() === "superseded,failed,deployed");
  await lab.ready("a");
  expect(await lab.data("a")).toEqual({ word: "default" });
});
