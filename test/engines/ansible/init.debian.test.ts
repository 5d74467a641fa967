import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ConfigMap } from "setpoint/kinds";
import { testCluster } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { parse } from "yaml";
import { folderWith, processesUsing, setpoint } from "../../../src/cli/fixtures/cli.ts";
import { eventually, until, useAnsible } from "./fixtures/patient.ts";

await useAnsible();
const cluster = await testCluster();
afterAll(() => cluster.stop());

test("a new project runs, and kill -9 in mid-run leaves no process and no file", async () => {
  const [parent, tmp] = [folderWith(), folderWith({}, "ansible-")];
  const made = await setpoint(["init", "greeter", "--ansible", "--group", "init.ansible.test"], {
    cwd: parent,
  }).ended;
  expect(made.code, made.stderr).toBe(0);
  const cwd = join(parent, "greeter");
  const { client, name } = await cluster.namespace();
  const env = { KUBECONFIG: cluster.kubeconfig, TMPDIR: tmp };
  const run = () => setpoint(["run", "watches.yaml", "-n", name, "--install-crds"], { cwd, env });
  const ansibles = () => processesUsing(cwd).filter((line) => line.includes("ansible-playbook"));

  const first = run();
  const sample = parse(readFileSync(join(cwd, "samples/basic.yaml"), "utf8"));
  const message = "{{ 6 * 7 }}";
  await eventually(() => client.applyObject({ ...sample, spec: { message } }));
  await eventually(() => ansibles().length > 0);
  first.child.kill("SIGKILL");
  await eventually(
    () => ansibles().length === 0 && !readdirSync(tmp).some((each) => each.startsWith("setpoint-run-")),
  );

  run();
  expect((await until(client, ConfigMap, "basic", () => true)).data).toEqual({ message });
});
