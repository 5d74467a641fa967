import { join, resolve } from "node:path";
import { engineOperator } from "setpoint/engines";
import { Job, PersistentVolumeClaim, StatefulSet } from "setpoint/kinds";
import { standIn, testCluster } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { ROOT } from "../../../src/cli/fixtures/cli.ts";
import { countedHelm, instanceOf } from "./fixtures/cluster.ts";
import { folders } from "./fixtures/packages.ts";

const CORPUS = resolve(ROOT, process.env.SETPOINT_CORPUS || "../shared/corpus");
await countedHelm(folders());
const cluster = await testCluster();
afterAll(() => cluster.stop());

async function install(name, onTestFinished) {
  const operator = await engineOperator(join(CORPUS, "kudo", name));
  const namespace = await cluster.namespace();
  const pods = [];
  const outcome = (pod) => {
    pods.push(pod);
    return pod.spec.restartPolicy === "Always" ? "Ready" : "Succeeded";
  };
  const nodes = await standIn(cluster.client, { namespaces: [namespace.name], outcome });
  onTestFinished(() => nodes.stop());
  await namespace.run(operator);
  const instance = instanceOf(namespace.client, operator.controllers[0].kind, "db");
  await instance.create();
  expect(await instance.ready()).toMatchObject({ name: "deploy", state: "COMPLETE" });
  return { client: namespace.client, instance, pods };
}

test.concurrent("mysql deploys, backs up on an edit, and restores on request", async ({ onTestFinished }) => {
  const { client, instance, pods } = await install("mysql", onTestFinished);
  await instance.edit({ parameters: { BACKUP_FILE: "monday.sql" } });
  expect(await instance.ready()).toMatchObject({ name: "backup", cause: "parameter" });
  await instance.edit({ run: { plan: "restore" } });
  expect(await instance.ready()).toMatchObject({ name: "restore", cause: "request" });

  const containers = pods.map(({ spec }) => spec.containers[0]);
  expect(containers.map(({ name }) => name)).toEqual(["mysql", "deploy", "backup", "restore"]);
  expect(containers[2].command.at(-1)).toMatch(/\/backups\/monday\.sql$/);
  expect((await client.list(Job)).items).toEqual([]);
  expect((await client.list(PersistentVolumeClaim)).items).toHaveLength(2);
});

test.concurrent("elastic deploys its phases in order, and scales", async ({ onTestFinished }) => {
  const { client, instance, pods } = await install("elastic", onTestFinished);
  await instance.edit({ parameters: { INGEST_NODE_COUNT: "1" } });
  expect(await instance.ready()).toMatchObject({ name: "deploy", cause: "parameter" });
  const roles = [...new Set(pods.map(({ metadata }) => metadata.name))].map((name) => name.split("-")[1]);
  expect(roles.join(" ")).toBe("master master master data data coordinator ingest");
  expect((await client.list(StatefulSet)).items.map(({ status }) => status.readyReplicas)).toEqual([
    1, 2, 1, 3,
  ]);
});
