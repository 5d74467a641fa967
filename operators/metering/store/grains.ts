// Which table a time goes into, and which tables answer for a period. Pure.
import {
  type Accrual,
  type Amounts,
  type Coverage,
  floorTo,
  GRAINS,
  type Grain,
  type Measure,
  zero,
} from "./model.ts";

export interface Span {
  readonly grain: Grain;
  readonly from: number;
  readonly to: number;
}

export interface Entry {
  readonly grain: Grain;
  readonly start: number;
  readonly subject: string;
  readonly amounts: Amounts;
}

/** The hours whose minutes, or the days whose hours, are kept past their horizon. */
export function pinned({ pins }: Coverage, coarser: "hour" | "day"): number[] {
  return Object.values(pins).flatMap((times) =>
    times.filter((time) => time !== floorTo(coarser, time)).map((time) => floorTo(coarser, time)),
  );
}

/** The finest grain that is still kept at this time. */
function finestAt(coverage: Coverage, time: number): Grain {
  const { horizon } = coverage;
  if (time >= horizon.minute || pinned(coverage, "hour").includes(floorTo("hour", time))) return "minute";
  return time >= horizon.hour || pinned(coverage, "day").includes(floorTo("day", time)) ? "hour" : "day";
}

/** Both ends of a period are moved back in this way, so that periods which meet neither overlap nor leave a hole. */
export function snap(coverage: Coverage, time: number): number {
  const isBeforeAll = time < floorTo("day", coverage.since);
  return floorTo(isBeforeAll ? "minute" : finestAt(coverage, time), time);
}

/** The fewest rows that cover a period whose ends are snapped. */
export function spansOf({ rolled }: Coverage, from: number, to: number, coarsest: Grain = "day"): Span[] {
  const cover = (grain: Grain, start: number, end: number): Span[] => {
    if (start >= end) return [];
    if (grain === "minute") return [{ grain, from: start, to: end }];
    const finer = grain === "day" ? "hour" : "minute";
    const [first, last] = [-floorTo(grain, -start), Math.min(floorTo(grain, end), rolled[grain])];
    if (first >= last) return cover(finer, start, end);
    return [...cover(finer, start, first), { grain, from: first, to: last }, ...cover(finer, last, end)];
  };
  return cover(coarsest, from, to);
}

/** Rows to append. What comes late, after a roll-up, is added to the coarser grains too. */
export function entriesOf(coverage: Coverage, accruals: readonly Accrual[]): Entry[] {
  const entries = new Map<string, Entry>();
  for (const { subject, from, to, rates } of accruals) {
    const [first, last, sign] = from <= to ? [from, to, 1] : [to, from, -1];
    for (let time = first; time < last; ) {
      const finest = finestAt(coverage, time);
      const end = Math.min(floorTo(finest, time) + GRAINS[finest], last);
      const isKept = (grain: Grain): boolean =>
        grain === finest ||
        (GRAINS[grain] > GRAINS[finest] && grain !== "minute" && time < coverage.rolled[grain]);
      for (const grain of (Object.keys(GRAINS) as Grain[]).filter(isKept)) {
        const start = floorTo(grain, time);
        const key = `${grain} ${start} ${subject}`;
        const entry = entries.get(key) ?? { grain, start, subject, amounts: zero() };
        for (const [name, rate] of Object.entries(rates))
          entry.amounts[name as Measure] += BigInt(rate) * BigInt(sign * (end - time));
        entries.set(key, entry);
      }
      time = end;
    }
  }
  return [...entries.values()];
}
