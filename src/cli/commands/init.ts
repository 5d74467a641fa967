import { lstatSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { ENGINE_FILES } from "../../engines/files/locate.ts";
import type { Scaffold } from "../../engines/files/project.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { shellWord } from "../../wire/text.ts";
import { packOwnCopy } from "../init/archive.ts";
import { engineProjectFiles, engineScaffold, type InitFlags } from "../init/engines.ts";
import { projectFiles, SCRIPTS, sourceFiles, TOOLS } from "../init/template.ts";
import { statOf } from "../load/locate.ts";
import { ownPackage } from "../package.ts";
import { print, say } from "../terminal.ts";

export async function init(folder: string, flags: InitFlags = {}): Promise<void> {
  if (statOf(folder)?.isFile()) throw new SetpointError(`${folder} is a file: name a folder.`);
  const name = operatorName(basename(resolve(folder)));
  const scaffold = await engineScaffold(name, flags);
  const steps = scaffold ? startEngine(folder, name, scaffold) : await startTypeScript(folder, name);
  if (resolve(folder) !== process.cwd()) steps.unshift(`cd ${shellWord(folder)}`);
  say("", "Next:", ...steps.map((step) => `  ${step}`));
}

function refuseAny(folder: string, paths: readonly string[]): void {
  const clash = paths.map((path) => join(folder, path)).find(present);
  if (clash) throw new SetpointError(`${clash} exists, so nothing was written: choose another folder.`);
}

/** Writes those that do not exist, and returns the paths of the others. */
function writeMissing(folder: string, files: Scaffold): string[] {
  const kept = Object.keys(files).filter((path) => present(join(folder, path)));
  const fresh = Object.entries(files).filter(([path]) => !kept.includes(path));
  writeAll(folder, fresh);
  for (const [path] of fresh) print(join(folder, path));
  for (const path of kept) say(`Kept your ${join(folder, path)} as it is.`);
  return kept;
}

/** Returns the commands to run next. */
function startEngine(folder: string, name: string, scaffold: Scaffold): string[] {
  const general = engineProjectFiles(name);
  const own = Object.keys(scaffold).filter((path) => !Object.hasOwn(general, path));
  // Beside another operator, the folder would stand for only one of the two.
  refuseAny(folder, [...own, ...ENGINE_FILES, "operator.ts"]);
  writeMissing(folder, { ...scaffold, ...general, ...scaffold });
  return [Object.hasOwn(scaffold, "README.md") ? "cat README.md" : "setpoint dev"];
}

async function startTypeScript(folder: string, name: string): Promise<string[]> {
  const own = ownPackage();
  const exists = (path: string): boolean => present(join(folder, path));
  refuseAny(folder, Object.keys(sourceFiles(name)));

  const archive = `vendor/setpoint-${own.version}.tgz`;
  const installed = exists("package.json") && exists("node_modules/setpoint");
  const kept = writeMissing(folder, {
    ...sourceFiles(name),
    ...projectFiles(name, archive, own),
    ...(!installed && { [archive]: await packOwnCopy() }),
  });
  const tools = TOOLS.map((tool) => shellWord(`${tool}@${own.devDependencies[tool]}`)).join(" ");
  const steps = kept.includes("package.json")
    ? [`npm install --save-dev ${tools}`, `npx ${SCRIPTS.test}`, `npx ${SCRIPTS.dev}`]
    : ["npm install", "npm test", "npm run dev"];
  if (kept.includes("package.json") && !installed) steps.unshift(`npm install ./${archive}`);
  return steps;
}

/** A name from the folder's that suits both npm and Kubernetes. */
function operatorName(folder: string): string {
  const words =
    folder
      .normalize("NFKD")
      .replace(/\p{M}/gu, "")
      .toLowerCase()
      .match(/[a-z0-9]+/g) ?? [];
  const name = words.join("-").slice(0, 63).replace(/-$/, "");
  return name === "" || name === "setpoint" ? "my-operator" : name;
}

/** Whether anything has the path, even a link that points nowhere. */
function present(path: string): boolean {
  try {
    lstatSync(path);
    return true;
  } catch {
    return false;
  }
}

/** Writes all the files or none, and never over one that exists. */
function writeAll(folder: string, files: readonly [string, string | Uint8Array][]): void {
  const made: string[] = [];
  try {
    for (const [path, content] of files) {
      const file = join(folder, path);
      const top = mkdirSync(dirname(file), { recursive: true });
      if (top) made.push(top);
      writeFileSync(file, content, { flag: "wx" });
      made.push(file);
    }
  } catch (error) {
    for (const path of made) rmSync(path, { recursive: true, force: true });
    throw new SetpointError(`Cannot write the project (${messageOf(error)}): choose a writable folder.`);
  }
}
