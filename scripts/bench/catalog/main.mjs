// Loads and resolves a generated catalog of 7,000 bundles. Exits with 1 if a figure is over its limit.
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { availableParallelism, loadavg } from "node:os";
import { join } from "node:path";
import { withScratch } from "../../../dist/cli/load/load.js";
import { bundleCount, loadCatalog, resolve } from "../../../dist/lifecycle/index.js";
import { writeYaml } from "../../../dist/wire/yaml.js";
import { flagsOf, numberWithin, someOf } from "../command.mjs";
import { median, ratios } from "../statistics.mjs";
import { documentsOf, jsonLinesOf, PACKAGES, packageName, requireWhole } from "./generate.mjs";
import { measureManager } from "./manager.mjs";

const PARTS = ["json", "manager", "yaml"];
const flags = flagsOf("bench:catalog", "Measure a catalog of 7,000 bundles.", (command) =>
  command
    .option("--rounds <count>", "of each timing", numberWithin(1, 100, { whole: true }), 5)
    .option("--only <parts>", PARTS.join(", "), someOf(PARTS), ["json", "manager"])
    .option("--operator <operator>", "the manager", "lifecycle"),
);

/** Milliseconds on the clock, and of this process's CPU on all its threads. */
async function timed(work) {
  const [started, used] = [performance.now(), process.cpuUsage()];
  const result = await work();
  const { user, system } = process.cpuUsage(used);
  return { result, wall: performance.now() - started, cpu: (user + system) / 1000 };
}

function report(what, value, unit, limit, more = "") {
  if (value > limit) process.exitCode = 1;
  const verdict = limit === undefined ? "" : ` (${value > limit ? "OVER" : "within"} ${limit})`;
  console.log(`${what.padEnd(52)} ${value.toFixed(value < 100 ? 1 : 0)} ${unit}${verdict}${more}`);
}

const column = (rounds, field) => rounds.map((round) => round[field]);

function reportTimes(what, rounds, limit) {
  const more = `; CPU ${median(column(rounds, "cpu")).toFixed(0)} ms, first round ${rounds[0].wall.toFixed(0)} ms`;
  report(what, median(column(rounds, "wall")), "ms", limit, more);
}

async function load(path) {
  const catalog = await loadCatalog({ path });
  requireWhole(catalog.packages.size, bundleCount(catalog));
  return catalog;
}

async function measureJson(path) {
  writeFileSync(path, jsonLinesOf(0));
  report("The catalog, as JSON lines", statSync(path).size / 2 ** 20, "MiB");
  const [parses, loads] = [[], []];
  const parse = () => {
    for (const line of readFileSync(path, "utf8").split("\n")) if (line) JSON.parse(line);
  };
  for (let round = 0; round < flags.rounds; round++) {
    parses.push(await timed(parse));
    loads.push(await timed(() => load(path)));
  }
  reportTimes("Read and JSON.parse", parses);
  reportTimes("Load", loads);
  for (const field of ["wall", "cpu"])
    report(
      `Load against read and parse, ${field}`,
      median(ratios(column(loads, field), column(parses, field))),
      "times",
      30,
    );
  await measureResolving(loads[0].result);
}

async function measureResolving(catalog) {
  const entriesOf = (number) => catalog.packages.get(packageName(number)).channels[0].entries;
  const installed = Array.from({ length: 50 }, (_, at) => entriesOf(100 + at * 5 - (at % 2) * 3)[0].bundle);
  const surroundings = { catalogs: [catalog], installed, kubeVersion: "1.34.0" };
  const requests = {
    "Resolve, no dependencies": [{ package: packageName(9) }, 1, 0],
    "Resolve, 9 dependencies, one by CEL": [{ package: packageName(49) }, 1, 9],
    "Resolve an upgrade of 89 steps, with those": [
      { package: packageName(49), current: entriesOf(49).at(-1).bundle },
      89,
      9,
    ],
  };
  for (const [what, [request, steps, dependencies]] of Object.entries(requests)) {
    const rounds = [];
    for (let round = 0; round < flags.rounds; round++)
      rounds.push(await timed(() => resolve(request, surroundings)));
    const { result } = rounds[0];
    if (result.path.length !== steps || result.dependencies.length !== dependencies)
      throw new Error(
        `${what} gave ${result.path.length} steps and ${result.dependencies.length} dependencies.`,
      );
    reportTimes(what, rounds, 1000);
  }
}

await withScratch(async (folder) => {
  console.log(
    `Node ${process.versions.node}, ${availableParallelism()} cores, load average ${loadavg()[0].toFixed(1)}`,
  );
  if (flags.only.includes("json")) await measureJson(join(folder, "all.json"));
  if (flags.only.includes("yaml")) {
    const path = join(folder, "all.yaml");
    writeFileSync(
      path,
      Array.from({ length: PACKAGES }, (_, number) => writeYaml(documentsOf(number))).join("---\n"),
    );
    reportTimes("Load, as YAML", [await timed(() => load(path))]);
  }
  if (!flags.only.includes("manager")) return;
  for (const [kind, { before, peak }] of Object.entries(await measureManager(folder, flags.operator)))
    report(`The manager's peak, by ${kind}`, peak, "MiB", 200, `; ${before.toFixed(0)} MiB before`);
});
