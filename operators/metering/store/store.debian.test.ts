import fc from "fast-check";
import { programPath } from "setpoint/testing";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { startPostgres } from "../fixtures/postgres.mjs";
import { rates } from "../kinds/report.ts";
import { openEmbedded, openPostgres } from "./database.ts";
import { migrate } from "./migrations.ts";
import { closedPeriod, closePeriod } from "./periods.ts";
import { reportOf } from "./reports.ts";
import { idOf, Overtaken, Store } from "./store.ts";

const postgres = await startPostgres(
  await programPath({ program: "postgres", package: "postgresql", version: "18.6" }),
);
afterAll(() => postgres.stop());
let made = 0;
const ENGINES = {
  embedded: () => openEmbedded(":memory:"),
  postgres() {
    postgres.create(`d${++made}`);
    return openPostgres(postgres.urlOf(`d${made}`));
  },
};

const [HOUR, DAY] = [3600, 86_400];
const START = Date.parse("2026-03-01T00:00:00Z") / 1000;
const KEEP = { minute: 2 * HOUR, hour: 2 * DAY, day: 6 * DAY };
const RATES = rates.parse({ cpuCoreHour: "3.6", units: { backups: { price: "0.1" } } });
const subject = (resource, namespace = "shop", more = {}) => ({
  namespace,
  operator: "db",
  group: "example.com",
  kind: "Database",
  resource,
  labels: { team: namespace },
  ...more,
});
const [A, B] = [subject(`=a'); drop table meter_day; --\\ $1`), subject("b", "other")];

describe.each(Object.entries(ENGINES))("%s", (_name, open) => {
  async function rig() {
    const database = await open();
    onTestFinished(() => database.close());
    await migrate(database);
    const store = await Store.open(database, START);
    /** A core for each subject from one time to another, which are seconds after the start. */
    const record = async (from, to, { of = [A], until = to, rates = { cpu_billed: 1000 }, gap } = {}) => {
      const accruals = of.map((each) => ({ subject: idOf(each), from: START + from, to: START + to, rates }));
      const subjects = new Map(of.map((each) => [idOf(each), each]));
      await store.record({
        until: START + until,
        accruals,
        subjects,
        cursors: {},
        operators: {},
        gap: gap?.map((each) => START + each),
      });
      await store.tidy(KEEP);
    };
    const report = (from, to, more = {}) =>
      database.transaction((query) =>
        reportOf(query, store.progress, {
          by: ["resource"],
          from: START + from,
          to: START + to,
          now: store.progress.until,
          rates: RATES,
          visible: async (all) => all,
          ...more,
        }),
      );
    const count = (table) =>
      database.transaction(async (query) =>
        Number((await query(`select count(*) from meter_${table}`))[0][0]),
      );
    return { database, store, record, report, count };
  }

  test("roll-ups, late rows and retention change no total, and periods that meet add up", async () => {
    const { record, report, count } = await rig();
    const end = 5 * DAY;
    for (let time = 0; time < end; time += 9000) await record(time, time + 9000);
    // Days late, as after an outage, and a little of it taken back.
    await record(HOUR, end, { of: [B], until: end });
    await record(end, end - 100, { of: [B], until: end });
    expect(
      [await count("minute"), await count("hour"), await count("day")].map((rows) => rows < 260),
    ).toEqual([true, true, true]);
    const costs = async (from, to) =>
      Object.fromEntries(
        (await report(from, to)).rows.map((row) => [row.resource, Math.round(1000 * Number(row.cost))]),
      );
    expect(await costs(0, end)).toEqual({ [A.resource]: end, b: end - HOUR - 100 });
    for (const cut of [
      ...fc.sample(fc.noBias(fc.integer({ min: DAY, max: end - 3 * HOUR })), { seed: 1, numRuns: 8 }),
      end - 1000,
    ]) {
      const [before, after] = [await report(0, cut), await report(cut, end)];
      const seconds = Date.parse(before.to) / 1000 - START;
      expect([after.from, (await costs(0, cut))[A.resource], (await costs(cut, end))[A.resource]]).toEqual([
        before.to,
        seconds,
        end - seconds,
      ]);
    }
    await record(end, 7 * DAY);
    await record(7 * DAY, 7 * DAY + 60);
    expect((await report(0, 2 * DAY)).gaps).toEqual([
      { from: "2026-03-01T00:00:00Z", to: "2026-03-02T00:00:00Z" },
    ]);
  });

  test("it groups, prices units, hides namespaces, and shows what it did not see as a gap", async () => {
    const { record, report } = await rig();
    const unit = (name) => subject(A.resource, "shop", { unit: { name, hourly: false } });
    await record(0, 600, { of: [A, B], gap: [100, 130] });
    await record(599, 600, { of: [unit("backups"), unit("constructor")], rates: { amount: 3 } });
    const { rows, total, gaps, unpriced, series } = await report(-600, 600, {
      by: ["label:team", "label:constructor"],
      series: true,
    });
    expect(rows).toMatchObject([
      {
        labels: { team: "shop", constructor: "" },
        cost: "0.900000",
        costs: { units: "0.300000" },
        units: { backups: 3 },
        cpuUsedCoreHours: null,
      },
      { labels: { team: "other" }, cost: "0.600000" },
    ]);
    expect([total, unpriced]).toEqual(["1.500000", ["constructor"]]);
    expect(gaps.map(({ from, to }) => [from.slice(11, 19), to.slice(11, 19)])).toEqual([
      ["23:50:00", "00:00:00"],
      ["00:01:40", "00:02:10"],
    ]);
    expect(series.lines[0].cost.slice(9).map((each) => each.toFixed(2))).toEqual([
      "0.00",
      ...Array(9).fill("0.06"),
      "0.36",
    ]);
    expect(await report(0, 600, { visible: async () => ["other"] })).toMatchObject({
      rows: [{ resource: "b" }],
      total: "0.600000",
    });
  });

  test("a period in a half-hour zone closes exactly, days later, and then never changes", async () => {
    const { database, store, record } = await rig();
    const [from, to] = [18.5 * HOUR, 4 * DAY + 18.5 * HOUR];
    const close = (prices = RATES) =>
      closePeriod(store, {
        report: "r",
        by: ["kind"],
        from: START + from,
        to: START + to,
        rates: prices,
        namespace: "shop",
      });
    for (let time = 0; time < 5 * DAY; time += 6 * HOUR) {
      expect(await close()).toBeUndefined();
      await record(time, time + 6 * HOUR, { of: [A, B] });
    }
    const closed = await close();
    expect(closed).toMatchObject({
      from: "2026-03-01T18:30:00Z",
      to: "2026-03-05T18:30:00Z",
      total: "345.600000",
    });
    await record(DAY, 2 * DAY, { until: 5 * DAY });
    expect([
      await close(rates.parse({})),
      await database.transaction((query) => closedPeriod(query, "r")),
    ]).toEqual([closed, closed]);
  });

  test("a second meter on the database cannot count the same time again", async () => {
    const { database, record, report } = await rig();
    const rival = await Store.open(database, START);
    await record(0, 60);
    const again = {
      until: START + 60,
      accruals: [{ subject: idOf(A), from: START, to: START + 60, rates: { cpu_billed: 1000 } }],
      subjects: new Map(),
      cursors: {},
      operators: {},
    };
    await expect(rival.record(again)).rejects.toThrow(Overtaken);
    expect((await report(0, 60)).total).toBe("0.060000");
  });

  test("a migration is whole or absent, and a newer database is refused", async () => {
    const database = await open();
    onTestFinished(() => database.close());
    const first = () => ["create table one (n integer)"];
    await expect(
      migrate(database, [first, () => ["create table two (n integer)", "nonsense"]]),
    ).rejects.toThrow("nonsense");
    await migrate(database, [first, () => ["create table two (n integer)"]]);
    await expect(migrate(database, [first])).rejects.toThrow("of version 2, and this meter knows 1");
  });
});
