// What the package's root entry re-exports from this folder.
export type { ReconcileRecord } from "../record.ts";
export { counter, gauge, histogram, type Metric, type MetricOptions } from "./metric.ts";
