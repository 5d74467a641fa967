// A report as a table, for a terminal, a spreadsheet or a page.
import type { UsageReport, UsageRow } from "./format.ts";

const FIGURES = [
  "cpuRequestedCoreHours",
  "cpuUsedCoreHours",
  "cpuBilledCoreHours",
  "memoryRequestedGiBHours",
  "memoryUsedGiBHours",
  "memoryBilledGiBHours",
  "storageGiBHours",
  "sampled",
] as const;
const NAMES = ["namespace", "operator", "kind", "group", "resource"] as const;

/** The fields that name a row, under these groupings. */
export function namingOf(by: readonly string[]): { title: string; of: (row: UsageRow) => string }[] {
  const implied = { resource: NAMES, kind: ["kind", "group"] } as Record<string, readonly string[]>;
  const fields = NAMES.filter((name) => by.some((each) => each === name || implied[each]?.includes(name)));
  const keys = by.flatMap((each) => /^label:(.*)/.exec(each)?.[1] ?? []);
  return [
    ...fields.map((title) => ({ title, of: (row: UsageRow): string => row[title] ?? "" })),
    ...keys.map((key) => ({ title: `label:${key}`, of: (row: UsageRow): string => row.labels?.[key] ?? "" })),
  ];
}

export function unitsIn({ rows }: UsageReport): string[] {
  return [...new Set(rows.flatMap(({ units }) => Object.keys(units)))].sort();
}

/** RFC 4180. What is not known is an empty cell, and each row carries the period and its unobserved time. */
export function csvOf(report: UsageReport): string {
  const [naming, units] = [namingOf(report.by), unitsIn(report)];
  const gapSeconds = report.gaps.reduce(
    (sum, { from, to }) => sum + (Date.parse(to) - Date.parse(from)) / 1000,
    0,
  );
  const heading = [
    ...naming.map(({ title }) => title),
    ...FIGURES,
    ...units.map((unit) => `unit:${unit}`),
    "cost",
    "currency",
    "from",
    "to",
    "gapSeconds",
  ];
  const lines = report.rows.map((row) => [
    ...naming.map(({ of }) => asText(of(row))),
    ...FIGURES.map((name) => row[name] ?? ""),
    ...units.map((unit) => (Object.hasOwn(row.units, unit) ? row.units[unit] : "")),
    row.cost ?? "",
    asText(report.currency ?? ""),
    report.from,
    report.to,
    gapSeconds,
  ]);
  return [heading.map(asText), ...lines].map((cells) => `${cells.join(",")}\r\n`).join("");
}

/** A spreadsheet would run a cell that begins with one of these, even in quotes. */
function asText(text: string): string {
  const safe = /^\s*[=+\-@＝＋－＠]|^[\t\r\n]/.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}
