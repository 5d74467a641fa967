import { chmodSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { folderWith, setpoint } from "../fixtures/cli.ts";
import { compile } from "./compile.ts";

const IMPORT = 'import { operator } from "setpoint";';
const EXPORT = 'export default operator({ name: "loaded", controllers: [] });';

async function load(cwd, path = ".", env = {}) {
  return setpoint(["manifests", path, "--only", "namespace", "-o", "json"], { cwd, env }).ended;
}

/** What the operator's file logged as it loaded. */
async function logged(cwd, path?) {
  const { code, stdout, stderr } = await load(cwd, path);
  expect({ code, stderr }).toMatchObject({ code: 0 });
  expect(JSON.parse(stdout).items[0].metadata.name).toBe("loaded");
  return stderr.trim();
}

test("a lone file in a read-only folder loads, and nothing is left there or in TMPDIR", async () => {
  const folder = folderWith({ "lone.ts": `\uFEFF${IMPORT}\r\nenum Size { Small }\r\n${EXPORT}\r\n` });
  const tmp = folderWith();
  chmodSync(folder, 0o555);
  const { code } = await load(folder, "lone.ts", { TMPDIR: tmp });
  chmodSync(folder, 0o755);
  expect([code, readdirSync(folder), readdirSync(tmp)]).toEqual([0, ["lone.ts"], []]);
});

test("files that PowerShell saved as UTF-16 load, and one in a legacy encoding is refused, not misread", async () => {
  const folder = folderWith();
  const save = (name, text, encoding) => writeFileSync(join(folder, name), text, encoding);
  const uses = 'import data from "./data.json"; import { word } from "./word.ts";';
  save(
    "operator.ts",
    `\uFEFF${IMPORT}${uses}console.error(word, data, typeof __dirname);${EXPORT}`,
    "utf16le",
  );
  save("data.json", '\uFEFF"día"', "utf16le");
  save("word.ts", '\uFEFFexport const word: string = "grüß";', "utf16le");
  expect(await logged(folder)).toBe("grüß día string");
  save("word.ts", '\nexport const word = "grüß";', "latin1");
  expect(await load(folder)).toMatchObject({
    code: 1,
    stderr: "error: word.ts:2: this is not UTF-8 text: save the file as UTF-8.\n",
  });
});

test.each(["module", "commonjs"])(
  "packages of both formats and tsconfig paths load in a %s project",
  async (type) => {
    const folder = folderWith({
      "package.json": JSON.stringify({ type }),
      "tsconfig.json": '{ /* mine */ "compilerOptions": { "paths": { "@lib/*": ["./lib/*"] } } }',
      "node_modules/modern/package.json": '{ "type": "module", "exports": { "import": "./a.js" } }',
      "node_modules/modern/a.js": "export const where = await Promise.resolve(import.meta.url);",
      "node_modules/old/package.json": '{ "main": "a.js", "module": "absent.js" }',
      "node_modules/old/a.js":
        'module.exports = Object.assign(() => "called", { ["ho" + "me"]: __dirname });',
      "node_modules/setpoint/index.js": 'throw new Error("not the running copy");',
      "lib/word.ts": 'export const word: string = "aliased";',
      "lib/old.cjs": 'exports.name = require("node:path").basename(__filename) + require("old")();',
      "lib/data.json": '{ "n": 7 }',
      "src/operator.ts": `${IMPORT}
      import { where } from "modern";
      import call, { home } from "old";
      import { word } from "@lib/word";
      import { name } from "../lib/old.cjs";
      import data from "../lib/data.json" with { type: "json" };
      const late = await import("../lib/word.js");
      const optional = await import("not-installed").catch(() => "optional");
      console.log(JSON.stringify([where, call(), home, word, name, data.n, late.word, optional]));
      ${EXPORT}`,
    });
    expect(JSON.parse(await logged(folder))).toEqual([
      pathToFileURL(join(folder, "node_modules/modern/a.js")).href,
      "called",
      join(folder, "node_modules/old"),
      "aliased",
      "old.cjscalled",
      7,
      "aliased",
      "optional",
    ]);
  },
);

test("import.meta and stack traces name each source file, even through a link", async () => {
  const folder = folderWith({
    "lib/note.txt": "from beside",
    "lib/read.ts": `import { readFileSync } from "node:fs";
      interface Unused { readonly a: string }
      export const note = readFileSync(new URL("./note.txt", import.meta.url), "utf8");
      export const trace = (): string => new Error().stack!.split("\\n")[1];`,
    "operator.ts": `${IMPORT}
      import { note, trace } from "./lib/read.ts";
      console.log(JSON.stringify([note, import.meta.dirname, "import.meta.url", trace()]));
      ${EXPORT}`,
  });
  const elsewhere = folderWith();
  symlinkSync(join(folder, "operator.ts"), join(elsewhere, "link.ts"));
  expect(JSON.parse(await logged(elsewhere, "link.ts"))).toEqual([
    "from beside",
    folder,
    "import.meta.url",
    expect.stringContaining(`${join(folder, "lib/read.ts")}:4:`),
  ]);
});

test("a CommonJS operator loads, and its open timer does not hold the command", async () => {
  const source = `setInterval(() => {}, 1000);
    exports.default = require("setpoint").operator({ name: "loaded", controllers: [] });`;
  expect(await logged(folderWith({ "operator.cjs": source }))).toBe("");
});

test.each([
  ["a syntax error", "\nconst = 1;", /^operator\.ts:2:7: Expected identifier/],
  ["a missing package", 'import "absent";', /^operator\.ts:1:8: Cannot find "absent": install the package/],
  [
    "a missing file",
    'import "./absent.ts";',
    /^operator\.ts:1:8: Cannot find "\.\/absent\.ts": check the path/,
  ],
  ["a wrong subpath", 'import "setpoint/kind";', /There is no "setpoint\/kind".* setpoint\/kinds/],
  [
    "a wrong name",
    'import { nope } from "setpoint"; nope();',
    /^operator\.ts failed to load: .*'setpoint.*'nope'/,
  ],
  [
    "a throw",
    '\n\nthrow new Error("one\\n\\u001b[2Jtwo");',
    /^operator\.ts:3:7 failed to load: one \\u001b\[2Jtwo$/,
  ],
  ["a throw of no error", "throw null;", /^operator\.ts failed to load: null$/],
  [
    "a stray rejection",
    `${IMPORT}\nPromise.reject(new Error("stray"));${EXPORT}`,
    /^operator\.ts:2:\d+ .*stray$/,
  ],
  [
    "a bad declaration",
    `${IMPORT}\noperator({ name: "A" });`,
    /^operator\.ts:2:1 failed to load: The operator "A"/,
  ],
  ["an endless await", "await new Promise(() => {});", /top-level await can never finish/],
  ["an empty file", "", /^operator\.ts has no default export: end it with "export default operator/],
  ["no default export", "export const a = 1;", /^operator\.ts has no default export/],
  ["a wrong default export", 'export default { name: "a" };', /default export that is not an operator/],
])("%s gives one clear line", async (_, source, expected) => {
  const { code, stdout, stderr } = await load(folderWith({ "operator.ts": source }));
  expect([code, stdout]).toEqual([1, ""]);
  expect(stderr).toMatch(/^error: .*\n$/);
  expect(stderr.slice("error: ".length, -1)).toMatch(expected);
});

test.each([
  ["absent.ts", "absent.ts does not exist"],
  [".", 'operator.yaml or hooks.yaml: name the operator\'s file, or start one with "setpoint init"'],
  ["a.yaml", "error: a.yaml holds no operator: give a watches.yaml"],
  ["a.txt", "a.txt is not a TypeScript, JavaScript or YAML file"],
])("the path %s is refused with its remedy", async (path, expected) => {
  const { code, stderr } = await load(folderWith({ "a.yaml": "", "a.txt": "" }), path);
  expect([code, stderr]).toEqual([1, expect.stringContaining(expected)]);
});

test("a compilation that ends does not stop another that is under way", async () => {
  const chain = Array.from({ length: 30 }, (_, at) => [`${at}.ts`, `export * from "./${at + 1}.ts";`]);
  const folder = folderWith({ ...Object.fromEntries(chain), "30.ts": 'export const end = "the end";' });
  const outputs = ["0", "30"].map(async (name) => {
    await compile(join(folder, `${name}.ts`), join(folder, `${name}.mjs`));
    return readFileSync(join(folder, `${name}.mjs`), "utf8");
  });
  expect(await Promise.all(outputs)).toEqual(Array(2).fill(expect.stringContaining("the end")));
});
