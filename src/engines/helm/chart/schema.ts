import { isRecord } from "../../../wire/object.ts";
import type { Chart } from "./chart.ts";

/** Kubernetes takes both `1` and `"500m"`, `"25%"` or `"http"` for these, so a default tells nothing. */
const NUMBER_OR_TEXT =
  /(cpu|memory|storage|size|port|tag|version|maxUnavailable|minAvailable|maxSurge|timeout)$/i;
const FRACTION = /ratio|rate|factor|threshold|percent|weight|fraction|probability/i;

/** The JSON Schema of a chart's values: its own, or else what the defaults' shapes suggest. */
export function schemaOf({ parts: [{ schema, values }] }: Pick<Chart, "parts">): unknown {
  return schema ?? shapeOf(values, "");
}

function shapeOf(value: unknown, key: string): object {
  if (value === null) return {};
  // Lists replace their defaults whole, and often hold items of several shapes.
  if (Array.isArray(value)) return { type: "array" };
  if (isRecord(value)) {
    const properties = Object.entries(value).map(([name, item]) => [name, shapeOf(item, name)]);
    return { type: "object", properties: Object.fromEntries(properties) };
  }
  if (typeof value === "boolean") return { type: "boolean" };
  if (NUMBER_OR_TEXT.test(key)) return { type: ["number", "string"] };
  if (typeof value === "string") return { type: "string" };
  return { type: Number.isInteger(Number(value)) && !FRACTION.test(key) ? "integer" : "number" };
}
