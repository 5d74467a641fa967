import { csvOf, namingOf, unitsIn } from "../../metering/columns.ts";
import { problemOfQuery, type UsageQuery, type UsageReport } from "../../metering/format.ts";
import { closedReport, usageReport } from "../../metering/meter-client.ts";
import { type ConnectFlags, withClient } from "../connect.ts";
import { durationOf, listOf, namespaceOf } from "../flags.ts";
import { outputOf, printData } from "../output.ts";
import { printTable } from "../table.ts";
import { harmless, say, UsageError } from "../terminal.ts";
import { refuseFlags } from "./audit-target.ts";

export interface ReportFlags extends ConnectFlags {
  readonly by?: readonly string[];
  readonly since?: string;
  readonly from?: string;
  readonly to?: string;
  readonly at?: string;
  readonly namespace?: string;
  readonly rateCard?: string;
  readonly output?: string;
}

const TIME = /^(\d{4}-\d\d-\d\d)(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?$/;
const MOST_GAPS = 5;

export async function report(name: string | undefined, flags: ReportFlags): Promise<void> {
  const format = outputOf(flags, "csv");
  const namespace = flags.namespace === undefined ? undefined : namespaceOf("--namespace", flags.namespace);
  if (name === undefined) refuseFlags(flags, ["at"], "needs the name of a Report");
  else
    refuseFlags(
      flags,
      ["by", "since", "from", "to", "rateCard"],
      "does not go with a Report, whose spec says that",
    );
  const asked =
    name === undefined ? { ...queryOf(flags), namespace } : { name, at: timeOf("--at", flags.at) };
  const result = await withClient(flags, (client) =>
    "by" in asked
      ? usageReport(client, asked)
      : closedReport(client, { ...asked, namespace: namespace ?? client.namespace }),
  );
  say(...notesOn(result));
  if (format === "csv") process.stdout.write(csvOf(result).split("\r\n").map(harmless).join("\r\n"));
  else if (format !== "text") printData(format, result);
  else if (result.rows.length > 0) printTable(tableOf(result));
}

function queryOf(flags: ReportFlags): UsageQuery {
  if (flags.since !== undefined) refuseFlags(flags, ["from"], "does not go with --since");
  const to = timeOf("--to", flags.to);
  const [, days] = /^(\d{1,5})d$/.exec(flags.since ?? "") ?? [];
  const length = durationOf("--since", days ? `${24 * Number(days)}h` : (flags.since ?? "24h"));
  const from =
    timeOf("--from", flags.from) ??
    new Date(Math.max((to && !flags.since ? Date.parse(to) : Date.now()) - length, 0)).toISOString();
  const query = { by: listOf(flags.by ?? ["resource"]), from, to, rateCard: flags.rateCard };
  const problem = problemOfQuery(query, Date.now());
  if (problem) throw new UsageError(problem);
  return query;
}

function timeOf(flag: string, given: string | undefined): string | undefined {
  if (given === undefined) return undefined;
  const [, day = ""] = TIME.exec(given) ?? [];
  // The parser would take the 30th of February for a day in March.
  if (!Number.isNaN(Date.parse(given)) && new Date(day).toJSON()?.startsWith(day))
    return new Date(given).toISOString();
  throw new UsageError(
    `${flag} cannot be ${JSON.stringify(given)}: give a day in UTC, such as 2026-03-01, or a time with its zone.`,
  );
}

function notesOn({ from, to, rows, gaps, currency, unpriced }: UsageReport): string[] {
  return [
    `From ${from} to ${to}.${rows.length === 0 ? " Nothing that you may see was recorded." : ""}`,
    ...gaps
      .slice(0, MOST_GAPS)
      .map((gap) => `warning: Not observed from ${gap.from} to ${gap.to}, so what ran only then is missing.`),
    ...(gaps.length > MOST_GAPS
      ? [`warning: There are ${gaps.length - MOST_GAPS} more gaps: see -o json.`]
      : []),
    ...(currency === null && rows.length > 0
      ? ['There are no costs, since there is no RateCard named "default".']
      : []),
    ...(unpriced.length > 0 ? [`warning: The RateCard has no price for ${unpriced.join(", ")}.`] : []),
  ];
}

function tableOf(result: UsageReport): string[][] {
  const naming = namingOf(result.by).filter(({ title }) => title !== "group");
  const units = unitsIn(result);
  const figure = (value: number | null | undefined): string =>
    typeof value === "number" ? String(Number(value.toPrecision(4))) : "-";
  const heading = ["CORE-H REQUESTED", "USED", "GIB-H REQUESTED", "USED", "STORAGE GIB-H", ...units];
  const rows = result.rows.map((row) => [
    ...naming.map(({ of }) => of(row) || "-"),
    ...[
      row.cpuRequestedCoreHours,
      row.cpuUsedCoreHours,
      row.memoryRequestedGiBHours,
      row.memoryUsedGiBHours,
      row.storageGiBHours,
    ].map(figure),
    ...units.map((unit) => figure(row.units[unit])),
    row.cost ?? "-",
  ]);
  const titles = [
    ...naming.map(({ title }) => title.toUpperCase()),
    ...heading,
    `COST${result.currency ? ` (${result.currency})` : ""}`,
  ];
  const total = titles.map((_, at) =>
    at === 0 ? "Total" : at === titles.length - 1 ? (result.total ?? "") : "",
  );
  return [titles, ...rows, ...(result.total === null ? [] : [total])];
}
