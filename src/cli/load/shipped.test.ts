import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { unpackTar } from "modern-tar";
import { expect, test } from "vitest";
import { folderWith, ROOT, start, write } from "../fixtures/cli.ts";

const named = (name) => `import { operator } from "setpoint";
export default operator({ name: "${name}", controllers: [] });`;

const SHIPPED = {
  "operators/lamp/operator.ts": `import { readFileSync } from "node:fs";
import { operator } from "setpoint";
const name = readFileSync(new URL("data/name.txt", import.meta.url), "utf8");
export default operator({ name, controllers: [], image: { files: ["data"], scripts: { wick: "wick.ts" } } });`,
  "operators/lamp/data/name.txt": "lamp-operator",
  "operators/lamp/wick.ts": "console.log(import.meta.url);",
  "operators/lamp/lamp.cluster.test.ts": "",
  "operators/lamp/deep/fixtures/oil.yaml": "",
  "operators/notes/README.md": "",
};

/** A copy of the built package at `place` in a new folder, which ships the operator lamp. */
function copyAt(place) {
  const cwd = folderWith();
  const root = join(cwd, place);
  for (const path of ["dist", "package.json"])
    cpSync(join(ROOT, path), join(root, path), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(root, "node_modules"));
  write(root, SHIPPED);
  const run = (...args) => start(process.execPath, [join(root, "dist/cli/main.js"), ...args], { cwd }).ended;
  return { cwd, root, run };
}

test("a shipped operator is found by name, with Setpoint's version, unless a path has that name", async () => {
  const { cwd, run } = copyAt("node_modules/setpoint");
  const nameOf = async (path) =>
    JSON.parse((await run("manifests", path, "--only", "namespace", "-o", "json")).stdout).items[0].metadata
      .name;
  expect(await nameOf("lamp")).toBe("lamp-operator");
  expect((await run("manifests", "notes")).stderr).toMatch(/notes does not exist: .*, or one of lamp\.\n$/);
  await run("manifests", "lamp", "--format", "helm", "--image", "lamp:1");
  const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  expect(readFileSync(join(cwd, "charts/lamp-operator/Chart.yaml"), "utf8")).toContain(version);

  write(cwd, { "lamp/notes.txt": "" });
  expect((await run("manifests", "lamp")).stderr).toMatch(/has no operator\.ts.*the shipped operator lamp/);
  write(cwd, { "lamp/operator.ts": named("mine") });
  expect(await nameOf("lamp")).toBe("mine");
});

test("its image is the same from an installed package as from a clone", async () => {
  const build = (place) => copyAt(place).run("build", "lamp", "--base", "local");
  const [installed, cloned] = await Promise.all([build("node_modules/setpoint"), build("clone")]);
  expect(installed).toMatchObject({ code: 0, stdout: expect.stringContaining("@sha256:") });
  expect(installed.stdout).toBe(cloned.stdout);
});

test("npm pack and init both take it without its tests and fixtures", async () => {
  const { cwd, root, run } = copyAt("clone");
  const wanted = Object.keys(SHIPPED)
    .filter((path) => !/test|fixtures/.test(path))
    .sort();
  const shipped = (paths) => paths.filter((path) => path.startsWith("operators/")).sort();

  const own = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  write(root, { "package.json": JSON.stringify({ ...own, scripts: {} }) });
  const [packed] = JSON.parse(execFileSync("npm", ["pack", "--dry-run", "--json"], { cwd: root }));
  expect(shipped(packed.files.map(({ path }) => path))).toEqual(wanted);

  await run("init", "made");
  const entries = await unpackTar(gunzipSync(readFileSync(join(cwd, "made/vendor", packed.filename))));
  expect(shipped(entries.map(({ header }) => header.name.replace("package/", "")))).toEqual(wanted);
});
