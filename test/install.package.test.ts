import { cpSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, expect, test } from "vitest";
import { folderWith, ROOT, start } from "../src/cli/fixtures/cli.ts";
import { shippedOperators } from "../src/cli/load/shipped.ts";
import { Deployment, Pod } from "../src/kinds/index.ts";
import { eventually, testCluster } from "../src/testing/index.ts";
import { readYaml } from "../src/wire/yaml.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());

const SOURCES = [
  "package.json",
  "package-lock.json",
  ".npmrc",
  ".gitignore",
  "tsconfig.json",
  "tsconfig.build.json",
  "scripts/build-console.mjs",
  "src",
  "operators",
];
const INSTALL = ["install", "--no-audit", "--no-fund", "--prefer-offline"];
const LONG = { timeout: 400_000 };
const folder = (files = {}) => folderWith(files, "setpoint-package-");

async function run(cwd, program, ...args) {
  // Left in, these would make a nested git or vitest take itself for part of the outer one.
  const outer = Object.keys(process.env).filter((name) =>
    /^(GIT_(DIR|INDEX_FILE|WORK_TREE)|VITEST.*)$/.test(name),
  );
  const env = {
    ...Object.fromEntries(outer.map((name) => [name, undefined])),
    SETPOINT_TEST_KUBECONFIG: cluster.kubeconfig,
  };
  const { code, stdout, stderr } = await start(program, args, { cwd, env }).ended;
  expect(code, `${program} ${args.join(" ")}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}

/** The working tree's sources, so that packing builds a copy and leaves this checkout's dist/ alone. */
function copyOfSources() {
  const copy = folder();
  for (const path of SOURCES) cpSync(join(ROOT, path), join(copy, path), { recursive: true });
  return copy;
}

async function firstScreenRunsAfterInstalling(what, group) {
  // Its own group keeps its CRD apart from the example's own test.
  const source = readFileSync(join(ROOT, "examples/website/operator.ts"), "utf8").replace(
    "example.com",
    group,
  );
  const project = folder({ "package.json": "{}", "operator.ts": source });
  await run(project, "npm", ...INSTALL, what);
  const types = ["--types", "node", "--typeRoots", join(ROOT, "node_modules/@types")];
  await run(
    project,
    join(ROOT, "node_modules/.bin/tsc"),
    "--noEmit",
    "--strict",
    "--module",
    "nodenext",
    ...types,
    "operator.ts",
  );

  const setpoint = join(project, "node_modules/.bin/setpoint");
  const crds = await run(project, setpoint, "manifests", "operator.ts", "--only", "crds", "-o", "json");
  await cluster.install(...JSON.parse(crds).items);
  const { name, client } = await cluster.namespace();
  const operator = start(setpoint, ["run", "operator.ts", "-n", name], {
    cwd: project,
    env: { KUBECONFIG: cluster.kubeconfig },
  });
  await client.applyObject({
    apiVersion: `${group}/v1`,
    kind: "Website",
    metadata: { name: "a" },
    spec: { image: "web:1" },
  });
  expect((await eventually(() => client.get(Deployment, "a"))).spec.replicas).toBe(1);
  operator.child.kill("SIGTERM");
  expect((await operator.ended).code).toBe(0);
  return { project, setpoint };
}

/** Loading and bundling show that all which they import was packed, or is a dependency. */
async function shippedOperatorsWorkByName(project, setpoint) {
  const packed = readdirSync(join(project, "node_modules/setpoint/operators"), { recursive: true });
  expect(packed.filter((path) => /\.test\.ts$|fixtures/.test(path))).toEqual([]);
  const names = [...shippedOperators().keys()];
  expect(names).toContain("etcd");
  for (const name of names) {
    expect(packed).toContain(join(name, "samples/basic.yaml"));
    expect(await run(project, setpoint, "manifests", name)).toContain(`group: ${name}.setpoint.dev`);
  }
  expect(await run(project, setpoint, "build", "etcd", "--base", "local")).toMatch(/etcd-operator.*@sha256:/);

  const crds = await run(project, setpoint, "manifests", "etcd", "--only", "crds", "-o", "json");
  await cluster.install(...JSON.parse(crds).items);
  const { name, client } = await cluster.namespace();
  const etcd = start(setpoint, ["run", "etcd", "-n", name], {
    cwd: project,
    env: { KUBECONFIG: cluster.kubeconfig },
  });
  const sample = join(project, "node_modules/setpoint/operators/etcd/samples/basic.yaml");
  await client.applyObject(readYaml(readFileSync(sample), sample)[0]);
  expect((await eventually(() => client.get(Pod, "basic-0"))).spec.containers[0].name).toBe("etcd");
  etcd.child.kill("SIGTERM");
  expect((await etcd.ended).code).toBe(0);
}

test("from npm pack, the first screen and a shipped operator run, and init stands alone", LONG, async () => {
  const copy = copyOfSources();
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  const tarball = (await run(copy, "npm", "pack", "--silent")).trim().split("\n").at(-1);
  const { project, setpoint } = await firstScreenRunsAfterInstalling(join(copy, tarball), "pack.example.com");
  await shippedOperatorsWorkByName(project, setpoint);

  await run(project, setpoint, "init", "made");
  const moved = join(folder(), "my project");
  renameSync(join(project, "made"), moved);
  rmSync(project, { recursive: true });
  await run(moved, "npm", ...INSTALL);
  await run(moved, "npm", "run", "typecheck");
  expect(await run(moved, "npm", "test")).toMatch(/2 passed/);
});

test("from a local git URL, the first screen and a shipped operator run", LONG, async () => {
  const copy = copyOfSources();
  await run(copy, "git", "init", "--quiet");
  await run(copy, "git", "add", "--all");
  const author = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  await run(copy, "git", ...author, "commit", "--quiet", "--no-verify", "--message", "Sources");
  const { project, setpoint } = await firstScreenRunsAfterInstalling(
    `git+${pathToFileURL(copy).href}`,
    "git.example.com",
  );
  await shippedOperatorsWorkByName(project, setpoint);
});
