// Every read of usage. The database sums by subject, and the rest is done here, alike for both.
import type { Gap, UsageReport, UsageSeries } from "setpoint/metering";
import type { Rates } from "../kinds/report.ts";
import type { Query } from "./database.ts";
import { type Span, snap, spansOf } from "./grains.ts";
import {
  type Amounts,
  floorTo,
  GRAINS,
  type Grain,
  isoOf,
  MEASURES,
  type Progress,
  type Subject,
} from "./model.ts";
import { decimalOf } from "./prices.ts";
import { type Priced, priced, rowsOf, type Sum } from "./rows.ts";

export interface Asked {
  readonly by: readonly string[];
  readonly from: number;
  readonly to: number;
  readonly now: number;
  readonly rates: Rates | undefined;
  readonly series?: boolean;
  /** Of these namespaces, those that may be shown. */
  visible(namespaces: readonly string[]): Promise<readonly string[]>;
}

const SUMS = MEASURES.map((name) => `sum(${name}) as ${name}`).join(", ");
const STEPS = [60, 300, 3600, 6 * 3600, 86_400, 7 * 86_400, 30 * 86_400];
const [MOST_STEPS, MOST_LINES] = [72, 6];

function rowsIn(spans: readonly Span[]): string {
  const parts = spans.map(
    ({ grain, from, to }) => `select * from meter_${grain} where start >= ${from} and start < ${to}`,
  );
  return `(${parts.join(" union all ") || "select * from meter_minute where false"}) found`;
}

function amountsOf(values: readonly (string | null)[]): Amounts {
  return Object.fromEntries(MEASURES.map((name, at) => [name, BigInt(values[at] ?? 0)])) as Amounts;
}

/** `progress` must be from the same transaction, since a roll-up moves data between tables. */
export async function reportOf(query: Query, progress: Progress, asked: Asked): Promise<UsageReport> {
  const { by, rates, now } = asked;
  const from = snap(progress, asked.from);
  // Up to the present, the minute that is under way counts too.
  const to = Math.max(asked.to >= progress.until ? Math.min(asked.to, now) : snap(progress, asked.to), from);
  const spans = spansOf(progress, Math.max(from, progress.horizon.day), to);
  const found = await query(
    `select id, body, ${MEASURES.join()} from (select subject, ${SUMS} from ${rowsIn(spans)} group by subject) sums join meter_subjects on id = subject`,
  );
  const all = found.map(
    ([id, body, ...values]): Sum => ({
      id: id as string,
      subject: JSON.parse(body as string) as Subject,
      amounts: amountsOf(values),
    }),
  );
  const visible = new Set(await asked.visible([...new Set(all.map(({ subject }) => subject.namespace))]));
  const rows = rowsOf(
    all.filter(({ subject }) => visible.has(subject.namespace)),
    by,
    rates,
  );
  const units = new Set(rows.flatMap(({ row }) => Object.keys(row.units)));
  return {
    from: isoOf(from),
    to: isoOf(to),
    by,
    rows: rows.map(({ row }) => row),
    currency: rates?.currency ?? null,
    total: rates ? decimalOf(rows.reduce((sum, { millionths }) => sum + millionths, 0n)) : null,
    gaps: await gapsIn(query, progress, from, to),
    unpriced: rates ? [...units].filter((name) => !Object.hasOwn(rates.units, name)).sort() : [],
    ...(asked.series && { series: await seriesOf(query, progress, { from, to, rows, rates }) }),
  };
}

/** A report may be this much ahead of what is stored, and no time be called unobserved. */
export const FRESH = 5;

async function gapsIn(
  query: Query,
  { since, until, horizon }: Progress,
  from: number,
  to: number,
): Promise<Gap[]> {
  const stored = await query(
    `select start, finish from meter_gaps where finish > ${from} and start < ${to} order by start`,
  );
  const all = [
    [from, Math.max(since, horizon.day)],
    ...stored.map((row) => row.map(Number)),
    ...(to > until + FRESH ? [[until, to]] : []),
  ];
  const merged: [number, number][] = [];
  for (const [start = 0, end = 0] of all) {
    const [first, last, earlier] = [Math.max(start, from), Math.min(end, to), merged.at(-1)];
    if (earlier && first <= earlier[1]) earlier[1] = Math.max(earlier[1], last);
    else if (first < last) merged.push([first, last]);
  }
  return merged.map(([start, end]) => ({ from: isoOf(start), to: isoOf(end) }));
}

async function seriesOf(
  query: Query,
  progress: Progress,
  { from, to, rows, rates }: { from: number; to: number; rows: readonly Priced[]; rates: Rates | undefined },
): Promise<UsageSeries> {
  const { horizon } = progress;
  const finest =
    GRAINS[
      from >= horizon.minute || from < progress.since ? "minute" : from >= horizon.hour ? "hour" : "day"
    ];
  const step =
    STEPS.find((each) => each >= finest && (to - from) / each <= MOST_STEPS) ??
    Math.ceil((to - from) / MOST_STEPS / GRAINS.day) * GRAINS.day;
  const grain: Grain = step >= GRAINS.day ? "day" : step >= GRAINS.hour ? "hour" : "minute";
  const first = step > GRAINS.day ? floorTo("day", from) : from - (from % step);
  // A unit has a price of its own, so it is summed apart from the rest of its line.
  const slots = new Map<string, { slot: number; line: number; subject: Subject }>();
  const pairs = rows.flatMap(({ sums }, at) =>
    sums.map(({ id, subject }) => {
      const line = Math.min(at, MOST_LINES);
      const key = JSON.stringify([line, subject.unit]);
      const known = slots.get(key) ?? { slot: slots.size, line, subject };
      slots.set(key, known);
      return `(${BigInt(id)}, ${known.slot})`;
    }),
  );
  const times = Array.from({ length: Math.ceil((to - first) / step) }, (_, at) => first + at * step);
  const blank = (): number[] => times.map(() => 0);
  const lines = rows
    .slice(0, MOST_LINES + 1)
    .map(() => ({ cost: blank(), cpu: blank(), memory: blank(), storage: blank() }));
  const spans = spansOf(progress, Math.max(from, horizon.day), to, grain);
  const found =
    pairs.length === 0
      ? []
      : await query(
          `select start - (start - ${first}) % ${step}, slot, ${SUMS} from ${rowsIn(spans)} join (values ${pairs.join()}) slots (id, slot) on id = subject group by 1, 2`,
        );
  const bySlot = [...slots.values()];
  for (const [time, slot, ...values] of found) {
    const { line, subject } = bySlot[Number(slot)] as (typeof bySlot)[number];
    const { row } = priced({}, [{ subject, amounts: amountsOf(values) }], rates);
    const figures = {
      cost: Number(row.cost),
      cpu: row.cpuBilledCoreHours,
      memory: row.memoryBilledGiBHours,
      storage: row.storageGiBHours,
    };
    for (const [name, value] of Object.entries(figures)) {
      const [points, at] = [lines[line]?.[name as keyof typeof figures] ?? [], (Number(time) - first) / step];
      points[at] = (points[at] ?? 0) + value;
    }
  }
  return { times: times.map(isoOf), stepSeconds: step, lines };
}
