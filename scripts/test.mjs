// Runs the suite. Arguments pick test files by part of their path, as they do for vitest.
// With one of the flags in SUITES first, it runs that suite instead.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { ownedFolder } from "../dist/testing/process.js";
import { findKubectl, findPrograms, settingOf } from "../dist/testing/programs/find.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const VITEST = "node_modules/vitest/vitest.mjs";
// A suite is stages, which take turns. A stage's runs go side by side, and each is one vitest for some projects.
const USUAL = [["unit cluster"]];
const ON_NODES = [["e2e-first", "e2e-second"], ["e2e-alone"]];
const SUITES = {
  "--slow": [["slow", "standalone"]],
  "--corpus": [["corpus"]],
  "--debian": [["debian"]],
  "--package": [["package"]],
  "--bench": [["bench"]],
  "--chaos": [["chaos"]],
  "--long": [["e2e-long"]],
  // "nodes" tests the local cluster itself, which whoever names another cluster may be unable to run.
  "--e2e": process.env.SETPOINT_TEST_KUBECONFIG ? ON_NODES : [["nodes"], ...ON_NODES],
};
const suite = Object.hasOwn(SUITES, process.argv[2]) ? process.argv[2] : undefined;
const filters = process.argv.slice(suite ? 3 : 2);
const env = { ...process.env, NODE_ENV: "test" };
// Kubernetes is a third of the suite's CPU, and less with more memory.
if (!suite || suite === "--slow") Object.assign(env, { GOGC: "400", GOMEMLIMIT: "1200MiB" });
if (suite === "--corpus") {
  const corpus = resolve(process.env.SETPOINT_CORPUS || "../shared/corpus");
  if (!existsSync(corpus) || !statSync(corpus).isDirectory() || readdirSync(corpus).length === 0) {
    console.error(
      `There is no corpus in ${corpus}: set SETPOINT_CORPUS to its folder (see docs/testing.md).`,
    );
    process.exit(1);
  }
  env.SETPOINT_CORPUS = corpus;
}

// Installed first, so that no test's time limit covers a download.
try {
  await findPrograms(settingOf());
  await findKubectl(settingOf());
} catch (error) {
  console.error(error.name === "SetpointError" ? error.message : error);
  process.exit(1);
}

const reports = await ownedFolder();
const total = { passed: 0, failed: 0, skipped: 0 };
let nodes;
let isInterrupted = false;
// Ctrl-C reaches the runs too, and the cluster is then removed.
process.on("SIGINT", () => (isInterrupted = true));
try {
  for (const runs of SUITES[suite] ?? USUAL) {
    if (/^(e2e|chaos)/.test(runs[0]) && !nodes && hasFiles(runs))
      nodes = await (await import("./e2e/cluster.mjs")).clusterForTests();
    if (!isInterrupted) await Promise.all(runs.map((projects) => run(projects.split(" "))));
    if (isInterrupted) break;
  }
} catch (error) {
  console.error(error.name === "SetpointError" || error.status ? error.message : error);
  total.failed++;
} finally {
  await nodes?.release();
  await reports.remove();
}

/** A filter may leave nothing to start a cluster for. */
function hasFiles(projects) {
  const args = [VITEST, "list", "--filesOnly", ...filters, ...projects.map((each) => `--project=${each}`)];
  return spawnSync(process.execPath, args, { env, encoding: "utf8" }).stdout.trim() !== "";
}

async function run(projects) {
  const report = join(reports.path, `${projects[0]}.json`);
  const flags = ["--passWithNoTests", "--reporter=default", "--reporter=json", `--outputFile.json=${report}`];
  const child = spawn(
    process.execPath,
    [VITEST, "run", ...filters, ...projects.map((each) => `--project=${each}`), ...flags],
    { stdio: "inherit", env: { ...env, ...(nodes && { SETPOINT_TEST_KUBECONFIG: nodes.kubeconfig }) } },
  );
  const [status, signal] = await once(child, "exit");
  const files = existsSync(report) ? JSON.parse(readFileSync(report, "utf8")).testResults : [];
  const before = total.failed;
  for (const file of files) {
    const count = (wanted) => file.assertionResults.filter((test) => test.status === wanted).length;
    total.passed += count("passed");
    total.skipped += file.assertionResults.length - count("passed") - count("failed");
    // A file that cannot load, or whose hook throws, fails without a failed test.
    total.failed += count("failed") || Number(file.status === "failed");
  }
  if (status !== 0 && total.failed === before) total.failed++;
  if (signal || status === 130) isInterrupted = true;
}

if (total.passed + total.failed === 0) console.error("No test ran: check the filter.");
console.log(
  `${total.passed} passed, ${total.failed} failed${total.skipped ? `, ${total.skipped} skipped` : ""}`,
);
process.exitCode = total.failed === 0 && total.passed > 0 && !isInterrupted ? 0 : 1;
