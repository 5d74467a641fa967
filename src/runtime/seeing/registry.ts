import { SetpointError } from "../../wire/errors.ts";

/** A metric's name, its help text, and the names of its labels. */
export interface Family {
  readonly name: string;
  readonly help: string;
  readonly labels?: readonly string[];
  /** Series beyond this many are dropped; 1,000 by default. */
  readonly maxSeries?: number;
}

const MAX_SERIES = 1000;
/** Enough for any object's name. */
const MAX_LABEL = 256;

/** One series of a counter or a gauge. */
export class Value {
  value = 0;

  add(amount = 1): void {
    this.value += amount;
  }

  set(value: number): void {
    this.value = value;
  }
}

/** One series of a histogram. */
export class Distribution {
  readonly bounds: readonly number[];
  /** Not cumulative; the last is for values above every bound. */
  readonly counts: number[];
  sum = 0;

  constructor(bounds: readonly number[]) {
    this.bounds = bounds;
    this.counts = Array.from({ length: bounds.length + 1 }, () => 0);
  }

  observe(value: number): void {
    const within = this.bounds.findIndex((bound) => value <= bound);
    const at = within < 0 ? this.bounds.length : within;
    this.counts[at] = (this.counts[at] ?? 0) + 1;
    this.sum += value;
  }
}

/** Gives the series with these label values, in the order of the family's labels. */
export interface Series<T> {
  (...labels: readonly string[]): T;
  /** Whether the series is reported: it has been asked for, and there was room for it. */
  has(...labels: readonly string[]): boolean;
  remove(...labels: readonly string[]): void;
}

interface Registered {
  readonly family: Family;
  readonly type: "counter" | "gauge" | "histogram";
  readonly bounds: readonly number[];
  /** By the labels as they are printed. */
  readonly series: Map<string, Value | Distribution>;
}

/** One running operator's metrics. Asking twice for a name gives the same series. */
export class Registry {
  readonly #families = new Map<string, Registered>();
  readonly #collectors: (() => void)[] = [];
  readonly #dropped = this.counter({
    name: "setpoint_metric_updates_dropped_total",
    help: "Updates that were dropped because their metric had too many series.",
    labels: ["metric"],
    maxSeries: Infinity,
  });

  counter(family: Family): Series<Value> {
    return this.#register(family, "counter", [], () => new Value());
  }

  gauge(family: Family): Series<Value> {
    return this.#register(family, "gauge", [], () => new Value());
  }

  histogram(family: Family, bounds: readonly number[]): Series<Distribution> {
    return this.#register(family, "histogram", bounds, () => new Distribution(bounds));
  }

  /** Runs before each scrape, to set what is cheaper to look up than to keep current. */
  collect(collector: () => void): void {
    this.#collectors.push(collector);
  }

  /** Prometheus' text format, version 0.0.4. */
  render(): string {
    for (const collector of this.#collectors) collector();
    const lines: string[] = [];
    for (const [name, { family, type, series }] of this.#families) {
      if (series.size === 0) continue;
      lines.push(`# HELP ${name} ${escaped(family.help, /[\\\p{Cc}]/gu)}`, `# TYPE ${name} ${type}`);
      for (const [labels, each] of series) {
        if (each instanceof Value) lines.push(sample(name, labels, each.value));
        else lines.push(...histogramSamples(name, labels, each));
      }
    }
    return lines.map((line) => `${line}\n`).join("");
  }

  #register<T extends Value | Distribution>(
    family: Family,
    type: Registered["type"],
    bounds: readonly number[],
    make: () => T,
  ): Series<T> {
    const { name, labels: names = [], maxSeries = MAX_SERIES } = family;
    const known = this.#families.get(name) ?? { family, type, bounds, series: new Map() };
    const shape = [known.type, known.family.labels ?? [], known.bounds];
    if (JSON.stringify(shape) !== JSON.stringify([type, names, bounds])) {
      throw new SetpointError(`The metric ${name} is declared twice, differently: rename one, or share it.`);
    }
    this.#families.set(name, known);
    const { series } = known;
    const printed = (values: readonly string[]): string =>
      names
        .map((label, at) => `${label}="${escaped((values[at] ?? "").slice(0, MAX_LABEL), /["\\\p{Cc}]/gu)}"`)
        .join();
    const find = (...values: readonly string[]): T => {
      const key = printed(values);
      const existing = series.get(key) as T | undefined;
      if (existing) return existing;
      const made = make();
      if (series.size < maxSeries) series.set(key, made);
      else this.#dropped(name).add();
      return made;
    };
    return Object.assign(find, {
      has: (...values: readonly string[]) => series.has(printed(values)),
      remove: (...values: readonly string[]) => void series.delete(printed(values)),
    });
  }
}

/** The format has no escape for a control character other than a line feed, and a terminal would act on one. */
function escaped(text: string, special: RegExp): string {
  return text
    .toWellFormed()
    .replace(special, (found) =>
      found === "\n" ? "\\n" : found === '"' || found === "\\" ? `\\${found}` : "\ufffd",
    );
}

function number(value: number): string {
  return String(value)
    .replace(/^Infinity/, "+Inf")
    .replace("-Infinity", "-Inf");
}

function sample(name: string, labels: string, value: number): string {
  return `${name}${labels && `{${labels}}`} ${number(value)}`;
}

/** As Go prints it, since dashboards match `le` as text. */
function bound(value: number): string {
  const tiny = value !== 0 && Math.abs(value) < 1e-4;
  const large = Number.isFinite(value) && Math.abs(value) >= 1e6;
  return tiny || large ? value.toExponential().replace(/e([-+])(\d)$/, "e$10$2") : number(value);
}

function histogramSamples(name: string, labels: string, { bounds, counts, sum }: Distribution): string[] {
  let count = 0;
  const buckets = counts.map((within, at) => {
    count += within;
    return sample(`${name}_bucket`, `${labels && `${labels},`}le="${bound(bounds[at] ?? Infinity)}"`, count);
  });
  return [...buckets, sample(`${name}_sum`, labels, sum), sample(`${name}_count`, labels, count)];
}
