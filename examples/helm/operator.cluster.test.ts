import { engineOperator } from "setpoint/engines";
import { ConfigMap, Deployment, Job, PodDisruptionBudget, Secret, Service } from "setpoint/kinds";
import {
  eventually,
  programPath,
  standIn,
  testCluster,
  until,
  untilGone,
  untilReady,
} from "setpoint/testing";
import { afterAll, expect, test, vi } from "vitest";
import { applySample } from "../fixtures/cluster.ts";

const helm = {
  program: "helm",
  package: "kubernetes-helm",
  version: "4",
  versionArgs: ["version", "--short"],
};
vi.stubEnv("SETPOINT_HELM", await programPath(helm));
const noticeboards = await engineOperator(new URL("watches.yaml", import.meta.url));
const Noticeboard = noticeboards.controllers[0].kind;
const cluster = await testCluster();
afterAll(() => cluster.stop());

test("a Noticeboard is created, changed through a crash, repaired and deleted, with one password", async () => {
  await using namespace = await cluster.namespace();
  const { client } = namespace;
  // The hook that checks the image never ends for this one.
  await using _ = await standIn(cluster.client, {
    namespaces: [namespace.name],
    outcome: ({ spec }) =>
      spec.restartPolicy === "Always"
        ? "Ready"
        : spec.containers[0].image === "slow"
          ? undefined
          : "Succeeded",
  });
  const running = await namespace.run(noticeboards, { grace: 0 });
  const change = (spec) => client.patch(Noticeboard, "basic", { spec });
  const revisions = async () =>
    (await client.list(Secret, { labels: { owner: "helm" } })).items.map(
      ({ metadata }) => metadata.labels.status,
    );

  await applySample(client, "helm");
  await untilReady(client, Noticeboard, "basic");
  const { data: secret } = await client.get(Secret, "basic");
  expect((await client.get(ConfigMap, "basic")).data).toEqual({
    "index.html": "The kitchen is closed on Friday.",
  });
  await client.get(PodDisruptionBudget, "basic");
  await expect(change({ replicas: 9 })).rejects.toThrow(/spec\.replicas.*less than or equal to 5/);

  await change({ image: "slow" });
  await until(client, Job, "basic-image", () => true);
  await running.stop();
  expect(await revisions()).toEqual(["deployed", "pending-upgrade"]);
  await change({ image: null, notice: "Open again.", replicas: 1 });
  await namespace.run(noticeboards);
  await untilReady(client, Noticeboard, "basic");
  expect(await revisions()).toEqual(["superseded", "failed", "superseded", "deployed"]);
  expect((await client.get(ConfigMap, "basic")).data).toEqual({ "index.html": "Open again." });
  expect(await client.find(PodDisruptionBudget, "basic")).toBeUndefined();

  await client.patch(Deployment, "basic", { spec: { replicas: 4 } });
  await client.delete(Secret, "basic");
  await until(client, Deployment, "basic", ({ spec }) => spec.replicas === 1);
  expect((await eventually(() => client.get(Secret, "basic"))).data).toEqual(secret);
  expect(await revisions()).toHaveLength(4);

  await client.delete(Noticeboard, "basic");
  await untilGone(client, Noticeboard, "basic");
  expect(await revisions()).toEqual([]);
  for (const kind of [Deployment, Service, ConfigMap, Secret]) await untilGone(client, kind, "basic");
});
