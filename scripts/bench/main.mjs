// Runs Setpoint and its peers in turns, saves each row, and prints the table: see docs/performance.md.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, release, totalmem } from "node:os";
import { join, resolve } from "node:path";
import { ownPackage } from "../../dist/cli/package.js";
import { exitAfter, UsageError } from "../../dist/cli/terminal.js";
import { ownedFolder } from "../../dist/testing/process.js";
import { peerVersions } from "../peers.mjs";
import { flagsOf, numberWithin, someOf } from "./command.mjs";
import { BENCH, bundled, PEERS } from "./contenders.mjs";
import { planePrograms, withPlane } from "./plane.mjs";
import { finishProfiles, profileFlags } from "./profile.mjs";
import { ROWS, scaledBy } from "./rows.mjs";
import { render } from "./table.mjs";

const [rowNames, peerNames] = [Object.keys(ROWS), Object.keys(PEERS)];
const flags = flagsOf("npm run bench --", "Measures Setpoint beside its peers.", (command) =>
  command
    .option("--rows <names>", "the rows to run", someOf(rowNames), rowNames)
    .option("--peers <names>", 'the peers to run, or "none"', someOf(peerNames), peerNames)
    .option("--scale <factor>", "multiplies every size", numberWithin(0.001, 4), 1)
    .option("--rounds <count>", "turns for each contender", numberWithin(1, 99, { whole: true }), 3)
    .option("--results <folder>", "where each row is saved as JSON", join(BENCH, "results"))
    .option("--render", "run nothing, and print the saved rows")
    .option("--profile <folder>", "run Setpoint alone, once, under V8's CPU profiler, and save no row"),
);
const fileOf = (row) => join(flags.results, `${row}.json`);

await exitAfter(async () => {
  if (!flags.render) {
    if (flags.profile) Object.assign(flags, { profile: resolve(flags.profile), peers: [], rounds: 1 });
    mkdirSync(flags.profile ?? flags.results, { recursive: true });
    const programs = await planePrograms();
    for (const name of new Set(flags.rows.map((row) => ROWS[row].workload)))
      await runWorkload(name, programs);
    if (flags.profile) return;
  }
  const saved = rowNames.filter((row) => flags.rows.includes(row) && existsSync(fileOf(row)));
  if (saved.length === 0) throw new UsageError(`No such row is saved in ${flags.results}: run it first.`);
  console.log(render(saved.map((row) => JSON.parse(readFileSync(fileOf(row), "utf8")))));
});

async function runWorkload(name, programs) {
  const { default: workload } = await import(`./workloads/${name}.mjs`);
  const rows = flags.rows.filter((row) => ROWS[row].workload === name);
  const scaled = scaledBy(flags.scale);
  const scratch = await ownedFolder();
  const setpoint = await bundled(
    workload.operator,
    scratch.path,
    flags.profile && profileFlags(flags.profile),
  );
  const contenders = [{ name: "setpoint", command: setpoint.command, rows }];
  for (const peer of new Set(flags.peers)) {
    const entered = rows.filter((row) => ROWS[row].peers.includes(peer));
    if (entered.length > 0)
      contenders.push({
        name: peer,
        command: await PEERS[peer](workload.operator, scratch.path),
        rows: entered,
      });
  }

  console.error(`Starting a control plane for ${rows.join(", ")}`);
  const runs = Object.fromEntries(rows.map((row) => [row, {}]));
  const fixtures = {
    Widget: setpoint.operator.controllers[0].kind,
    preload: (etcd) => workload.preload?.(etcd, { scaled }),
  };
  await withPlane(programs, fixtures, async (plane) => {
    for (let round = 0; round < flags.rounds; round++) {
      // Each round starts with another contender, so that none always meets the coldest server.
      for (const at of contenders.keys()) {
        const contender = contenders[(at + round) % contenders.length];
        const measured = await workload.turn(contender, plane, { rows: contender.rows, scaled });
        for (const row of contender.rows) {
          (runs[row][contender.name] ??= []).push(measured[row]);
          console.error(`${row}, round ${round + 1}, ${contender.name}: ${brief(measured[row])}`);
        }
      }
      if (!flags.profile) for (const row of rows) save(row, runs[row], programs);
    }
  });
  if (flags.profile) console.log(finishProfiles(flags.profile, name, setpoint.script).join("\n\n"));
  await scratch.remove();
}

function brief(figures) {
  const short = (_key, value) => (typeof value === "number" ? Number(value.toPrecision(4)) : value);
  return JSON.stringify(figures, short).slice(1, -1).replaceAll('"', "").replace(/[:,]/g, "$& ");
}

function save(row, runs, { apiServer, etcd }) {
  const setting = {
    Setpoint: ownPackage().version,
    Node: process.versions.node,
    ...peerVersions(),
    Kubernetes: /\d+\.\d+\.\d+/.exec(execFileSync(apiServer, ["--version"], { encoding: "utf8" }))?.[0],
    etcd: etcd.version,
    Linux: release(),
    hardware: `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`,
  };
  const result = { row, scale: flags.scale, date: new Date().toISOString(), setting, runs };
  writeFileSync(fileOf(row), `${JSON.stringify(result, null, 2)}\n`);
}
