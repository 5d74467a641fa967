// From each subject's sums to a report's rows. Pure.
import type { UsageRow } from "setpoint/metering";
import type { Rates } from "../kinds/report.ts";
import { type Amounts, MEASURES, type Subject, zero } from "./model.ts";
import { CORE_HOUR, chargesOf, decimalOf, GIB_HOUR, unitCharge } from "./prices.ts";

export interface Sum {
  readonly id: string;
  readonly subject: Subject;
  readonly amounts: Amounts;
}

export interface Priced {
  readonly row: UsageRow;
  readonly millionths: bigint;
  readonly sums: readonly Sum[];
}

type Naming = Pick<UsageRow, "namespace" | "operator" | "group" | "kind" | "resource" | "labels">;

function namingOf(
  { namespace, operator, group, kind, resource, labels }: Subject,
  by: readonly string[],
): Naming {
  const has = (grouping: string): boolean => by.includes(grouping) || by.includes("resource");
  const keys = by.filter((each) => each.startsWith("label:")).map((each) => each.slice("label:".length));
  return {
    ...(has("namespace") && { namespace }),
    ...(has("operator") && { operator }),
    ...(has("kind") && { group, kind }),
    ...(has("resource") && { resource }),
    ...(keys.length > 0 && {
      labels: Object.fromEntries(
        keys.map((key) => [key, Object.hasOwn(labels, key) ? (labels[key] as string) : ""]),
      ),
    }),
  };
}

/** The dearest first, and then the largest. */
export function rowsOf(sums: readonly Sum[], by: readonly string[], rates: Rates | undefined): Priced[] {
  const groups = new Map<string, { naming: Naming; sums: Sum[] }>();
  for (const sum of sums) {
    const naming = namingOf(sum.subject, by);
    const key = JSON.stringify(naming);
    if (!groups.get(key)?.sums.push(sum)) groups.set(key, { naming, sums: [sum] });
  }
  return [...groups]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, group]) => priced(group.naming, group.sums, rates))
    .sort(
      (a, b) => Number(b.millionths - a.millionths) || b.row.cpuBilledCoreHours - a.row.cpuBilledCoreHours,
    );
}

export function priced(naming: Naming, sums: readonly Omit<Sum, "id">[], rates: Rates | undefined): Priced {
  const total = zero();
  const own = new Map<string, { unit: NonNullable<Subject["unit"]>; amount: bigint }>();
  for (const {
    subject: { unit },
    amounts,
  } of sums) {
    for (const name of MEASURES) total[name] += amounts[name];
    const key = `${unit?.name} ${unit?.hourly}`;
    if (unit) own.set(key, { unit, amount: (own.get(key)?.amount ?? 0n) + amounts.amount });
  }
  const units = new Map<string, number>();
  for (const { unit, amount } of own.values())
    units.set(unit.name, (units.get(unit.name) ?? 0) + ratio(amount, unit.hourly ? 3600n : 1n));
  const parts = rates && {
    ...chargesOf(total, rates),
    units: [...own.values()].reduce(
      (sum, { unit, amount }) => sum + (unitCharge(unit, amount, rates) ?? 0n),
      0n,
    ),
  };
  const millionths = Object.values(parts ?? {}).reduce((sum, part) => sum + part, 0n);
  const isSampled = total.sampled_seconds > 0n;
  const row: UsageRow = {
    ...naming,
    cpuRequestedCoreHours: ratio(total.cpu_requested, CORE_HOUR),
    cpuUsedCoreHours: isSampled ? ratio(total.cpu_used, CORE_HOUR) : null,
    cpuBilledCoreHours: ratio(total.cpu_billed, CORE_HOUR),
    memoryRequestedGiBHours: ratio(total.memory_requested, GIB_HOUR),
    memoryUsedGiBHours: isSampled ? ratio(total.memory_used, GIB_HOUR) : null,
    memoryBilledGiBHours: ratio(total.memory_billed, GIB_HOUR),
    storageGiBHours: ratio(total.storage, GIB_HOUR),
    sampled: total.pod_seconds > 0n ? Math.min(ratio(total.sampled_seconds, total.pod_seconds), 1) : null,
    units: Object.fromEntries(units),
    cost: parts ? decimalOf(millionths) : null,
    costs: parts
      ? {
          cpu: decimalOf(parts.cpu),
          memory: decimalOf(parts.memory),
          storage: decimalOf(parts.storage),
          units: decimalOf(parts.units),
        }
      : null,
  };
  return { row, millionths, sums: sums as readonly Sum[] };
}

function ratio(amount: bigint, per: bigint): number {
  return Math.round((Number(amount) / Number(per)) * 1e9) / 1e9;
}
