import { kind } from "setpoint";
import { Deployment, Job, Secret } from "setpoint/kinds";
import { eventually, untilGone, untilReady } from "setpoint/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { helmPath } from "../../src/engines/programs/fixtures/helm.ts";
import { commandsFor, sampleOf } from "./fixtures/deploying.ts";
import { e2eCluster, playground } from "./fixtures/pods.ts";

const cluster = await e2eCluster();
const { cli, deploy } = commandsFor(cluster);
const Noticeboard = kind({
  apiVersion: "example.com/v1alpha1",
  kind: "Noticeboard",
  plural: "noticeboards",
  namespaced: true,
});
const SLOW = { timeout: "3m" };

test("the Helm example runs from its image: hooks run, the page opens, and an upgrade keeps the password", async () => {
  vi.stubEnv("SETPOINT_HELM", await helmPath(4));
  const { client, run, sh } = await playground(cluster);
  const { name: home } = await cluster.namespace();
  const operator = ["examples/helm", "-n", home];
  onTestFinished(() => cli("deploy", ...operator, "--remove", "--delete-data", "--timeout", "30s"));
  await Promise.all([deploy(...operator, "--replicas", "1"), run("visitor")]);

  await client.applyObject(sampleOf("helm"));
  await untilReady(client, Noticeboard, "basic", SLOW);
  const password = atob((await client.get(Secret, "basic")).data.password);
  const page = async (secret) => {
    const request = `GET / HTTP/1.0\\r\\nAuthorization: Basic ${btoa(`reader:${secret}`)}\\r\\n\\r\\n`;
    return (await sh("visitor", `printf '${request}' | timeout 3 nc basic 80`)).stdout;
  };
  await eventually(async () => (await page(password)).endsWith("The kitchen is closed on Friday."));
  await eventually(async () => (await page("wrong")).includes(" 401 "));

  await client.patch(Noticeboard, "basic", { spec: { notice: "Open again.", replicas: 1 } });
  await untilReady(client, Noticeboard, "basic", SLOW);
  await eventually(async () => (await page(password)).endsWith("Open again."));
  expect((await client.list(Job)).items).toEqual([]);

  await client.delete(Noticeboard, "basic");
  await untilGone(client, Noticeboard, "basic", SLOW);
  expect(await client.find(Deployment, "basic")).toBeUndefined();
  expect((await client.list(Secret)).items).toEqual([]);
});
