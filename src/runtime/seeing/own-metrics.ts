import { SetpointError } from "../../wire/errors.ts";
import type { Logger } from "../log.ts";
import type { Measure, Metric, MetricSeries } from "./metric.ts";
import type { Distribution, Registry, Series, Value } from "./registry.ts";

/** Whatever keeps gauges' series alive: one object's memory. */
export interface GaugeHolder {
  gauges?: Map<Value, () => void>;
}

/** The author's metrics in one running operator. */
export class OwnMetrics {
  readonly #registry: Registry;
  readonly #log: Logger;
  readonly #series = new WeakMap<Metric, Series<Value | Distribution>>();
  readonly #holders = new WeakMap<Value, number>();
  readonly #full = new Set<string>();

  constructor(registry: Registry, log: Logger) {
    this.#registry = registry;
    this.#log = log;
  }

  /** `clean` redacts label values. `holder` gives nothing for series that no object owns. */
  measure(clean: (text: string) => string, holder: () => GaugeHolder | undefined): Measure {
    const measure = (metric: Metric, labels: Readonly<Record<string, string | undefined>> = {}): unknown => {
      const series = this.#seriesOf(metric);
      const values = (metric.labels ?? []).map((label) => {
        const value = labels[label];
        if (value === undefined)
          throw new SetpointError(`The metric ${metric.name} needs a value for its label "${label}".`);
        return clean(String(value));
      });
      return this.#handles(metric, series, values, holder)[metric.type];
    };
    return measure as Measure;
  }

  /** Removes the series that nobody else holds. */
  release(holder: GaugeHolder | undefined): void {
    for (const [value, remove] of holder?.gauges ?? []) {
      const others = (this.#holders.get(value) ?? 0) - 1;
      this.#holders.set(value, others);
      if (others === 0) remove();
    }
  }

  #seriesOf(metric: Metric): Series<Value | Distribution> {
    if (!["counter", "gauge", "histogram"].includes(metric?.type)) {
      throw new SetpointError("ctx.metric needs the result of counter(), gauge() or histogram().");
    }
    const series = this.#series.get(metric) ?? this.#registry[metric.type](metric, metric.buckets);
    this.#series.set(metric, series);
    return series;
  }

  #handles(
    { name }: Metric,
    series: Series<Value | Distribution>,
    labels: readonly string[],
    holderNow: () => GaugeHolder | undefined,
  ): MetricSeries {
    const find = <T>(amount: number, least = -Infinity): T => {
      if (!Number.isFinite(amount) || amount < least) {
        throw new SetpointError(
          `The metric ${name} cannot take ${amount}: give a finite number${least === 0 ? " from 0" : ""}.`,
        );
      }
      const found = series(...labels);
      if (!this.#full.has(name) && !series.has(...labels)) {
        this.#full.add(name);
        this.#log.warn(
          "A metric has too many series, so new ones are dropped. Use fewer label values, or raise maxSeries.",
          { metric: name },
        );
      }
      return found as T;
    };
    const set = (amount: number): void => {
      const holder = holderNow();
      const value = find<Value>(amount);
      value.set(amount);
      if (!holder || holder.gauges?.has(value) || !series.has(...labels)) return;
      (holder.gauges ??= new Map()).set(value, () => series.remove(...labels));
      this.#holders.set(value, (this.#holders.get(value) ?? 0) + 1);
    };
    const remove = (): void => {
      if (!series.has(...labels)) return;
      const value = series(...labels) as Value;
      // Its other holders must not later remove a new series that has the same labels.
      this.#holders.delete(value);
      holderNow()?.gauges?.delete(value);
      series.remove(...labels);
    };
    return {
      counter: { add: (amount = 1) => find<Value>(amount, 0).add(amount) },
      gauge: { set, remove },
      histogram: { observe: (amount) => find<Distribution>(amount).observe(amount) },
    };
  }
}
