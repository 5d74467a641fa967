import type { LogEntry } from "../runtime/log.ts";
import {
  type Cause,
  type FieldChange,
  type ObjectName,
  type ReconcileRecord,
  titleOf,
  type Write,
} from "../runtime/record.ts";
import { stringifyJson } from "../wire/json.ts";

function clock(time: string): string {
  return new Date(time).toTimeString().slice(0, 8);
}

export function span(milliseconds: number): string {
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

/** An object's kind and name, with its namespace only if that is not the one of `home`. */
export function nameBeside(home: ObjectName, other: ObjectName): string {
  return titleOf(other.namespace === home.namespace ? { kind: other.kind, name: other.name } : other);
}

/** How a reconcile ended, with the reason unless it is ready. */
export function resultOf({
  result,
  reason,
  message,
}: Pick<ReconcileRecord, "result" | "reason" | "message">): string {
  const why = result === "ready" || result === "finalized" ? [] : [reason, message === reason ? "" : message];
  return [result, ...why.filter(Boolean)].join(": ");
}

/** What a write was aimed at. */
export function targetOf(home: ObjectName, { object, request }: Write): string {
  return object.kind ? `${request ? `${request} to ` : ""}${nameBeside(home, object)}` : (request ?? "");
}

/** A reconcile for people: how it ended and why it ran, then a line for each write and effect. */
export function recordLines(record: ReconcileRecord): string[] {
  const { object, writes, effects, nextIn } = record;
  const causeOf = ({ type, object: other }: Cause): string =>
    other && titleOf(other) !== titleOf(object) ? `${nameBeside(object, other)} ${type}` : type;
  const writeOf = (write: Write): string =>
    (write.action === "status" || write.action === "finalizer") && titleOf(write.object) === titleOf(object)
      ? `wrote ${write.action}`
      : `${write.action === "status" ? "wrote status of" : write.action} ${targetOf(object, write)}`;

  const causes = [...new Set(record.causes.map(causeOf))];
  const shown = causes.length > 4 ? [...causes.slice(0, 3), `${causes.length - 3} more`] : causes;
  const facts = [
    `cause: ${shown.join(", ")}`,
    span(record.milliseconds),
    ...(writes.length === 0 ? ["no writes"] : []),
    ...(nextIn === undefined ? [] : [`again in ${span(nextIn)}`]),
  ];
  const acts = [
    ...writes.map(writeOf),
    ...effects.map(({ description, result }) => `effect ${result}: ${description}`),
  ];
  return [
    `${clock(record.startedAt)} ${titleOf(object)} ${resultOf(record)} (${facts.join("; ")})`,
    ...acts.map((act) => `           ${act}`),
  ];
}

/** A write's diff, a field to a line. Values are JSON, so that none can pass for a line of its own. */
export function diffLines({ diff = [], truncated }: Pick<Write, "diff" | "truncated">): string[] {
  return [...diff.flatMap(changeLines), ...(truncated ? ["… and more fields"] : [])];
}

function changeLines({ path, from, to }: FieldChange): string[] {
  if (from === undefined) return [`+ ${path}: ${stringifyJson(to)}`];
  if (to === undefined) return [`- ${path}: ${stringifyJson(from)}`];
  if (typeof from !== "string" || typeof to !== "string" || !from.includes("\n") || !to.includes("\n")) {
    return [`~ ${path}: ${stringifyJson(from)} → ${stringifyJson(to)}`];
  }
  // Of a file, only the lines from the first difference to the last.
  const [was, is] = [from.split("\n"), to.split("\n")];
  const shortest = Math.min(was.length, is.length);
  let [head, tail] = [0, 0];
  while (head < shortest && was[head] === is[head]) head++;
  while (head + tail < shortest && was.at(-1 - tail) === is.at(-1 - tail)) tail++;
  const marked = (sign: string, lines: string[]): string[] =>
    lines.slice(head, lines.length - tail).map((line) => `    ${sign} ${stringifyJson(line)}`);
  return [`~ ${path}:`, ...marked("-", was), ...marked("+", is)];
}
