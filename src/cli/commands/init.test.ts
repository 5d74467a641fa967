import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith, setpoint } from "../fixtures/cli.ts";

test("init makes an operator that loads, under a legal name taken from the folder", async () => {
  const cwd = folderWith();
  const { code, stdout, stderr } = await setpoint(["init", "Café Shop_2"], { cwd }).ended;
  expect([code, stdout.trim().split("\n").length]).toEqual([0, 7]);
  expect(stderr).toContain("cd 'Café Shop_2'");
  const printed = await setpoint(["manifests", "Café Shop_2", "--only", "namespace", "-o", "json"], { cwd })
    .ended;
  expect(JSON.parse(printed.stdout).items[0].metadata.name).toBe("cafe-shop-2");
});

test("init writes nothing where an operator exists", async () => {
  const cwd = folderWith({ "operator.ts": "mine" });
  const { code, stderr } = await setpoint(["init"], { cwd }).ended;
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^error: operator\.ts exists.*\n$/)]);
  expect([readdirSync(cwd), readFileSync(join(cwd, "operator.ts"), "utf8")]).toEqual([
    ["operator.ts"],
    "mine",
  ]);
});

test("init keeps an existing package.json, and says what to add to it", async () => {
  const cwd = folderWith({ "package.json": "{}" });
  const { code, stderr } = await setpoint(["init"], { cwd }).ended;
  expect([code, readFileSync(join(cwd, "package.json"), "utf8")]).toEqual([0, "{}"]);
  expect(stderr).toMatch(/Kept your package\.json.*npm install \.\/vendor\/setpoint-.*vitest/s);
});

test("init takes back what it wrote when a later file fails", async () => {
  const cwd = folderWith({ vendor: "a file in the way" });
  const { code } = await setpoint(["init"], { cwd }).ended;
  expect([code, readdirSync(cwd)]).toEqual([1, ["vendor"]]);
});
