// Reports on a month of generated data, from both databases. Exits with 1 if one takes 2 s or more.
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { compile } from "../../dist/cli/load/compile.js";
import { programPath } from "../../dist/testing/index.js";
import { startPostgres } from "../../operators/metering/fixtures/postgres.mjs";
import { flagsOf, numberWithin } from "./command.mjs";
import { median } from "./statistics.mjs";

const flags = flagsOf("bench:metering", "Measure reports on a month of data.", (command) =>
  command.option(
    "--pods <count>",
    "each a resource of its own",
    numberWithin(1, 100_000, { whole: true }),
    10_000,
  ),
);
const [HOUR, DAY, MOST_SECONDS] = [3600, 86_400, 2];
const START = Date.parse("2026-03-01T00:00:00Z") / 1000;
const NOW = START + 31 * DAY + 12.5 * HOUR;
const RATES = {
  currency: "USD",
  cpuCoreHour: "0.032",
  memoryGiBHour: "0.0043",
  storageGiBHour: "0.00011",
  units: {},
};
const QUERIES = {
  "The month in UTC, by resource": { by: ["resource"], from: START, to: START + 31 * DAY },
  "The month in UTC-10, by label": {
    by: ["label:team"],
    from: START + 10 * HOUR,
    to: START + 31 * DAY + 10 * HOUR,
  },
  "The last 30 days, by operator": { by: ["operator"], from: NOW - 30 * DAY, to: NOW },
  "The same, with a chart": { by: ["operator"], from: NOW - 30 * DAY, to: NOW, series: true },
};

const scratch = mkdtempSync(join(tmpdir(), "bench-metering-"));
await compile(
  fileURLToPath(new URL("../../operators/metering/fixtures/store.ts", import.meta.url)),
  join(scratch, "store.mjs"),
);
const { Store, idOf, migrate, openEmbedded, openPostgres, reportOf } = await import(
  pathToFileURL(join(scratch, "store.mjs"))
);

/** Every hour of every Pod, and the minutes of the last two hours. The meter's own code then rolls them up. */
async function fill(database) {
  await migrate(database);
  const store = await Store.open(database, START);
  const all = Array.from({ length: flags.pods }, (_, at) => ({
    namespace: `team-${at % 200}`,
    operator: `operator-${at % 20}`,
    group: "example.com",
    kind: "Thing",
    resource: `thing-${at}`,
    labels: { team: `team-${at % 200}` },
  }));
  const subjects = new Map(all.map((each) => [idOf(each), each]));
  const batch = { subjects, accruals: [], cursors: {}, operators: {} };
  await store.record({ ...batch, until: NOW - 60 });
  const minutesFrom = NOW - 2.5 * HOUR;
  await store.change(async (query) => {
    for (const [grain, step, from, to] of [
      ["hour", HOUR, START, minutesFrom],
      ["minute", 60, minutesFrom, NOW - 60],
    ]) {
      const measures = [
        "1",
        "1",
        "250",
        "id % 300",
        "greatest(250, id % 300)",
        "524288",
        "id % 500000",
        "524288",
        "1048576",
        "0",
      ];
      for (let day = from; day < to; day += DAY)
        await query(`insert into meter_${grain} select start, id, ${measures.map((each) => `${step}::bigint * (${each})`).join()}
          from generate_series(${day}::bigint, ${Math.min(day + DAY, to) - step}, ${step}) times (start), meter_subjects order by 1`);
    }
    return {
      rolled: { hour: minutesFrom, day: START },
      horizon: { minute: minutesFrom, hour: START, day: START },
    };
  });
  while (store.progress.rolled.day < START + 31 * DAY)
    await store.tidy({ minute: 6 * HOUR, hour: 45 * DAY, day: 1095 * DAY });
  const rates = { pod_seconds: 1, cpu_requested: 250, cpu_billed: 250 };
  const accruals = [...subjects.keys()].map((subject) => ({ subject, from: NOW - 60, to: NOW, rates }));
  const cursors = Object.fromEntries([...subjects.keys()].map((id) => [id.padEnd(36, "0"), [NOW, id]]));
  return { store, beat: await secondsOf(() => store.record({ ...batch, accruals, cursors, until: NOW })) };
}

async function secondsOf(work) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

async function measure(title, database) {
  const { store, beat } = await fill(database);
  await database.transaction((query) => query("analyze"));
  console.log(`${title}: storing one minute took ${beat.toFixed(2)} s`);
  for (const [name, asked] of Object.entries(QUERIES)) {
    const times = [];
    const ask = (query) =>
      reportOf(query, store.progress, { ...asked, now: NOW, rates: RATES, visible: async (all) => all });
    for (let round = 0; round < 5; round++)
      times.push(await secondsOf(async () => JSON.stringify(await database.transaction(ask))));
    console.log(
      `  ${name.padEnd(34)} median ${median(times).toFixed(2)} s, longest ${Math.max(...times).toFixed(2)} s`,
    );
    if (median(times) >= MOST_SECONDS) process.exitCode = 1;
  }
  await database.close();
}

console.log(`${flags.pods} Pods, on ${availableParallelism()} cores.`);
const postgres = await startPostgres(
  await programPath({ program: "postgres", package: "postgresql", version: "18.6" }),
);
try {
  await measure("Embedded", await openEmbedded(join(scratch, "meter.duckdb")));
  await measure("PostgreSQL", await openPostgres(postgres.urlOf("postgres")));
} finally {
  await postgres.stop();
  rmSync(scratch, { recursive: true });
}
