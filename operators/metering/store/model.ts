// What the database holds. Times are whole seconds, and amounts whole numbers, so sums are exact.

/** Whom usage is billed to. Its namespace is the Pod's own, whatever its labels say, since that decides who sees it. */
export interface Subject {
  readonly namespace: string;
  readonly operator: string;
  readonly group: string;
  readonly kind: string;
  readonly resource: string;
  readonly labels: Readonly<Record<string, string>>;
  /** Of an operator's own unit. */
  readonly unit?: { readonly name: string; readonly hourly: boolean };
}

/** CPU is in millicore-seconds, and memory and storage in KiB-seconds. `amount` is a count, or a level times seconds. */
export const MEASURES = [
  "pod_seconds",
  "sampled_seconds",
  "cpu_requested",
  "cpu_used",
  "cpu_billed",
  "memory_requested",
  "memory_used",
  "memory_billed",
  "storage",
  "amount",
] as const;

export type Measure = (typeof MEASURES)[number];
export type Amounts = Record<Measure, bigint>;

/** A steady rate over a time. A `from` after `to` takes back what was billed too early. */
export interface Accrual {
  readonly subject: string;
  readonly from: number;
  readonly to: number;
  readonly rates: Partial<Record<Measure, number>>;
}

/** How far one Pod, claim or unit has been billed, to whom, and for a count its last total. */
export type Cursor = readonly [until: number, subject: string, total?: number];

export const GRAINS = { minute: 60, hour: 3600, day: 86_400 } as const;
export type Grain = keyof typeof GRAINS;

/** Which grains hold which times. */
export interface Coverage {
  /** When the first meter began. */
  readonly since: number;
  /** Before this, the grain has all that the finer one had. */
  readonly rolled: Readonly<Record<"hour" | "day", number>>;
  /** Before this, the grain is deleted, but for what is pinned. */
  readonly horizon: Readonly<Record<Grain, number>>;
  /** By Report: the ends of its open period, around which finer data is kept. */
  readonly pins: Readonly<Record<string, readonly number[]>>;
}

/** It is written in the same transaction as the usage, so nothing is lost or counted twice. */
export interface Progress extends Coverage {
  readonly until: number;
  readonly cursors: Readonly<Record<string, Cursor>>;
  /** By kind: the operator that its children last named. */
  readonly operators: Readonly<Record<string, string>>;
}

export function zero(): Amounts {
  return Object.fromEntries(MEASURES.map((name) => [name, 0n])) as Amounts;
}

export function floorTo(grain: Grain, time: number): number {
  return Math.floor(time / GRAINS[grain]) * GRAINS[grain];
}

export function isoOf(time: number): string {
  return new Date(time * 1000).toISOString().replace(".000", "");
}

export function secondsOf(time: string): number {
  return Math.floor(Date.parse(time) / 1000);
}
