import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith, setpoint } from "../../../src/cli/fixtures/cli.ts";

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
