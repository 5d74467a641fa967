// Runs the suite. Arguments pick test files by part of their path, as they do for vitest.
// With --corpus, --debian, --bench, --chaos or --e2e first, it runs that suite instead.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { ownedFolder } from "../dist/testing/process.js";
import { findKubectl, findPrograms, settingOf } from "../dist/testing/programs/find.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

// Each inner list of projects is one run, so that a shared cluster has stopped before tests start their own.
const SUITES = {
  "--corpus": [["corpus"]],
  "--debian": [["debian"]],
  "--bench": [["bench"]],
  "--chaos": [["chaos"]],
  // "nodes" tests the local cluster itself, which whoever names another cluster may be unable to run.
  "--e2e": process.env.SETPOINT_TEST_KUBECONFIG ? [["e2e"]] : [["nodes"], ["e2e"]],
};
const suite = Object.hasOwn(SUITES, process.argv[2]) ? process.argv[2] : undefined;
const filters = process.argv.slice(suite ? 3 : 2);
const env = { ...process.env, NODE_ENV: "test" };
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
for (const projects of SUITES[suite] ?? [["unit", "cluster"], ["standalone"]]) {
  const report = join(reports.path, `${projects[0]}.json`);
  const { status, signal } = spawnSync(
    process.execPath,
    [
      "node_modules/vitest/vitest.mjs",
      "run",
      ...filters,
      ...projects.map((project) => `--project=${project}`),
      "--passWithNoTests",
      "--reporter=default",
      "--reporter=json",
      `--outputFile.json=${report}`,
    ],
    { stdio: "inherit", env },
  );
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
  if (signal || status === 130) break;
}
await reports.remove();

if (total.passed + total.failed === 0) console.error("No test ran: check the filter.");
console.log(
  `${total.passed} passed, ${total.failed} failed${total.skipped ? `, ${total.skipped} skipped` : ""}`,
);
process.exitCode = total.failed === 0 && total.passed > 0 ? 0 : 1;
