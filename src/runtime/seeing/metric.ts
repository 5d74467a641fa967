import { SetpointError } from "../../wire/errors.ts";

/** What describes a metric of the author's own. */
export interface MetricOptions<Label extends string> {
  /** Prometheus' habits are a unit at the end, and "_total" for a counter. */
  readonly name: string;
  readonly help: string;
  readonly labels?: readonly Label[];
  /** Series beyond this many are dropped, since label values may come from users; 1,000 by default. */
  readonly maxSeries?: number;
}

/** What can be done with one series of each type of metric. */
export interface MetricSeries {
  readonly counter: { add(amount?: number): void };
  readonly gauge: { set(value: number): void; remove(): void };
  readonly histogram: { observe(value: number): void };
}

/** A metric's declaration. It holds no values: each running operator has its own. */
export interface Metric<Type extends keyof MetricSeries = keyof MetricSeries, Label extends string = string>
  extends MetricOptions<Label> {
  readonly type: Type;
  readonly buckets: readonly number[];
}

/** Gives one series of a metric. It needs a value for each label that the metric declares. */
export type Measure = <Type extends keyof MetricSeries, Label extends string>(
  metric: Metric<Type, Label>,
  ...labels: [Label] extends [never] ? [] : [labels: NoInfer<Readonly<Record<Label, string>>>]
) => MetricSeries[Type];

const RESERVED =
  /^(controller_runtime|workqueue|rest_client|leader_election|certwatcher|process|nodejs|setpoint)_/;
const SECONDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

/** Declares a count that only rises, for `ctx.metric`. */
export function counter<const Label extends string = never>(
  options: MetricOptions<Label>,
): Metric<"counter", Label> {
  return declared({ ...options, type: "counter", buckets: [] });
}

/** Declares a value that is set, for `ctx.metric`. A series goes when the objects whose reconciles set it do. */
export function gauge<const Label extends string = never>(
  options: MetricOptions<Label>,
): Metric<"gauge", Label> {
  return declared({ ...options, type: "gauge", buckets: [] });
}

/** Declares a distribution, for `ctx.metric`. `buckets` are its upper bounds: 5 ms to 10 s by default. */
export function histogram<const Label extends string = never>(
  options: MetricOptions<Label> & { readonly buckets?: readonly number[] },
): Metric<"histogram", Label> {
  return declared({ ...options, type: "histogram", buckets: options.buckets ?? SECONDS });
}

function declared<M extends Metric>(metric: M): M {
  const problem = problemOf(metric);
  if (problem) throw new SetpointError(`The metric ${JSON.stringify(metric.name)} is invalid: ${problem}.`);
  return Object.freeze(metric);
}

function isName(name: unknown): boolean {
  return typeof name === "string" && /^[a-zA-Z]\w*$/.test(name);
}

function problemOf({ name, help, labels = [], maxSeries = 1, type, buckets }: Metric): string | undefined {
  if (!isName(name)) return "its name must be a letter and then letters, digits and underscores";
  const prefix = RESERVED.exec(name)?.[0];
  if (prefix) return `names that start with ${prefix} are the framework's`;
  if (typeof help !== "string" || help === "") return "it needs a line of help";
  if (!Array.isArray(labels) || !labels.every(isName) || new Set(labels).size < labels.length) {
    return "labels must list different names, each a letter and then letters, digits and underscores";
  }
  if (!Number.isInteger(maxSeries) || maxSeries < 1) return "maxSeries must be a whole number from 1";
  if (type === "histogram" && labels.includes("le"))
    return 'a histogram keeps the label "le" for its buckets';
  const rising = (bound: number, at: number): boolean =>
    Number.isFinite(bound) && bound > (buckets[at - 1] ?? -Infinity);
  if (!Array.isArray(buckets) || !buckets.every(rising)) return "buckets must be finite numbers that rise";
  return undefined;
}
