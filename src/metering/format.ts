// What is asked of a meter, and what it answers.

/** The period of a report, and how its rows are grouped. */
export interface UsageQuery {
  /** Each is operator, kind, resource, namespace or label:<key>. */
  readonly by: readonly string[];
  /** As RFC 3339. With no `to`, it ends now. */
  readonly from: string;
  readonly to?: string;
  readonly namespace?: string;
  /** By default the one named "default", if there is one. */
  readonly rateCard?: string;
  /** Also gives the largest rows over time, for a chart. */
  readonly series?: boolean;
}

/** What one group requested, used and cost in the period. */
export interface UsageRow {
  /** Those of these that it is grouped by. "" stands for none, as for a Pod that no operator made. */
  readonly namespace?: string;
  readonly operator?: string;
  readonly group?: string;
  readonly kind?: string;
  readonly resource?: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly cpuRequestedCoreHours: number;
  /** `null` if its use was never sampled. */
  readonly cpuUsedCoreHours: number | null;
  /** The greater of request and use, Pod by Pod and sample by sample. */
  readonly cpuBilledCoreHours: number;
  readonly memoryRequestedGiBHours: number;
  readonly memoryUsedGiBHours: number | null;
  readonly memoryBilledGiBHours: number;
  readonly storageGiBHours: number;
  /** The share of its Pods' time for which their use is known; `null` with no Pods. */
  readonly sampled: number | null;
  /** Counts, and levels times hours. */
  readonly units: Readonly<Record<string, number>>;
  /** Decimals, or `null` with no RateCard. `cost` is the sum of `costs`. */
  readonly cost: string | null;
  readonly costs: Readonly<Record<"cpu" | "memory" | "storage" | "units", string>> | null;
}

/** Time that the meter did not observe. Pods that came and went within it are missing. */
export interface Gap {
  readonly from: string;
  readonly to: string;
}

/** The same usage in steps of time, for a chart. */
export interface UsageSeries {
  /** When each step begins. */
  readonly times: readonly string[];
  readonly stepSeconds: number;
  /** For the first rows in order, and then for all the rest together. */
  readonly lines: readonly Readonly<Record<"cost" | "cpu" | "memory" | "storage", readonly number[]>>[];
}

/** The meter's answer, as `setpoint report -o json` prints it. */
export interface UsageReport {
  /** What it covers, which is whole minutes, or whole hours or days where no finer data is left. */
  readonly from: string;
  readonly to: string;
  readonly by: readonly string[];
  /** The dearest first. */
  readonly rows: readonly UsageRow[];
  readonly currency: string | null;
  readonly total: string | null;
  readonly gaps: readonly Gap[];
  /** Units that the RateCard has no price for. */
  readonly unpriced: readonly string[];
  readonly series?: UsageSeries;
}

/** What each entry of `by` must match. */
export const GROUPING_PATTERN =
  /^(operator|kind|resource|namespace|label:([-a-z0-9.]{1,253}\/)?[-\w.]{1,63})$/;
const MOST_GROUPINGS = 8;

/** Why it cannot be answered, if it cannot. */
export function problemOfQuery(
  { by, from, to }: Pick<UsageQuery, "by" | "from" | "to">,
  now: number,
): string | undefined {
  const unknown = by.find((each) => !GROUPING_PATTERN.test(each));
  if (unknown !== undefined)
    return `There is no grouping ${JSON.stringify(unknown.slice(0, 80))}: use operator, kind, resource, namespace or label:<key>.`;
  if (by.length === 0 || by.length > MOST_GROUPINGS) return `Give from 1 to ${MOST_GROUPINGS} groupings.`;
  const [start, end] = [Date.parse(from), to === undefined ? now : Date.parse(to)];
  if (Number.isNaN(start + end)) return "Give times such as 2026-03-01T00:00:00Z.";
  return start < end
    ? undefined
    : `The period is upside down or empty: it begins at ${from}, and ends ${to ? `at ${to}` : "now"}.`;
}
