import type { LogEntry } from "../runtime/log.ts";
import type { Cause, ObjectName, ReconcileRecord, Write } from "../runtime/record.ts";
import { stringifyJson } from "../wire/json.ts";

function clock(time: string): string {
  return new Date(time).toTimeString().slice(0, 8);
}

function span(milliseconds: number): string {
  if (milliseconds < 1000) return `${Math.round(milliseconds)}ms`;
  if (milliseconds < 120_000) return `${Number((milliseconds / 1000).toFixed(1))}s`;
  if (milliseconds < 7_200_000) return `${Math.round(milliseconds / 60_000)}m`;
  return `${Math.round(milliseconds / 3_600_000)}h`;
}

/** A log entry for people: one line, and then any stack trace, indented so that it cannot pass for an entry. */
export function logLines({ time, level, message, ...fields }: LogEntry): string[] {
  const head = [clock(time), level.padEnd(5), message];
  const below: string[] = [];
  for (const [key, value] of Object.entries(fields)) {
    if (value === undefined) continue;
    if (typeof value === "string" && value.includes("\n    at ")) {
      below.push(...value.split("\n").map((line) => `           ${line}`));
    } else {
      head.push(
        `${key}=${typeof value === "string" && /^[^\s"=]+$/.test(value) ? value : stringifyJson(value)}`,
      );
    }
  }
  return [head.join(" "), ...below];
}

/** A reconcile for people: how it ended and why it ran, then a line for each write. */
export function recordLines(record: ReconcileRecord): string[] {
  const { object, result, reason, message, nextIn } = record;
  const nameOf = (other: ObjectName): string =>
    `${other.kind} ${other.namespace && other.namespace !== object.namespace ? `${other.namespace}/` : ""}${other.name}`;
  const causeOf = ({ type, object: other }: Cause): string =>
    other && nameOf(other) !== nameOf(object) ? `${nameOf(other)} ${type}` : type;
  const writeOf = ({ action, object: other }: Write): string =>
    action === "status" || action === "finalizer" ? `wrote ${action}` : `${action} ${nameOf(other)}`;

  const causes = [...new Set(record.causes.map(causeOf))];
  const shown = causes.length > 4 ? [...causes.slice(0, 3), `${causes.length - 3} more`] : causes;
  const why = result === "ready" ? [] : [reason, message === reason ? "" : message].filter(Boolean);
  const facts = [
    `cause: ${shown.join(", ")}`,
    span(record.milliseconds),
    ...(record.writes.length === 0 ? ["no writes"] : []),
    ...(nextIn === undefined ? [] : [`again in ${span(nextIn)}`]),
  ];
  const subject = `${object.kind} ${object.namespace ? `${object.namespace}/` : ""}${object.name}`;
  return [
    `${clock(record.startedAt)} ${subject} ${[result, ...why].join(": ")} (${facts.join("; ")})`,
    ...record.writes.map((write) => `           ${writeOf(write)}`),
  ];
}
