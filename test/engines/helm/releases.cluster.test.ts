import { ConfigMap, Secret, Service } from "setpoint/kinds";
import { eventually, testCluster, until, untilCondition, untilGone } from "setpoint/testing";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { HELMS } from "../../../src/engines/programs/fixtures/helm.ts";
import { bench, folders, labFiles, operatorIn } from "./fixtures/helm.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());
const folder = folders();

describe.each(HELMS)("with Helm %i", (major) => {
  let lab: Awaited<ReturnType<typeof bench>>;
  let Lab;
  let starts: () => string[];
  let running;
  beforeAll(async () => {
    const watch = "  overrideValues:\n    data.forced: '{{ \"a-b\" | upper }}'\n";
    const loaded = await operatorIn(labFiles(folder, `v${major}.releases.helm.test`, { watch }), major);
    ({ Kind: Lab, starts } = loaded);
    lab = await bench(cluster, major, Lab);
    running = await lab.space.run(loaded.operator);
    return () => lab.stop();
  });

  test.concurrent("a release is installed, upgraded with its password kept, repaired and uninstalled", async () => {
    const { client } = lab;
    const text = '{{ fail "evaluated" }} --set=a=b $(id)';
    await lab.set("life", { data: { text, forced: "mine" } });
    const { status } = await lab.ready("life");
    expect(status.deployedRelease).toEqual({ name: "life", chart: "lab", version: "1.0.0" });
    expect(await lab.data("life")).toEqual({ text, word: "default", forced: "A-B" });
    await client.get(ConfigMap, "life-pre-install");
    const listed = JSON.parse(await lab.helm("list", "--filter=life", "--output=json"));
    expect(listed).toMatchObject([{ name: "life", status: "deployed", chart: "lab-1.0.0", revision: "1" }]);
    const { password } = await lab.secret("life");

    await lab.set("life", { host: "second", service: false, data: { word: null } });
    await lab.ready("life");
    expect(await lab.data("life")).toEqual({ forced: "A-B" });
    expect(await client.find(Service, "life")).toBeUndefined();
    await client.get(ConfigMap, "life-post-upgrade");
    const kept = { password, url: `db://app:${password}@second/` };
    expect(await lab.secret("life")).toEqual(kept);

    const runs = starts().filter((start) => start.endsWith(" life")).length;
    await client.patch(Lab, "life", { metadata: { labels: { a: "b" } } });
    await client.patch(ConfigMap, "life", { data: { forced: "edited", theirs: "stays" } });
    await client.delete(Secret, "life");
    await until(client, ConfigMap, "life", ({ data }) => data?.forced === "A-B" && data.theirs === "stays");
    expect(await eventually(() => lab.secret("life"))).toEqual(kept);
    expect(await lab.statuses("life")).toEqual(["superseded", "deployed"]);
    expect(starts().filter((start) => start.endsWith(" life"))).toHaveLength(runs);
    const told = JSON.stringify([(await client.get(Lab, "life")).status, running.records, running.logs]);
    for (const form of [password, btoa(password), "a note for you"]) expect(told).not.toContain(form);

    await client.delete(Lab, "life");
    await untilGone(client, Lab, "life");
    expect([await lab.statuses("life"), await lab.data("life")]).toEqual([[], undefined]);
    await client.get(ConfigMap, "life-pre-delete");
    await untilGone(client, ConfigMap, "life-pre-install");
  });

  test.concurrent("a failed upgrade is rolled back, and the next good one goes through", async () => {
    const { client } = lab;
    await lab.set("back", {});
    await lab.ready("back");
    const [secret, service] = [await lab.secret("back"), await client.get(Service, "back")];
    // The Service is to be dropped, and is still there when the hook fails.
    await lab.set("back", { service: false, check: "Failed", checkAt: "pre-upgrade" });
    expect(await lab.failure("back", "UpgradeError")).toMatch(/pre-upgrade.* The release was rolled back\.$/);
    await client.get(ConfigMap, "back-post-rollback");

    await lab.set("back", { data: { word: "new" }, leak: true });
    const message = await lab.failure("back", "UpgradeError");
    expect(message).toMatch(/not a label: \[redacted\].* The release was rolled back\.$/);
    await lab.set("back", {});
    await lab.ready("back");
    expect(await lab.data("back")).toEqual({ word: "default", forced: "A-B" });
    expect(await lab.secret("back")).toEqual(secret);
    expect((await client.get(Service, "back")).metadata.uid).toBe(service.metadata.uid);
    expect((await lab.statuses("back")).slice(-2)).toEqual(["failed", "deployed"]);

    await lab.set("back", { data: { word: "new" }, check: "Succeeded" });
    const { status } = await lab.ready("back");
    expect(status.conditions.map(({ type }) => type).sort()).toEqual(["Deployed", "Ready"]);
    expect((await lab.data("back"))?.word).toBe("new");
  });

  test.concurrent("Operator SDK's annotations force an upgrade, and wait for the uninstall", async () => {
    const { client } = lab;
    await lab.set("asks", {});
    await lab.ready("asks");
    await client.patch(ConfigMap, "asks", { data: { theirs: "goes" } });
    const annotations = {
      "helm.sdk.operatorframework.io/upgrade-force": "true",
      "helm.sdk.operatorframework.io/uninstall-wait": "true",
    };
    await client.patch(Lab, "asks", { metadata: { annotations }, spec: { data: { word: "new" } } });
    const { metadata } = await lab.ready("asks");
    expect(await client.get(ConfigMap, "asks")).toMatchObject({
      metadata: { ownerReferences: [{ uid: metadata.uid }] },
    });
    expect(await lab.data("asks")).toEqual({ word: "new", forced: "A-B" });

    await client.patch(ConfigMap, "asks", { metadata: { finalizers: ["helm.test/held"] } });
    await client.delete(Lab, "asks");
    await untilCondition(client, Lab, "asks", { type: "Ready", status: "False", reason: "Uninstalling" });
    await client.patch(ConfigMap, "asks", { metadata: { finalizers: null } });
    await untilGone(client, Lab, "asks");
  });

  test.concurrent("a failed install deletes nothing, and is tried again as an install", async () => {
    await lab.set("again", { data: { wrong: "yes" }, check: "Failed" });
    expect(await lab.failure("again", "InstallError")).toContain("post-install");
    const secret = await lab.secret("again");
    await lab.set("again", { service: false, check: "Succeeded" });
    await lab.ready("again");
    expect(await lab.data("again")).toEqual({ word: "default", forced: "A-B" });
    expect(await lab.secret("again")).toEqual(secret);
    expect(await lab.client.find(Service, "again")).toBeUndefined();
    expect(await lab.client.find(ConfigMap, "again-post-upgrade")).toBeUndefined();
    expect(await lab.statuses("again")).toEqual(["failed", "deployed"]);
  });
});
