import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../src/testing/fixtures/sandbox.ts";

function check(files: Record<string, string>) {
  const root = scratch();
  const all = { "package.json": '{"exports": {".": "", "./kinds": ""}}', ...files };
  for (const [path, text] of Object.entries(all)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  const { status, stderr } = spawnSync(process.execPath, ["scripts/check-layers.mjs", root], {
    encoding: "utf8",
  });
  return { status, problems: stderr.split("\n").filter(Boolean).sort() };
}

test("imports that point down pass, as do tests and code inside strings", () => {
  const result = check({
    "src/index.ts": 'export * from "./runtime/a.ts";',
    "src/runtime/a.ts":
      'import "../wire/b.ts"; // process.env\nexport const text = `import "../cli/c.ts"; process.env`;',
    "src/wire/b.test.ts": 'import "../testing/index.ts"; process.env.X;',
    "src/client/environment.ts": "export const env = process.env;",
    "examples/a/operator.ts": 'import "setpoint"; import "setpoint/kinds"; import "./helper.ts";',
  });
  expect(result).toEqual({ status: 0, problems: [] });
});

test("each kind of violation fails the check, by name", () => {
  const result = check({
    "src/index.ts": 'export * from "./runtime/a.ts";',
    "src/runtime/a.ts": 'export const load = () => import("esbuild");',
    "src/cache/lazy.ts": 'await import("../cli/main.ts");',
    "src/client/typed.ts": 'import type {\n  A,\n} from "../runtime/a.ts";',
    "src/kinds/a.ts": 'import "./fixtures/b.ts";',
    "src/new/a.ts": "",
    "src/wire/direct.ts": 'export const home = process["env"].HOME;',
    "src/wire/imported.ts": 'import { env } from "node:process";',
    "src/wire/unpacked.ts": "export const { env } = process;",
    "bench/a.ts": 'import "setpoint/cache";',
    "examples/a/operator.ts": 'import "../../src/index.ts";',
  });
  const starts = [
    "A running operator would load esbuild: src/index.ts > src/runtime/a.ts > esbuild",
    "bench/a.ts imports setpoint/cache",
    "examples/a/operator.ts imports src/index.ts",
    "src/cache/lazy.ts imports src/cli/main.ts, which is in a higher layer",
    "src/client/typed.ts imports src/runtime/a.ts, which is in a higher layer",
    "src/kinds/a.ts imports src/kinds/fixtures/b.ts, which is not published",
    "src/new/a.ts is in no layer",
    "src/wire/direct.ts reads process.env",
    "src/wire/imported.ts reads process.env",
    "src/wire/unpacked.ts reads process.env",
  ];
  expect(result).toEqual({ status: 1, problems: starts.map((start) => expect.stringContaining(start)) });
});
