// Brings a checkout up to date: packages, then the build. It needs nothing but Node.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const [major, minor] = process.versions.node.split(".").map(Number);
if (major < 20 || (major === 20 && minor < 19))
  fail(`This is Node ${process.versions.node}: install 20.19 or later.`);

if (!packagesMatchLock()) {
  console.error("Installing packages");
  npm("ci", "--include=dev", "--include=optional", "--ignore-scripts", "--no-audit", "--no-fund");
}

const STAMP = "node_modules/.setpoint-build";
if (!existsSync(STAMP) || readFileSync(STAMP, "utf8") !== buildState()) {
  console.error("Building");
  npm("run", "--silent", "build");
  writeFileSync(STAMP, buildState());
}

function fail(message) {
  console.error(message);
  process.exit(1);
}

function npm(...args) {
  const { status, error } = spawnSync("npm", args, { stdio: ["ignore", 2, 2] });
  if (status !== 0) fail(`"npm ${args.join(" ")}" failed: ${error?.message ?? "see its output above"}.`);
}

/** npm records what it installed only once it has finished, so an interrupted install does not match. */
function packagesMatchLock() {
  const packagesOf = (file) => JSON.parse(readFileSync(file, "utf8")).packages;
  if (!existsSync("node_modules/.package-lock.json")) return false;
  const installed = packagesOf("node_modules/.package-lock.json");
  return Object.entries(packagesOf("package-lock.json")).every(([path, { version, optional }]) => {
    if (path === "" || (optional && !installed[path])) return true;
    return installed[path]?.version === version && existsSync(path);
  });
}

/** A digest of the build's input and output, so that a change to either builds again. */
function buildState() {
  const filesIn = (folder) =>
    existsSync(folder)
      ? readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
          entry.isDirectory() ? filesIn(join(folder, entry.name)) : join(folder, entry.name),
        )
      : [];
  const settings = ["package.json", "package-lock.json", "tsconfig.json", "tsconfig.build.json"];
  const hash = createHash("sha256");
  for (const file of [...settings, ...filesIn("src"), ...filesIn("dist")].sort((a, b) =>
    a.localeCompare(b),
  )) {
    if (!file.endsWith(".test.ts")) hash.update(`${file}\0`).update(readFileSync(file));
  }
  return hash.digest("hex");
}
