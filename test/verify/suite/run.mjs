// Runs `setpoint verify` on every case, for each seed, on one control plane. See docs/verify.md.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath, pathToFileURL } from "node:url";
import { Command, InvalidArgumentError } from "commander";
import { compile } from "../../../dist/cli/load/compile.js";
import { withScratch } from "../../../dist/cli/load/load.js";
import { programPath, startControlPlane } from "../../../dist/testing/index.js";
import { CASES, shortfallOf } from "./cases.mjs";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

const program = new Command("npm run verify:suite --")
  .argument("[name...]", "parts of the names of the cases to run")
  .option("--seeds <range>", "such as 3 or 1-10", seedsOf, [1])
  .option("--jobs <count>", "how many cases run at once", (count) => seedsOf(count)[0] || 1, 2)
  .option("--targeted", "try a bug with its own family of faults alone")
  .option("--results <folder>", "where reports are kept", join(ROOT, "test/verify/suite/results"))
  .option("--resume", "skip what has a report there")
  .option("--kubeconfig <file>", "use this cluster")
  .exitOverride((error) => process.exit(error.exitCode && 2))
  .parse();
const flags = program.opts();
const cases = CASES.filter(
  ({ name }) => program.args.length === 0 || program.args.some((part) => name.includes(part)),
);
if (cases.length === 0)
  program.error(`No case has such a name: choose from ${CASES.map(({ name }) => name).join(", ")}.`);

mkdirSync(flags.results, { recursive: true });
const endings = [];
const jobs = flags.seeds.flatMap((seed) =>
  cases.map((each) => ({ ...each, seed, file: join(flags.results, `${each.name}.${seed}.json`) })),
);
const isDue = ({ file }) => !flags.resume || !existsSync(file);
let failures = 0;
try {
  const due = jobs.filter(isDue);
  for (const job of jobs.filter((each) => !due.includes(each)))
    judge(job, JSON.parse(readFileSync(job.file, "utf8")));
  const kubeconfig = flags.kubeconfig ?? (due.length > 0 && (await startPlane()));
  const servers = {};
  const needs = {
    "example-bucket": startS3,
    "example-gitops": startGit,
    "example-helm": installHelm,
    "example-kudo": installHelm,
    "example-memcached": installAnsible,
  };
  for (const [name, start] of Object.entries(needs))
    if (due.some((job) => job.name === name)) servers[name] = await start();
  const drain = async (queue) => {
    for (let job = queue.shift(); job; job = queue.shift()) await run(job, kubeconfig, servers[job.name]);
  };
  await Promise.all(Array.from({ length: flags.jobs }, () => drain(due)));
} finally {
  for (const end of endings) await end();
}
console.log(`${jobs.length - failures} of ${jobs.length} runs went as they should.`);
process.exitCode = failures === 0 ? 0 : 1;

function seedsOf(range) {
  const [, first, last = first] = /^(\d{1,6})(?:-(\d{1,6}))?$/.exec(range) ?? [];
  if (!(Number(first) <= Number(last)))
    throw new InvalidArgumentError("Give a whole number, or a rising range.");
  return Array.from({ length: last - first + 1 }, (_, at) => Number(first) + at);
}

async function startPlane() {
  const plane = await startControlPlane();
  endings.push(() => plane.stop());
  return plane.kubeconfig;
}

function fixture(name, from = "examples/fixtures") {
  return withScratch(async (folder) => {
    await compile(join(ROOT, `${from}/${name}.ts`), join(folder, "fixture.mjs"));
    return import(pathToFileURL(join(folder, "fixture.mjs")).href);
  });
}

async function startS3() {
  const { endpoint } = await (await fixture("s3")).startS3((end) => endings.push(end));
  return { env: { S3_ENDPOINT: endpoint } };
}

async function installAnsible() {
  const { debianAnsible } = await fixture("ansible", "test/engines/ansible/fixtures");
  return { env: { SETPOINT_ANSIBLE_PLAYBOOK: await debianAnsible() }, more: ["--parallel", "2"] };
}

async function startGit() {
  const sample = readFileSync(join(ROOT, "examples/gitops/samples/basic.yaml"), "utf8");
  const { origin, scenario } = await (await fixture("git")).startScenario((end) => endings.push(end), sample);
  return { env: { GIT_SERVERS: origin }, more: ["--scenario", scenario] };
}

async function installHelm() {
  const helm = {
    program: "helm",
    package: "kubernetes-helm",
    version: "4",
    versionArgs: ["version", "--short"],
  };
  return { env: { SETPOINT_HELM: await programPath(helm) } };
}

async function run(job, kubeconfig, { env, more = [] } = {}) {
  const only = flags.targeted && job.family ? ["--only", job.family] : [];
  const args = [
    ...(await job.args()),
    ...more,
    ...only,
    "--seed",
    job.seed,
    "--budget",
    "30m",
    "--kubeconfig",
    kubeconfig,
    "-o",
    "json",
  ];
  const child = spawn(process.execPath, [join(ROOT, "dist/cli/main.js"), "verify", ...args], {
    env: { ...process.env, ...env, BUG: job.bug },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const [output, errors] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  if (!output) return tell(job, `it could not be verified:\n${errors}`, "");
  writeFileSync(job.file, output);
  judge(job, JSON.parse(output));
}

function judge(job, report) {
  const doubtful = report.trials.filter(
    ({ outcome }) => outcome === "unconfirmed" || outcome === "inconclusive",
  );
  const counts = `${report.findings.length} found, ${doubtful.length} in doubt, ${report.trials.length} trials, ${Math.round(report.seconds)} s`;
  tell(job, shortfallOf(job, report), counts);
}

function tell({ name, seed }, shortfall, counts) {
  if (shortfall) failures++;
  console.log(
    `${shortfall ? "FAIL" : "ok  "} ${name.padEnd(20)} seed ${seed}  ${counts}${shortfall ? `  ${shortfall}` : ""}`,
  );
}
