// A Report's periods. One that is closed is stored as it was, and is never worked out again.
import type { UsageReport } from "setpoint/metering";
import type { Rates } from "../kinds/report.ts";
import type { Query } from "./database.ts";
import { snap } from "./grains.ts";
import { reportOf } from "./reports.ts";
import type { Store } from "./store.ts";

export interface Period {
  /** The Report's UID. */
  readonly report: string;
  readonly by: readonly string[];
  readonly from: number;
  readonly to: number;
  readonly rates: Rates;
  /** With none, it covers the cluster. */
  readonly namespace?: string;
}

/** A Pod's end is reported a little after it. */
export const SETTLING = 15;

/** The one that holds this time, or else the last. */
export async function closedPeriod(
  query: Query,
  report: string,
  at?: number,
): Promise<UsageReport | undefined> {
  const holding = at === undefined ? "" : `and start <= ${at} and finish > ${at}`;
  const [[body] = []] = await query(
    `select body from meter_closed where report = $1 ${holding} order by start desc limit 1`,
    [report],
  );
  return body ? (JSON.parse(body) as UsageReport) : undefined;
}

/** Closes it if all of it has been recorded. Until then, it keeps fine data around its ends. */
export async function closePeriod(
  store: Store,
  { report, by, from, to, rates, namespace }: Period,
): Promise<UsageReport | undefined> {
  let closed = await store.database.transaction((query) => closedPeriod(query, report, from));
  const ends = (times: number[]): number[] => times.map((time) => snap(store.progress, time));
  const isDue = store.progress.until >= to + SETTLING;
  if (closed || (!isDue && store.progress.pins[report]?.join() === ends([from, to]).join())) return closed;
  await store.change(async (query, progress) => {
    if (isDue) {
      const visible = async (all: readonly string[]): Promise<readonly string[]> =>
        namespace ? [namespace] : all;
      closed = await reportOf(query, progress, { by, from, to, now: to, rates, visible });
      await query(`insert into meter_closed values ($1, ${from}, ${to}, $2)`, [
        report,
        JSON.stringify(closed),
      ]);
    }
    return { pins: { ...progress.pins, [report]: ends(isDue ? [to] : [from, to]) } };
  });
  return closed;
}
