import { execFileSync } from "node:child_process";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { ConfigMap } from "../../kinds/index.ts";
import { kind } from "../../schema/kind.ts";
import { CRD } from "../../testing/crds.ts";
import { eventually, kubectlPath, testCluster, untilReady } from "../../testing/index.ts";
import { folderWith, noteOperator, processesUsing, setpoint } from "../fixtures/cli.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());
const admin = ["--kubeconfig", cluster.kubeconfig];

function project(group) {
  onTestFinished(async () => {
    await cluster.client.delete(CRD, `notes.${group}`).catch(() => {});
  });
  const Note = kind({ apiVersion: `${group}/v1`, kind: "Note", plural: "notes", namespaced: true });
  return { Note, cwd: folderWith({ "operator.ts": noteOperator(group) }) };
}

async function failureOf(args, options) {
  const { code, stdout, stderr } = await setpoint(["run", ".", ...args], options).ended;
  expect([code, stdout]).toEqual([1, ""]);
  expect(stderr).toMatch(/^error: .*\n$/);
  return stderr;
}

test("two copies run side by side in their own namespaces, with no compiler left, and stop cleanly", async () => {
  const { Note, cwd } = project("run.cli.example.com");
  const tmp = folderWith();
  const spaces = await Promise.all([cluster.namespace(), cluster.namespace()]);
  const env = { KUBECONFIG: cluster.kubeconfig, TMPDIR: tmp };
  const copies = spaces.map(({ name }) => setpoint(["run", ".", "-n", name, "--install-crds"], { cwd, env }));
  for (const { client, name } of spaces) {
    await eventually(() => client.create(Note, { metadata: { name: "a" }, spec: { text: name } }));
    await untilReady(client, Note, "a");
    expect((await client.get(ConfigMap, "a")).data).toEqual({ text: name });
  }
  expect(processesUsing(tmp).filter((line) => line.includes("esbuild"))).toEqual([]);

  for (const { child, ended } of copies) {
    child.kill("SIGTERM");
    const { code, stdout, stderr } = await ended;
    expect([code, stdout]).toEqual([0, ""]);
    for (const line of stderr.trim().split("\n")) expect(JSON.parse(line)).toHaveProperty("level");
  }
});

test("what manifests prints is accepted by kubectl, and is all the access that run needs", async () => {
  const { Note, cwd } = project("manifests.cli.example.com");
  const { name, client } = await cluster.namespace();
  const kubectl = await kubectlPath({ kubeconfig: cluster.kubeconfig });
  const call = (args, input?) =>
    execFileSync(kubectl, [...admin, ...args], { input, encoding: "utf8", stdio: "pipe" });
  const { stdout } = await setpoint(["manifests", ".", "-n", name, "--watch-namespace", name], { cwd }).ended;
  call(["apply", "-f", "-"], stdout);
  const config = JSON.parse(call(["config", "view", "--minify", "--flatten", "-o", "json"]));
  config.users[0].user = { token: call(["create", "token", "notes", "-n", name]).trim() };
  const env = { KUBECONFIG: `${folderWith({ config: JSON.stringify(config) })}/config` };
  await eventually(() => client.create(Note, { metadata: { name: "a" }, spec: { text: "hi" } }));

  expect(await failureOf([], { cwd, env })).toMatch(/setpoint manifests/);
  setpoint(["run", ".", "-n", name], { cwd, env });
  await untilReady(client, Note, "a");
});

test("no cluster, a wrong kubeconfig, a dead server and a missing CRD each give one line", async () => {
  const { cwd } = project("absent.cli.example.com");
  expect(await failureOf([], { cwd })).toMatch(/No cluster is configured.*setpoint dev/);
  expect(await failureOf(["--kubeconfig", "operator.ts"], { cwd })).toMatch(/operator\.ts/);
  expect(await failureOf([...admin, "--context", "nope"], { cwd })).toMatch(/no context "nope"/);
  expect(await failureOf(admin, { cwd })).toMatch(/notes\.absent\.cli\.example\.com.*crds/);
  const proxy = await cluster.proxy();
  await proxy.down();
  expect(await failureOf(["--kubeconfig", proxy.kubeconfig], { cwd })).toContain(
    new URL(proxy.config.server).host,
  );
});
