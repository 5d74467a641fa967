import type { JSX } from "preact";
import type { UsageReport, UsageRow } from "../../metering/format.ts";
import { Chart, figure } from "./chart.tsx";
import { type Params, urlOf, useData } from "./data.ts";
import { Await, Card, Choice, count, Empty, Heading, Notice, Table } from "./parts.tsx";

const GROUPINGS = [
  ["operator", "By operator"],
  ["resource", "By resource"],
  ["namespace", "By namespace"],
] as const;
const PERIODS = [
  ["1", "Hour"],
  ["24", "Day"],
  ["168", "Week"],
  ["720", "30 days"],
] as const;
const MEASURES = {
  cost: ["Cost", ""],
  cpu: ["CPU", "Core-hours"],
  memory: ["Memory", "GiB-hours"],
  storage: ["Storage", "GiB-hours"],
} as const;
const COLOURED = 6;

type Answer = UsageReport & { readonly count: number };

export function Usage({
  params: { by = "operator", hours = "24", measure },
}: {
  params: Params;
}): JSX.Element {
  const loaded = useData<Answer>("usage", { by, hours }, { every: 30 });
  return (
    <>
      <Heading title="Usage and cost">
        <div class="filters">
          <Choice name="by" label="Grouping" value={by} options={GROUPINGS} />
          <Choice name="hours" label="Period" value={hours} options={PERIODS} />
        </div>
      </Heading>
      {loaded.error?.includes("has no meter") ? (
        <Empty title="This cluster has no meter">
          Run <code>setpoint deploy metering</code> and apply a Meter, to see what each operator and resource
          costs.
        </Empty>
      ) : (
        <Await from={loaded}>
          {(report) => (
            <Figures report={report} wanted={measure} download={urlOf("usage", { by, hours, csv: "yes" })} />
          )}
        </Await>
      )}
    </>
  );
}

function nameOf({ operator, namespace, resource }: UsageRow): string {
  return resource === undefined ? (namespace ?? (operator || "No operator")) : `${namespace}/${resource}`;
}

function Figures({
  report,
  wanted,
  download,
}: {
  report: Answer;
  wanted: string | undefined;
  download: string;
}): JSX.Element {
  const { rows, series, gaps, total, currency, unpriced } = report;
  if (rows.length === 0 || !series)
    return (
      <Empty title="Nothing that you may see was recorded in this period">
        You see the namespaces in which you may list Pods.
      </Empty>
    );
  const offered = (Object.keys(MEASURES) as (keyof typeof MEASURES)[]).filter(
    (each) => each !== "cost" || total !== null,
  );
  const measure = offered.find((each) => each === wanted) ?? offered[0] ?? "cpu";
  const sum = (of: typeof measure): number =>
    series.lines.flatMap((line) => line[of]).reduce((all, each) => all + each, 0);
  const places = Number(total) < 1 ? 4 : 2;
  const money = (value: string | null): string =>
    value === null
      ? "–"
      : Number(value).toLocaleString("en", { minimumFractionDigits: places, maximumFractionDigits: places });
  const pair = (requested: number, used: number | null): JSX.Element => (
    <td class="number">
      {figure(requested)} <span class="faint">/ {used === null ? "–" : figure(used)}</span>
    </td>
  );
  const unit = MEASURES[measure][1] || currency;
  const step = series.stepSeconds;
  const [size, word] = step >= 86_400 ? [86_400, "day"] : step >= 3600 ? [3600, "hour"] : [60, "minute"];
  const each = step === size ? word : `${step / size} ${word}s`;
  return (
    <>
      {total === null && <Notice>There are no costs, since there is no RateCard named default.</Notice>}
      {unpriced.length > 0 && <Notice>The RateCard has no price for {unpriced.join(", ")}.</Notice>}
      <div class="tiles">
        {offered.map((name) => (
          <div key={name} class="tile">
            <span>{MEASURES[name][0]}</span>
            <strong>
              {name === "cost" ? money(total) : figure(sum(name))}{" "}
              <small>{MEASURES[name][1].replace("Core", "core") || currency}</small>
            </strong>
          </div>
        ))}
      </div>
      <Card
        title={`${unit} per ${each}`}
        aside={
          <Choice
            name="measure"
            label="Measure"
            value={measure}
            options={offered.map((name) => [name, MEASURES[name][0]])}
          />
        }
      >
        <Chart
          series={series}
          measure={measure}
          gaps={gaps}
          label={MEASURES[measure][0]}
          names={[...rows.slice(0, COLOURED).map(nameOf), "The rest"]}
        />
      </Card>
      <Card
        title={report.count > rows.length ? `The dearest ${rows.length} of ${count(report.count)}` : "Totals"}
        aside={
          <a href={download} download="usage.csv">
            Download CSV
          </a>
        }
      >
        <Table
          titles={[
            "Name",
            " Core-hours, requested / used",
            " Memory GiB-hours, requested / used",
            " Storage GiB-hours",
            ` Cost${currency ? `, ${currency}` : ""}`,
          ]}
        >
          {rows.map((row, at) => (
            <tr key={at}>
              <td class="wide">
                <i class={`key line-${Math.min(at, COLOURED)}`} />
                <span class="name">{nameOf(row)}</span>{" "}
                <span class="faint">
                  {[row.kind, ...Object.entries(row.units).map(([name, value]) => `${figure(value)} ${name}`)]
                    .filter(Boolean)
                    .join(" · ")}
                </span>
              </td>
              {pair(row.cpuRequestedCoreHours, row.cpuUsedCoreHours)}
              {pair(row.memoryRequestedGiBHours, row.memoryUsedGiBHours)}
              <td class="number">{figure(row.storageGiBHours)}</td>
              <td class="number name">{money(row.cost)}</td>
            </tr>
          ))}
        </Table>
      </Card>
    </>
  );
}
