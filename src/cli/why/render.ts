import { type Cause, type ObjectName, type Read, titleOf } from "../../runtime/record.ts";
import { diffLines, nameBeside, resultOf, span, targetOf } from "../format.ts";
import type { SignedRecord } from "./ask.ts";

const OCCASIONS: Readonly<Record<string, string>> = {
  start: "the replica took charge of it",
  retry: "the last reconcile had to be tried again",
  timer: "its timer was due",
  trigger: "a trigger woke it",
  kinds: "an optional kind came or went",
};

/** The records of one object, oldest first. `uid` is the live object's, if there is one. */
export function whyLines(
  object: ObjectName,
  uid: string | undefined,
  records: readonly SignedRecord[],
): string[] {
  const lines = [`${titleOf(object)}${uid ? "" : " (no longer exists)"}`];
  let author = "";
  for (const record of records) {
    const by = `By controller ${record.controller} of ${record.operator}, on ${record.replica}:`;
    if (by !== author) lines.push("", by);
    author = by;
    lines.push("", ...recordInFull(record, uid !== undefined && uid !== record.uid));
  }
  return lines;
}

function recordInFull(record: SignedRecord, earlier: boolean): string[] {
  const { object, generation, nextIn, slowed, omitted, traceId } = record;
  const facts = [
    span(record.milliseconds),
    generation !== undefined && `generation ${generation}`,
    earlier && "an earlier object of this name",
    nextIn !== undefined && `again in ${span(nextIn)}`,
  ];
  const row = (label: string, text: string): string => `  ${label.padEnd(10)}${text}`;
  return [
    `${localTime(record.startedAt)}  ${resultOf(record)} (${facts.filter(Boolean).join(", ")})`,
    ...new Set(record.causes.map((cause) => row("because", causeOf(object, cause)))),
    ...new Set(record.reads.map((read) => row("read", readOf(object, read)))),
    ...record.writes.flatMap((write) => [
      row(write.action, targetOf(object, write)),
      ...diffLines(write).map((line) => row("", `  ${line}`)),
    ]),
    ...record.effects.map(({ description, result }) => row("effect", `${description} (${result})`)),
    ...(omitted ? [row("", `… and ${omitted} more reads, writes or effects`)] : []),
    ...(record.writes.length === 0 ? [row("wrote", "nothing")] : []),
    ...(slowed ? [row("slowed", `by ${span(slowed.delay)}. ${slowed.message}`)] : []),
    ...(traceId ? [row("trace", traceId)] : []),
  ];
}

function localTime(time: string): string {
  const date = new Date(time);
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 19).replace("T", " ");
}

function causeOf(home: ObjectName, { type, object, fields = [] }: Cause): string {
  if (!object) return OCCASIONS[type] ?? type;
  const what = type === "changed" ? "changed" : `was ${type}`;
  return `${nameBeside(home, object)} ${what}${fields.length > 0 ? `: ${fields.join(", ")}` : ""}`;
}

function readOf(home: ObjectName, { via, kind, namespace, name, selector, found, version }: Read): string {
  const how = via === "client" ? ", uncached" : "";
  if (name !== undefined) {
    return `${nameBeside(home, { kind, namespace, name })} (${found ? `version ${version}` : "absent"}${how})`;
  }
  const which = [
    via === "children" ? `${kind} children` : `every ${kind}`,
    namespace && namespace !== home.namespace && `in ${namespace}`,
    selector && `with ${selector}`,
  ];
  return `${which.filter(Boolean).join(" ")} (${found} found${how})`;
}
