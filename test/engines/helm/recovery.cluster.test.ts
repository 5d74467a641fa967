import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ConfigMap, Pod, Secret } from "setpoint/kinds";
import { eventually, testCluster, until, untilGone } from "setpoint/testing";
import { afterAll, describe, expect, test } from "vitest";
import { decodeRelease, withRelease } from "../../../src/engines/helm/release/record.ts";
import { HELMS } from "../../../src/engines/programs/fixtures/helm.ts";
import { bench, folders, LAB, labFiles, operatorIn } from "./fixtures/helm.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());
const folder = folders();
const FINALIZER = "helm.sdk.operatorframework.io/uninstall-release";

async function setUp(name: string, major: 3 | 4) {
  const project = labFiles(folder, `v${major}.${name}.helm.test`);
  const loaded = await operatorIn(project, major);
  await cluster.install(loaded.operator);
  const lab = await bench(cluster, major, loaded.Kind);
  return { ...lab, ...loaded, project, [Symbol.asyncDispose]: lab.stop };
}

describe.each(HELMS)("with Helm %i", (major) => {
  test("a release that a crash left pending recovers", async () => {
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

test("Operator SDK's releases are adopted, and strangers' are left alone", async () => {
  await using lab = await setUp("adoption", 4);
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
      { status: { conditions, deployedRelease: { name } } },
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
  expect(JSON.stringify(status)).not.toMatch(/notes|Initialized/);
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

test("a new chart upgrades every release, and an upgrade by hand is undone", async () => {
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

test("200 idle resources start no helm and write nothing, also after a restart", async () => {
  const project = labFiles(folder, "idle.helm.test", { watch: "  reconcilePeriod: 2s\n" });
  const { operator, Kind, starts } = await operatorIn(project, 4);
  await cluster.install(operator);
  const lab = await bench(cluster, 4, Kind);
  await lab.stop();
  const { client } = lab;
  // Copies of one real release stand in for 200 installs, which would take a minute.
  await lab.helm("install", "seed", LAB, "--set=service=false");
  const seed = await client.get(Secret, "sh.helm.release.v1.seed.v1");
  const names = Array.from({ length: 200 }, (_, index) => `idle-${index}`);
  await Promise.all(
    names.map(async (name) => {
      const release = JSON.parse(
        JSON.stringify(decodeRelease(seed)).replaceAll("name: seed", `name: ${name}`),
      );
      const metadata = { name: `sh.helm.release.v1.${name}.v1`, labels: { ...seed.metadata.labels, name } };
      await client.create(Secret, withRelease({ type: seed.type, metadata }, { ...release, name }));
      await client.create(Kind, { metadata: { name }, spec: { service: false } });
    }),
  );
  const proxy = await cluster.proxy();
  let running = await lab.space.run(operator, { proxy });
  for (const name of names) await lab.ready(name);
  const before = starts();
  const rounds = async (count: number) => {
    const from = running.records.length;
    const countOf = (name: string) =>
      running.records.slice(from).filter(({ object }) => object.name === name).length;
    await eventually(() => names.every((name) => countOf(name) >= count));
  };
  await rounds(1);
  proxy.clearLog();
  await rounds(1);
  expect(proxy.requests().filter(({ verb }) => verb !== "watch")).toEqual([]);
  running = await running.restart();
  await rounds(1);
  expect(proxy.writes()).toEqual([]);
  expect(starts()).toEqual(before);
});
