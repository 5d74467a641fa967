import { startOperator } from "setpoint";
import { engineOperator } from "setpoint/engines";
import { ConfigMap, Deployment, Job, PersistentVolumeClaim, Secret, Service } from "setpoint/kinds";
import { eventually, standIn, testCluster, until, untilGone } from "setpoint/testing";
import { afterAll, expect, test, vi } from "vitest";
import { applySample } from "../../../examples/fixtures/cluster.ts";
import { countedHelm, instanceOf } from "./fixtures/cluster.ts";
import { folders } from "./fixtures/packages.ts";

const helmStarts = await countedHelm(folders());
const operator = await engineOperator(new URL("../../../examples/kudo", import.meta.url));
const FileServer = operator.controllers[0].kind;
const cluster = await testCluster();
afterAll(() => cluster.stop());

test("the example through create, change, drift, rest, a crash in a restore, and delete", async () => {
  const { client, name, run } = await cluster.namespace();
  const jobs = [];
  const outcome = ({ spec }) => {
    if (spec.restartPolicy === "Always") return "Ready";
    jobs.push(spec.containers[0].name);
    return "Succeeded";
  };
  await using _ = await standIn(cluster.client, { namespaces: [name], outcome });
  const proxy = await cluster.proxy();
  let running = await run(operator, { proxy, grace: 0 });
  const instance = instanceOf(client, FileServer, "basic");
  const server = () => client.get(Deployment, "basic");
  await applySample(client, "kudo");
  expect(await instance.ready()).toMatchObject({ name: "deploy", state: "COMPLETE" });
  expect(helmStarts()).toBe(1);

  // The Pods follow the ConfigMap that they mount, even if the task beside theirs fails to write it at first.
  const before = (await server()).spec.template.metadata.annotations;
  proxy.refuse({ verb: "patch", kind: ConfigMap, name: "basic-config" }, 500);
  await instance.edit({ parameters: { LISTING: "xml", EXPOSE: false } });
  expect((await instance.ready()).name).toBe("update");
  expect((await server()).spec.template.metadata.annotations).not.toEqual(before);
  expect(await client.find(Service, "basic")).toBeUndefined();

  await client.patch(ConfigMap, "basic-config", { data: { "default.conf": "" } });
  await until(client, ConfigMap, "basic-config", ({ data }) => data["default.conf"].includes("xml"));
  const { metadata } = await server();
  await client.delete(Deployment, "basic");
  await until(
    client,
    Deployment,
    "basic",
    (now) => now.metadata.uid !== metadata.uid && now.status.readyReplicas === 1,
  );
  await instance.edit({ run: { plan: "backup" } });
  await instance.ready();
  expect(helmStarts()).toBe(3);

  await running.stop();
  proxy.clearLog();
  running = await run(operator, { proxy, grace: 0 });
  await eventually(() => running.records.length > 0);
  await running.idle();
  expect(running.records.at(-1).result).toBe("ready");
  expect(proxy.writes().filter(({ resource }) => resource !== "events" && resource !== "leases")).toEqual([]);
  expect(helmStarts()).toBe(3);

  // It dies as its Job is made, and before it can note that.
  const crash = proxy.holdReply({ verb: "write", kind: Job, name: "basic-restore" });
  await instance.edit({ run: { plan: "restore" } });
  await crash.fired();
  await running.stop();
  crash.release();
  const { id } = await instance.at("restore", "COMPLETE IN_PROGRESS PENDING");
  expect(await client.find(Deployment, "basic")).toBeUndefined();
  await run(operator);
  expect(await instance.ready()).toMatchObject({ name: "restore", id });
  expect((await server()).status.readyReplicas).toBe(1);
  expect(jobs).toEqual(["seed", "backup", "restore"]);
  expect(helmStarts()).toBe(4);

  await client.delete(FileServer, "basic");
  await untilGone(client, Deployment, "basic");
  await untilGone(client, Secret, "basic-fileserver-plans");
  const claims = (await client.list(PersistentVolumeClaim)).items.map((claim) => claim.metadata);
  expect(claims.filter((claim) => !claim.deletionTimestamp)).toHaveLength(2);
});

test("it does not start without helm", async () => {
  vi.stubEnv("SETPOINT_HELM", "");
  vi.stubEnv("PATH", "");
  const started = startOperator(operator, { client: cluster.client });
  await expect(started.finally(() => vi.unstubAllEnvs())).rejects.toThrow(/^There is no helm on PATH/);
});
