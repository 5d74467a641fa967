/** A metric's name, its help text, and the names of its labels. */
export interface Family {
  readonly name: string;
  readonly help: string;
  readonly labels?: readonly string[];
}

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
export type Series<T> = (...labels: readonly string[]) => T;

interface Registered {
  readonly family: Family;
  readonly type: "counter" | "gauge" | "histogram";
  readonly series: Map<string, Value | Distribution>;
}

/** One running operator's metrics. Asking twice for a name gives the same series. */
export class Registry {
  readonly #families = new Map<string, Registered>();

  counter(family: Family): Series<Value> {
    return this.#register(family, "counter", () => new Value());
  }

  gauge(family: Family): Series<Value> {
    return this.#register(family, "gauge", () => new Value());
  }

  histogram(family: Family, bounds: readonly number[]): Series<Distribution> {
    return this.#register(family, "histogram", () => new Distribution(bounds));
  }

  #register<T extends Value | Distribution>(
    family: Family,
    type: Registered["type"],
    make: () => T,
  ): Series<T> {
    const registered = this.#families.get(family.name) ?? { family, type, series: new Map() };
    this.#families.set(family.name, registered);
    return (...labels) => {
      const key = JSON.stringify(labels);
      if (!registered.series.has(key)) registered.series.set(key, make());
      return registered.series.get(key) as T;
    };
  }
}
