import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { folderWith } from "../../../src/cli/fixtures/cli.ts";
import { helmPath } from "../../../src/engines/programs/fixtures/helm.ts";
import { ConfigMap, Service } from "../../../src/kinds/index.ts";
import { testCluster } from "../../../src/testing/index.ts";
import { runScaffolded } from "./fixtures/scaffolded.ts";

const env = { SETPOINT_HELM: await helmPath() };
const cluster = await testCluster();
afterAll(() => cluster.stop());

test("the chart that `helm create` makes becomes an operator that runs", async () => {
  const chart = join(folderWith(), "shop");
  execFileSync(env.SETPOINT_HELM, ["create", chart]);
  const client = await runScaffolded(cluster, ["--helm", chart], "watches.yaml", env);
  expect((await client.get(Service, "basic-shop")).metadata.ownerReferences).toMatchObject([
    { kind: "Shop" },
  ]);
});

test("a new KUDO project runs", async () => {
  const client = await runScaffolded(cluster, ["--kudo"], "operator.yaml", env);
  expect((await client.get(ConfigMap, "basic")).data).toEqual({ "index.html": "Hello from a plan" });
});

test("a new hook project runs, with its hook", async () => {
  const client = await runScaffolded(cluster, ["--hook"], "hooks.yaml");
  expect((await client.get(ConfigMap, "basic")).data).toEqual({ message: "Hello" });
});
