import { existsSync, readdirSync } from "node:fs";
import { dirname } from "node:path";
import { afterAll, expect, test } from "vitest";
import { connect } from "../../client/index.ts";
import { Namespace } from "../../kinds/index.ts";
import { eventually } from "../../testing/index.ts";
import { clusterDown } from "../../testing/local/down.ts";
import { folderOf, readRecord } from "../../testing/local/record.ts";
import { settingOf } from "../../testing/programs/find.ts";
import { processesUsing, setpoint } from "../fixtures/cli.ts";

const NAME = `plane-${process.pid}`;
const folder = folderOf(NAME, settingOf());
afterAll(() => clusterDown(folder));
const cluster = (...args) => setpoint(["cluster", ...args, "--name", NAME]).ended;

test("with no nodes, up gives a control plane that outlasts the command, and down leaves nothing", async () => {
  const [first, second] = await Promise.all([cluster("up"), cluster("up")]);
  expect([first.code, second.code, dirname(first.stdout), second.stdout]).toEqual([
    0,
    0,
    folder,
    first.stdout,
  ]);
  const client = await connect({ kubeconfig: first.stdout.trim() });
  expect((await client.get(Namespace, "default")).status?.phase).toBe("Active");
  client.close();
  expect(await cluster("load", "busybox")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("--nodes 1"),
  });

  expect((await cluster("down")).code).toBe(0);
  await eventually(() => processesUsing(folder).length === 0);
  expect(existsSync(folder)).toBe(false);
  expect(await cluster("down")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("There is no cluster"),
  });
});

test("after a crash, its programs end and down removes the rest", async () => {
  await cluster("up");
  process.kill(readRecord(folder).pid, "SIGKILL");
  await eventually(() => processesUsing(folder).length === 0);
  expect(readdirSync(folder)).toContain("kubeconfig");
  await cluster("down");
  expect(existsSync(folder)).toBe(false);
});

test.each([
  ["up", "--nodes", "-1"],
  ["up", "--nodes", "17"],
  ["up", "--nodes", "two"],
  ["down", "--name", "../programs"],
  ["load"],
])("cluster %s %s %s is a wrong call", async (...args) => {
  expect(await setpoint(["cluster", ...args]).ended).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^error: .*\n$/),
  });
});
