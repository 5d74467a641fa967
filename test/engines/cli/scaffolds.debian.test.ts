import { afterAll, expect, test } from "vitest";
import { ConfigMap } from "../../../src/kinds/index.ts";
import { testCluster } from "../../../src/testing/index.ts";
import { debianAnsible } from "../ansible/fixtures/ansible.ts";
import { runScaffolded } from "./fixtures/scaffolded.ts";

const env = { SETPOINT_ANSIBLE_PLAYBOOK: await debianAnsible() };
const cluster = await testCluster();
afterAll(() => cluster.stop());

test("a new Ansible project runs", async () => {
  const client = await runScaffolded(cluster, ["--ansible"], "watches.yaml", env);
  expect((await client.get(ConfigMap, "basic")).data).toEqual({ message: "Hello" });
});
