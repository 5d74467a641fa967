import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith, setpoint } from "../../../src/cli/fixtures/cli.ts";
import { engineOperator } from "../../../src/engines/index.ts";

test.each([
  [["--kudo", "--hook"], 2, "--kudo and --hook do not go together"],
  [["--kind", "Web"], 2, "are for --helm"],
  [["--hook", "--kind", "my web"], 2, "--kind"],
  [["--ansible", "--api-version", "v1/x"], 2, "--api-version"],
  [["--helm", "absent"], 1, "absent"],
])("init %j is refused, and writes nothing", async (flags, expected, cause) => {
  const cwd = folderWith();
  const { code, stderr } = await setpoint(["init", "web", ...flags], { cwd }).ended;
  expect([code, stderr, readdirSync(cwd)]).toEqual([expected, expect.stringContaining(cause), []]);
});

test("init keeps a README, and makes no second operator in a folder", async () => {
  const cwd = folderWith({ "README.md": "mine" });
  expect((await setpoint(["init", "--kudo"], { cwd }).ended).code).toBe(0);
  expect(readFileSync(join(cwd, "README.md"), "utf8")).toBe("mine");
  const before = readdirSync(cwd);
  for (const flags of [["--hook"], []]) {
    const { code, stderr } = await setpoint(["init", ...flags], { cwd }).ended;
    expect([code, stderr, readdirSync(cwd)]).toEqual([
      1,
      expect.stringContaining("nothing was written"),
      before,
    ]);
  }
});

test("one watches.yaml may hold a chart and a role, even for kinds that differ only in group", async () => {
  const cwd = folderWith({
    "watches.yaml": `- { group: a.example.com, version: v1, kind: Web, chart: chart }
- { group: b.example.com, version: v1, kind: Web, role: web }`,
    "chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0",
    "roles/web/tasks/main.yml": "[]",
  });
  const { code, stdout, stderr } = await setpoint(["manifests", "watches.yaml"], { cwd }).ended;
  expect(code, stderr).toBe(0);
  expect(stdout.match(/(?<=name: webs\.).*/g)).toEqual(["a.example.com", "b.example.com"]);
  const { controllers } = await engineOperator(cwd);
  expect(controllers.map(({ name }) => name)).toEqual(["web", expect.stringMatching(/^web-[\da-f]{8}$/)]);
});
