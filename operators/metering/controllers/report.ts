import { controller } from "setpoint";
import { Secret } from "setpoint/kinds";
import { callMeter, type UsageReport, type UsageRow } from "setpoint/metering";
import { runsAround } from "setpoint/stateful";
import { Meter } from "../kinds/meter.ts";
import { RateCard, Report } from "../kinds/report.ts";
import { floorTo, isoOf, secondsOf } from "../store/model.ts";
import { type Period, SETTLING } from "../store/periods.ts";
import { placeFor } from "./place.ts";

const [MOST_ROWS, MOST_PERIODS] = [20, 12];

/** Closes one period at a time, oldest first, so those that were missed are made up for. */
export const reports = controller(Report, {
  reads: [Meter, RateCard, Secret],
  otherNamespaces: "all",
  // Each closing reads a whole period.
  concurrency: 2,
  timeout: "10m",
  async reconcile(report, ctx) {
    const { metadata, spec, status } = report;
    const next = openPeriodOf(report);
    if (!next) return;
    const [place, card] = [await placeFor({ operator: true }, ctx), await ctx.get(RateCard, spec.rateCard)];
    if (!place) return ctx.waiting("MeterMissing", "The cluster has no Meter.");
    if (!card)
      return ctx.waiting(
        "RateCardMissing",
        `There is no RateCard "${spec.rateCard}", and a period is never closed without prices.`,
      );
    const namespace = metadata.namespace === place.namespace ? undefined : metadata.namespace;
    const period: Period = { report: metadata.uid, by: spec.by, ...next, rates: card.spec, namespace };
    const closed = await ctx.effect(`close the period from ${isoOf(next.from)}`, () =>
      callMeter<UsageReport | undefined>(ctx.client, place, "close", period),
    );
    if (!closed) {
      ctx.status({ nextClose: isoOf(next.to) });
      ctx.requeueAfter(Math.min(Math.max((next.to + SETTLING) * 1000 - Date.now(), 3000), 3_600_000));
      return spec.schedule ? undefined : ctx.waiting("PeriodOpen", `It closes just after ${isoOf(next.to)}.`);
    }
    const { from, to, rows, gaps } = closed;
    const [total, currency] = [closed.total ?? "", closed.currency ?? ""];
    const gapSeconds = gaps.reduce((sum, gap) => sum + secondsOf(gap.to) - secondsOf(gap.from), 0);
    ctx.status({
      closedUntil: isoOf(next.to),
      nextClose: null,
      total,
      currency,
      rows: rows.slice(0, MOST_ROWS).map((row) => ({ name: nameOf(row), cost: row.cost ?? "" })),
      periods: [...(status?.periods ?? []), { from, to, total, gapSeconds }].slice(-MOST_PERIODS),
    });
    if (spec.schedule) ctx.requeueAfter(100);
  },
});

/** In whole minutes. A schedule's first period is the one in which the Report was made. */
export function openPeriodOf({ metadata, spec, status }: Report): { from: number; to: number } | undefined {
  const minuteOf = (time: string | number): number => floorTo("minute", new Date(time).getTime() / 1000);
  const { schedule, timeZone, from = "", to = "" } = spec;
  if (schedule === undefined)
    return status?.closedUntil
      ? undefined
      : { from: minuteOf(from), to: Math.max(minuteOf(to), minuteOf(from) + 60) };
  const start = minuteOf(
    status?.closedUntil ??
      (runsAround(Date.parse(metadata.creationTimestamp), schedule, timeZone).due ||
        metadata.creationTimestamp),
  );
  return { from: start, to: minuteOf(runsAround((start + 59) * 1000, schedule, timeZone).next) };
}

function nameOf({ namespace, operator, kind, resource, labels = {} }: UsageRow): string {
  const parts = resource === undefined ? [namespace, operator, kind] : [namespace, kind, resource];
  return [...parts, ...Object.values(labels)]
    .flatMap((part) => (part === undefined ? [] : part || "-"))
    .join("/");
}
