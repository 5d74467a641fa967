// "setpoint/metering": the report format and its client, and how an operator reports units of its own.
export { operatorOfDefinition } from "./definitions.ts";
export {
  type Gap,
  GROUPING_PATTERN,
  problemOfQuery,
  type UsageQuery,
  type UsageReport,
  type UsageRow,
  type UsageSeries,
} from "./format.ts";
export { callMeter, closedReport, type MeterPlace, usageReport } from "./meter-client.ts";
export { UsageRecord } from "./usage-record.ts";
