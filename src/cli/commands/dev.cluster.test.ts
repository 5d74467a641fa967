import { readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { ConfigMap, Role, ServiceAccount } from "../../kinds/index.ts";
import { CRD } from "../../testing/crds.ts";
import { eventually, testCluster, until } from "../../testing/index.ts";
import { folderWith, noteOperator, processesUsing, setpoint, write } from "../fixtures/cli.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());
const RUNNING = /notes is running/;

async function develop(group, files) {
  const { name, client } = await cluster.namespace();
  onTestFinished(async () => {
    await client.delete(CRD, `notes.${group}`);
  });
  const [cwd, tmp] = [folderWith(files), folderWith()];
  const dev = setpoint(["dev", "--kubeconfig", cluster.kubeconfig, "-n", name], {
    cwd,
    env: { TMPDIR: tmp },
  });
  const holds = (text) => until(client, ConfigMap, "basic", ({ data }) => data.text === text);
  return { ...dev, client, cwd, tmp, holds };
}

const sample = (group, spec) =>
  `apiVersion: ${group}/v1\nkind: Note\nmetadata: { name: basic }\nspec: ${spec}\n`;

test("dev follows saves of sources and samples, survives broken ones, and cleans up on Ctrl-C", async () => {
  const group = "dev.cli.example.com";
  const source = { head: 'import { mark } from "./lib/mark.ts";', data: "{ text: spec.text + mark }" };
  const { client, cwd, tmp, next, holds, child, ended } = await develop(group, {
    "operator.ts": noteOperator(group, source),
    "lib/mark.ts": 'export const mark = "!";',
    "samples/basic.yaml": sample(group, "{ text: one }"),
  });
  const [, link] = await next(/The console is at (\S+)/);
  expect(await (await fetch(link)).text()).toContain("<title>Setpoint");
  await next(/Note \S+\/basic ready \(cause: created; [\d.]+m?s\)\n\s+created ConfigMap basic/);

  write(cwd, { "lib/.mark.swp": 'export const mark = "?";' });
  renameSync(join(cwd, "lib/.mark.swp"), join(cwd, "lib/mark.ts"));
  await holds("one?");

  write(cwd, { "lib/mark.ts": 'export { mark } from "./new.ts";' });
  await next(
    /error: lib\/mark\.ts:1:\d+: Cannot find "\.\/new\.ts".*\nThe last good version is still running/,
  );
  write(cwd, { "samples/basic.yaml": sample(group, "{ text: two }") });
  await holds("two?");
  write(cwd, { "lib/new.ts": 'export const mark = ".";' });
  await holds("two.");

  write(cwd, { "samples/basic.yaml": sample(group, "{ text: three, extra: 1 }") });
  await next(/error: samples\/basic\.yaml: Cannot patch .*"basic": \.spec\.extra: .*Check the spelling/);
  write(cwd, { "samples/old.yaml": sample("gone.example.com", "{}") });
  await next(/error: samples\/old\.yaml: Neither the operator nor the cluster has a Note in gone/);
  const wider = { ...source, fields: "extra: z.int().optional()", options: "reads: [kinds.Service]," };
  write(cwd, { "operator.ts": noteOperator(group, wider) });
  await holds("three.");
  expect(JSON.stringify((await client.list(Role)).items[0].rules)).toContain('"services"');

  process.kill(-Number(child.pid), "SIGINT");
  expect((await ended).code).toBe(0);
  expect([processesUsing(tmp), readdirSync(tmp), (await client.list(Role)).items]).toEqual([[], [], []]);
  expect((await client.list(ServiceAccount)).items.map(({ metadata }) => metadata.name)).toEqual(["default"]);
});

test("dev recovers from a first version that hangs, holds the operator to its RBAC, and takes it along if killed", async () => {
  const group = "dev-rbac.cli.example.com";
  const { cwd, tmp, next, child } = await develop(group, {
    "operator.ts": 'console.log("spinning"); for (;;);',
    "samples/basic.yaml": sample(group, "{ text: one }"),
  });
  await next(/spinning/);
  write(cwd, { "operator.ts": noteOperator(group, { data: "await ctx.client.list(kinds.Pod)" }) });
  await next(RUNNING);
  await next(/basic failed.*(forbidden|permission|may not)/i);

  child.kill("SIGKILL");
  await eventually(() => processesUsing(tmp).length === 0);
});

test("away from a terminal, dev exits when the first version cannot load", async () => {
  const cwd = folderWith({ "operator.ts": "export const a = 1;" });
  const { code, stderr } = await setpoint(["dev", "--kubeconfig", cluster.kubeconfig], { cwd }).ended;
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/\nerror: operator\.ts has no default export.*\n$/),
  ]);
});

test("dev names the field that makes a CEL rule too costly", async () => {
  const cwd = folderWith({
    "operator.ts": noteOperator("dev-cel.cli.example.com", {
      head: 'import { field } from "setpoint";',
      fields:
        'tags: field.rule(z.array(z.string()), { rule: "self.all(a, self.exists_one(b, a == b))", message: "repeats" })',
    }),
  });
  const { code, stderr } = await setpoint(["dev", "--kubeconfig", cluster.kubeconfig], { cwd }).ended;
  expect([code, stderr]).toEqual([1, expect.stringMatching(/refused a CEL rule.*spec\.tags.*\.max\(/)]);
});

test("dev stands in for nodes only on its own control plane", async () => {
  const { code, stderr } = await setpoint(["dev", "--stand-in", "--kubeconfig", cluster.kubeconfig]).ended;
  expect([code, stderr]).toEqual([2, expect.stringContaining("use it on the local control plane")]);
});
