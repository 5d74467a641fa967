// Checks which code may import which. Takes the project's root, by default this checkout.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { posix } from "node:path";
import { fileURLToPath } from "node:url";
import { transformSync } from "esbuild";
import { parseAst } from "vitest/node";

/** From the top down. A folder imports from its own row and those below. */
const LAYERS = [
  ["cli", "console"],
  ["lifecycle", "metering"],
  ["testing"],
  ["packaging", "audit"],
  ["engines"],
  ["stateful"],
  ["index.ts"],
  ["runtime", "webhooks"],
  ["cache"],
  ["client"],
  ["schema", "kinds"],
  ["wire"],
];
const USERS = ["examples", "bench", "operators"];
const ENVIRONMENT = "src/client/environment.ts";
const NOT_IN_AN_OPERATOR = /^(src\/(cli|testing|packaging)\/|esbuild($|\/))/;
const TYPE_IMPORT =
  /^\s*(?:import|export)\s+type\b[^;"']*\bfrom\s*["']([^"']+)["']|\btypeof import\(["']([^"']+)["']\)/gm;

process.chdir(process.argv[2] ?? fileURLToPath(new URL("..", import.meta.url)));
const { exports = {} } = JSON.parse(readFileSync("package.json", "utf8"));
const entries = Object.keys(exports).map((subpath) => posix.join("setpoint", subpath));
const modules = new Map(["src", ...USERS].flatMap(filesIn).map((file) => [file, read(file)]));
const problems = [...modules].flatMap(([file, module]) =>
  (file.startsWith("src/") ? sourceProblems(file, module) : userProblems(file, module)).map(
    (problem) => `${file} ${problem}.`,
  ),
);
problems.push(...weightProblems(["src/index.ts"], new Set()));

for (const problem of new Set(problems)) console.error(problem);
if (problems.length === 0) console.log(`The layers hold in ${modules.size} files.`);
process.exitCode = problems.length === 0 ? 0 : 1;

function filesIn(folder) {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = `${folder}/${entry.name}`;
    if (entry.isDirectory()) return entry.name === "node_modules" ? [] : filesIn(path);
    return /\.m?[jt]s$/.test(path) && !path.endsWith(".d.ts") ? [path] : [];
  });
}

function isTest(file) {
  return /\.test\.ts$|\/fixtures\//.test(file);
}

/** Reads the syntax tree, so that code inside a string or a comment does not count. */
function read(file) {
  const text = readFileSync(file, "utf8");
  const tsconfigRaw = { compilerOptions: { verbatimModuleSyntax: true } };
  const { code } = transformSync(text, { loader: "ts", target: "es2023", tsconfigRaw, sourcefile: file });
  const loads = [];
  let readsEnvironment = false;
  const isProcess = (node) => (node?.property ?? node)?.name === "process";
  const isEnv = (node) => (node?.name ?? node?.value) === "env";
  const visit = (node) => {
    if (typeof node !== "object" || node === null) return;
    const source = node.source?.value;
    if (typeof source === "string") loads.push(source);
    readsEnvironment ||=
      (isProcess(node.object) && isEnv(node.property)) ||
      (isProcess(node.init) && node.id.properties?.some(({ key }) => isEnv(key))) ||
      (/^(node:)?process$/.test(source) && node.specifiers?.some(({ imported }) => isEnv(imported)));
    Object.values(node).forEach(visit);
  };
  visit(parseAst(code));
  const types = [...text.matchAll(TYPE_IMPORT)].map((match) => match[1] ?? match[2]);
  const resolve = (name) => (name.startsWith(".") ? posix.join(posix.dirname(file), name) : name);
  return {
    loads: loads.map(resolve),
    imports: [...loads, ...types].filter((name) => !isBuiltin(name)).map(resolve),
    readsEnvironment,
  };
}

function rowOf(file) {
  return LAYERS.findIndex((row) => row.includes(file.split("/")[1]));
}

function sourceProblems(file, { imports, readsEnvironment }) {
  if (isTest(file)) return [];
  if (rowOf(file) < 0) return ["is in no layer: add its folder to scripts/check-layers.mjs"];
  const found = imports.flatMap((target) => {
    if (/^setpoint($|\/)/.test(target)) return `imports ${target}: use a relative path inside src/`;
    if (isTest(target) || [...USERS, "test", "scripts"].includes(target.split("/")[0]))
      return `imports ${target}, which is not published`;
    return target.startsWith("src/") && rowOf(target) < rowOf(file)
      ? `imports ${target}, which is in a higher layer`
      : [];
  });
  if (readsEnvironment && file !== ENVIRONMENT)
    found.push(`reads process.env: call environment() from ${ENVIRONMENT}`);
  return found;
}

function userProblems(file, { imports }) {
  return imports
    .filter(
      (target) =>
        /^(src|dist)\//.test(target) || (target.startsWith("setpoint/") && !entries.includes(target)),
    )
    .map((target) => `imports ${target}: use only "setpoint" and its subpaths`);
}

/** What the root entry would make every running operator load. */
function weightProblems(chain, seen) {
  const file = chain.at(-1);
  if (NOT_IN_AN_OPERATOR.test(file)) return [`A running operator would load ${file}: ${chain.join(" > ")}.`];
  if (seen.has(file)) return [];
  seen.add(file);
  return (modules.get(file)?.loads ?? []).flatMap((target) => weightProblems([...chain, target], seen));
}
