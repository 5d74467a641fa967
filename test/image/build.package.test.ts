import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { folderWith, MAIN, ROOT, setpoint, start } from "../../src/cli/fixtures/cli.ts";
import { writeProgramImage } from "../../src/packaging/image/programs.ts";
import { partsOf } from "../../src/packaging/oci/image.ts";
import { readArchive } from "../../src/packaging/oci/read-archive.ts";
import { parseReference } from "../../src/packaging/oci/reference.ts";
import { readTar } from "../../src/packaging/oci/tar.ts";
import { writeArchive } from "../../src/packaging/oci/write-archive.ts";
import {
  build,
  built,
  HOST,
  OTHER,
  operatorWith,
  serve,
  smallBase,
  smallImage,
  tarOf,
  unpacked,
} from "./fixtures/images.ts";

const node = (args: string[], env = {}) =>
  start(process.execPath, ["--enable-source-maps", ...args], { env }).ended;
const linux = process.platform === "linux";

const PROJECT = {
  "src/index.ts": operatorWith(
    '{ files: ["../chart"], scripts: { agent: "./agent.ts" } }',
    `import { shout, Theirs } from "shouting";
import { fail } from "./parts/fail.ts";
if (process.env.SHOW) console.log(shout(new URL("../chart/values.yaml", import.meta.url).pathname));
if (process.env.FAIL) fail();
class Own {}
const arrow = () => {};
if (process.env.NAMES) console.log(Own.name, arrow.name, Theirs.name);`,
  ),
  "src/parts/fail.ts":
    "type Unused = 1;\n\nexport function fail(): never {\n  throw new Error(import.meta.dirname);\n}\n",
  "src/agent.ts": "export default class {}",
  "chart/values.yaml": "a: 1\n",
  "chart/.git/config": "private",
  ".env": "private",
  "node_modules/shouting/package.json": '{ "name": "shouting", "version": "1.2.3", "license": "MIT" }',
  "node_modules/shouting/index.js":
    '/*! Keep this notice. */\nexports.shout = (text) => require("path").normalize(text) + "!"; class Theirs {} exports.Theirs = Theirs;',
};

it("makes a non-root image for amd64 and arm64, with an SBOM and only the declared files", async () => {
  const project = folderWith(PROJECT);
  const result = await build(project, await smallBase());
  const archive = await readArchive(join(project, "demo.tar"), folderWith());
  expect(result).toMatchObject({
    code: 0,
    stdout: `docker.io/library/demo:latest@${archive.descriptor.digest}\n`,
  });
  expect((await partsOf(archive)).map((part) => part.descriptor.platform?.architecture)).toEqual([
    "amd64",
    "arm64",
  ]);

  const { image, root, read, main } = await unpacked(join(project, "demo.tar"), {
    os: "linux",
    architecture: "arm64",
  });
  expect(read("nodejs/bin/node")).toBe("arm64");
  expect(image.config.config).toMatchObject({
    User: "65532:65532",
    Entrypoint: [
      "/nodejs/bin/node",
      "--enable-source-maps",
      "--max-semi-space-size=8",
      "/opt/setpoint/operator/main.mjs",
    ],
    Env: ["PATH=/opt/setpoint/bin:/nodejs/bin:/bin", "HOME=/tmp", "LANG=C"],
  });
  const top = image.layers.at(-1)!;
  const rights = new Set<string>();
  for await (const { header } of readTar(top.open(top.descriptor), "it"))
    rights.add(`${header.uid} ${header.mode?.toString(8)}`);
  expect([...rights].sort()).toEqual(["0 644", "0 755"]);
  expect(readdirSync(join(root, "app"), { recursive: true })).toEqual(["chart", "chart/values.yaml"]);
  expect(read("opt/setpoint/operator/main.mjs")).toContain("Keep this notice.");

  const { components } = JSON.parse(read("opt/setpoint/sbom.cdx.json"));
  const names = components.map(({ name }: { name: string }) => name);
  expect(names).toEqual(
    expect.arrayContaining(["registry.test/base:1", "setpoint", "zod", "/app/chart/values.yaml"]),
  );
  expect(names.filter((name: string) => /commander|esbuild|fast-check/.test(name))).toEqual([]);
  expect(components).toContainEqual(
    expect.objectContaining({ purl: "pkg:npm/shouting@1.2.3", licenses: [{ license: { name: "MIT" } }] }),
  );
  expect(read("opt/setpoint/operator/main.mjs.map")).not.toMatch(
    /dist\/(testing|cli\/(commands|load|program))\//,
  );

  const help = await node([main, "--help"], { SHOW: "1" });
  expect(help).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^\/app\/chart\/values.yaml!\n[^]*--leader-elect/),
  });
  expect((await node([main], { FAIL: "1" })).stderr).toMatch(
    /Error: \/app\/src\/parts\n\s+at fail \(\/app\/src\/parts\/fail.ts:4:9\)/,
  );
  expect((await node([main, "--help"], { NAMES: "1" })).stdout).toMatch(/^Own arrow Theirs\n/);
  expect(await node([main, "--nonsense"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--nonsense"),
  });
  expect(await node([main, "run"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("takes only flags"),
  });
});

it("holds zod's translations only for an operator that asks for them", async () => {
  const head = `import { z as zod } from "setpoint";
zod.config(zod.locales.fr());
console.log(zod.string().safeParse(1).error.issues[0].message);`;
  const [french, plain] = await Promise.all(
    [head, ""].map((each) => built(folderWith({ "operator.ts": operatorWith("{}", each) }))),
  );
  expect((await node([french.main, "--help"])).stdout).toMatch(/^Entrée invalide/);
  expect(readFileSync(plain.main, "utf8")).not.toContain(" invalide");
});

it("gives the same bytes from another folder, umask, time and copy of Setpoint", async () => {
  const files = {
    ...PROJECT,
    "index.ts": 'export { default } from "./src/index.ts";',
    "src/index.ts": PROJECT["src/index.ts"].replace(
      /\{ files.*\} \}(?= \}\))/,
      '{ files: ["chart"], scripts: { agent: "src/agent.ts" } }',
    ),
  };
  const [one, top] = [folderWith(files), folderWith({}, "elsewhere-")];
  const two = join(top, "deeper/down");
  cpSync(one, two, { recursive: true });
  chmodSync(join(two, "chart/values.yaml"), 0o600);
  utimesSync(join(two, "chart/values.yaml"), 1e9, 1e9);
  const copy = join(two, "node_modules/setpoint");
  for (const path of ["dist", "package.json"])
    cpSync(join(ROOT, path), join(copy, path), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  const base = linux ? "local" : await smallBase();
  const command = [
    process.execPath,
    join(copy, "dist/cli/main.js"),
    "build",
    join(two, "index.ts"),
    "--base",
    base,
  ];
  const env = { TZ: "Asia/Tokyo", LC_ALL: "C", USER: "someone", HOME: top };
  const [first, second] = await Promise.all([
    setpoint(["build", "index.ts", "--base", base], { cwd: one }).ended,
    start("sh", ["-c", 'umask 077; exec "$@"', "sh", ...command], { cwd: top, env }).ended,
  ]);
  expect(second).toEqual({ ...first, code: 0 });
  expect(readFileSync(join(one, "demo.tar")).equals(readFileSync(join(top, "demo.tar")))).toBe(true);
});

it("bundles CommonJS, and leaves a package's missing optional peer for it to miss", async () => {
  const { main } = await built(
    folderWith({
      "operator.cjs":
        'require("lazy"); exports.default = require("setpoint").operator({ name: "demo", controllers: [] });',
      "node_modules/lazy/index.js": 'exports.later = () => import("not-installed");',
    }),
  );
  expect(await node([main, "-h"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("operator demo"),
  });
});

it("copies a declared package with its data and the very versions that it depends on", async () => {
  const pack = (path: string, version: number, needs: string[], code: string) => ({
    [`node_modules/${path}/package.json`]: JSON.stringify({
      version: `${version}.0.0`,
      dependencies: Object.fromEntries(needs.map((name) => [name, "*"])),
    }),
    [`node_modules/${path}/index.js`]: `module.exports = { value: ${code} };`,
  });
  const { main } = await built(
    folderWith({
      "operator.ts": operatorWith(
        '{ packages: ["a", "d"] }',
        'import { value } from "a"; if (process.argv.includes("-h")) console.log(value, (await import("D".toLowerCase())).default.value);',
      ),
      ...pack(
        "a",
        1,
        ["b", "c"],
        '[require("fs").readFileSync(__dirname + "/data"), require("b").value, require("c").value].join()',
      ),
      "node_modules/a/data": "data",
      ...pack("b", 1, ["c", "a"], 'require("c").value'),
      ...pack("b/node_modules/c", 2, [], '"two"'),
      ...pack("c", 1, [], '"one"'),
      ...pack("d", 1, [], '"computed"'),
    }),
  );
  expect((await node([main, "-h"])).stdout).toMatch(/^data,two,one computed\n/);
});

describe.runIf(linux)("native add-ons and programs", () => {
  // Its add-on is in an optional package for each platform, and is loaded by a computed name.
  const head = `import { transform } from "lightningcss";
console.log(transform({ filename: "a", code: Buffer.from("a { color: #ff0000 }"), minify: true }).code.toString());`;
  const withAddOn = (image: string) => {
    const project = folderWith({ "operator.ts": operatorWith(image, head) });
    symlinkSync(join(ROOT, "node_modules"), join(project, "node_modules"));
    return project;
  };

  it("runs a declared add-on, and refuses it for a platform that it is not built for", async () => {
    const project = withAddOn('{ packages: ["lightningcss"] }');
    expect((await node([(await built(project)).main, "-h"])).stdout).toMatch(/^a\{color:red\}/);
    expect((await build(project, await smallBase())).stderr).toContain(
      `lightningcss has no native add-on for ${OTHER}`,
    );
  });

  it("names an undeclared add-on and the remedy", async () => {
    const project = withAddOn("{}");
    expect(await build(project, await smallBase())).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('declare it with operator({ image: { packages: ["lightningcss"] } })'),
    });
    expect(existsSync(join(project, "demo.tar"))).toBe(false);
  });

  it("refuses a program that would not run on the platform or the base", async () => {
    const [base, project] = [
      await smallBase(),
      folderWith({ "operator.ts": operatorWith('{ programs: { cat: "cat" } }') }),
    ];
    expect((await build(project, base)).stderr).toContain(
      `is for ${HOST}, not ${OTHER}: give a path for each platform`,
    );
    expect(
      readFileSync(join((await built(project, base)).root, "opt/setpoint/bin/cat")).equals(
        readFileSync("/bin/cat"),
      ),
    ).toBe(true);
    writeFileSync(
      join(project, "operator.ts"),
      operatorWith(`{ programs: { bash: { "${HOST}": "/bin/bash" } } }`),
    );
    expect((await build(project, base, ["--platform", HOST])).stderr).toMatch(
      /needs lib.*, which the base may lack/,
    );
    expect((await build(project, base, ["--platform", OTHER])).stderr).toContain(`has no path for ${OTHER}`);
  });
});

describe("bad input", () => {
  async function refused(project: string, base: string, args: string[], code: number, message: RegExp) {
    const [before, TMPDIR] = [readdirSync(project), folderWith()];
    const result = await build(project, base, args, { TMPDIR });
    expect(result.stderr.replace(/^(Building|Pushing) .*\n/gm, "")).toMatch(/^error: .*\n$/);
    expect(result).toMatchObject({ code, stdout: "", stderr: expect.stringMatching(message) });
    expect([readdirSync(project), readdirSync(TMPDIR)]).toEqual([before, []]);
  }
  const plain = () => folderWith({ "operator.ts": operatorWith() });

  it.each([
    [["--push"], /--push needs the image's name/],
    [["-t", "Demo"], /--tag "Demo" is not an image's name/],
    [["--platform", "windows/amd64"], /is not a platform/],
    [["--out", "operator.ts"], /would replace operator.ts/],
  ])("takes %j for a wrong call", (args, message) => refused(plain(), "./unread.tar", args, 2, message));

  it.each([
    ['{ programs: { helm: "no-such-helm" } }', /"no-such-helm" is not on the PATH: install it/],
    ['{ programs: { tool: "./operator.ts" } }', /is not compiled for Linux/],
    ['{ files: ["chart"] }', /"chart" of image.files is not at/],
    ['{ files: ["."] }', /would publish the whole project/],
    ['{ file: ["a"] }', /"image" has no option "file"/],
    ['{ scripts: { agent: "./agent.ts" } }', /The script "agent" is not at/],
    ['{ packages: ["absent"] }', /absent of image.packages is not installed/],
  ])("refuses the declaration %s", async (image, message) =>
    refused(folderWith({ "operator.ts": operatorWith(image) }), await smallBase(), [], 1, message),
  );

  it("refuses a link that leads out of a declared folder", async () => {
    const project = folderWith({ "operator.ts": operatorWith('{ files: ["chart"] }'), ".env": "private" });
    mkdirSync(join(project, "chart"));
    symlinkSync("../.env", join(project, "chart/values"));
    await refused(project, await smallBase(), [], 1, /values is a link to nothing inside/);
  });

  it("refuses a base that is missing, leads out of its folder, or has no Node", async () => {
    const base = join(folderWith(), "base.tar");
    await refused(plain(), base, [], 1, /base.tar does not exist/);
    writeFileSync(base, await tarOf([{ name: "../../escaped", body: "x" }]));
    await refused(plain(), base, [], 1, /points outside its folder/);
    await writeArchive(base, (await smallImage(undefined, {})).manifest, { name: parseReference("a") });
    await refused(plain(), base, [], 1, /has no Node/);
  });

  it("names the way to build offline, and writes no archive when the push fails", async () => {
    const { host } = await serve((request) => request.socket.destroy());
    await refused(plain(), `${host}/base`, [], 1, /Cannot reach the registry at .* pass --base local/);
    await refused(
      plain(),
      await smallBase(),
      ["--push", "-t", `${host}/a`, "--out", "a.tar"],
      1,
      /Cannot reach the registry/,
    );
  });

  it("leaves nothing when it is interrupted", async () => {
    const [project, TMPDIR] = [plain(), folderWith()];
    const { host } = await serve(() => {});
    const args = ["build", ".", "--base", await smallBase(), "--push", "-t", `${host}/a`, "--out", "a.tar"];
    const running = start(process.execPath, [MAIN, ...args], { cwd: project, env: { TMPDIR } });
    await running.next(/Pushing/);
    running.child.kill("SIGINT");
    expect((await running.ended).code).toBe(1);
    expect([readdirSync(project), readdirSync(TMPDIR)]).toEqual([["operator.ts"], []]);
  });
});

it("builds an operator that needs a program only on a base that has it", async () => {
  const project = folderWith({ "operator.ts": operatorWith('{ needs: ["ansible-playbook"] }') });
  for (const base of ["local", await smallBase()]) {
    const { code, stderr } = await build(project, base);
    expect([code, stderr]).toEqual([
      1,
      expect.stringContaining(`runs ansible-playbook, which the base ${base} lacks`),
    ]);
  }
  const base = join(folderWith(), "base.tar");
  const files = { "/usr/bin/node": "", "/usr/bin/ansible-playbook": "" };
  await writeProgramImage(base, { name: "registry.test/base:1", programs: {}, files });
  expect(await build(project, base)).toMatchObject({ code: 0 });
});
