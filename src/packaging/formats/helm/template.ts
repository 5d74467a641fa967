// Writes a Go template from examples: what the objects are in each case. What the cases share is
// written once, and what differs gets a condition, so a chart holds no second copy of any object.
import { randomUUID } from "node:crypto";
import { stringifyJson } from "../../../wire/json.ts";
import { isRecord } from "../../../wire/object.ts";
import { writeYaml } from "../../../wire/yaml.ts";
import { conditionFor, type Facts } from "./conditions.ts";

export interface Case<T = unknown> {
  readonly facts: Facts;
  readonly value: T;
}

/** A value that the template computes. */
export class Computed {
  readonly expression: string;
  /**
   * An "optional" one is left out when it is empty. A "spread" one joins the map or list that holds it,
   * and so do "lines", which are YAML already.
   */
  readonly shape: "scalar" | "optional" | "spread" | "lines";

  constructor(expression: string, shape: Computed["shape"]) {
    this.expression = expression;
    this.shape = shape;
  }
}

/** Stand-ins for text that is known only when the chart is rendered. It must need no escaping in YAML. */
export class Markers {
  // No text of the author's can hold it, and it never reaches the output.
  readonly #stem = `marker${randomUUID().replaceAll("-", "")}n`;
  readonly #expressions: string[] = [];

  for(expression: string): string {
    if (!this.#expressions.includes(expression)) this.#expressions.push(expression);
    return `${this.#stem}${this.#expressions.indexOf(expression)}x`;
  }

  areIn(text: string): boolean {
    return text.includes(this.#stem);
  }

  fill(text: string): string {
    const marker = new RegExp(`${this.#stem}(\\d+)x`, "g");
    return text.replace(marker, (_, index: string) => `{{ ${this.#expressions[Number(index)]} }}`);
  }
}

/** A template that gives each case's documents. */
export function templateOf(cases: readonly Case<readonly object[]>[], markers: Markers): string {
  const lines = slotsOf(cases).flatMap((slot) =>
    guarded(slot.cases, cases, "", ["---", ...collection(slot.cases, "", markers)]),
  );
  return lines.map((line) => `${line}\n`).join("");
}

/** One entry of a map or item of a list, in the cases that have it. */
interface Slot {
  readonly key: string;
  readonly identity: string;
  readonly cases: Case[];
}

/** Lines up the entries of the cases' collections, keeping the order of each. */
function slotsOf(cases: readonly Case[]): Slot[] {
  const slots: Slot[] = [];
  for (const { facts, value: whole } of cases) {
    let next = 0;
    for (const [key, value] of Object.entries(whole as object) as [string, unknown][]) {
      if (value === undefined) continue;
      const identity = Array.isArray(whole) ? itemIdentity(value) : stringifyJson([key, shapeOf(value)]);
      const found = slots.findIndex((slot, at) => at >= next && slot.identity === identity);
      if (found < 0) slots.splice(next, 0, { key, identity, cases: [] });
      else next = found;
      slots[next++]?.cases.push({ facts, value });
    }
  }
  return slots;
}

function isCollection(value: unknown): value is object {
  return (
    typeof value === "object" &&
    value !== null &&
    !(value instanceof Computed) &&
    Object.keys(value).length > 0
  );
}

function shapeOf(value: unknown): unknown {
  return isCollection(value) ? { isList: Array.isArray(value) } : value;
}

/** Items with one name are the same item, even where they differ. */
function itemIdentity(item: unknown): string {
  if (!isRecord(item)) return stringifyJson(item);
  const name = isRecord(item.metadata) ? item.metadata.name : item.name;
  return stringifyJson(name === undefined ? item : [item.kind, name]);
}

function guarded(some: readonly Case[], all: readonly Case[], indent: string, lines: string[]): string[] {
  if (some.length === all.length) return lines;
  const wanted = some.map(({ facts }) => facts);
  const others = all.map(({ facts }) => facts).filter((facts) => !wanted.includes(facts));
  return [`${indent}{{- if ${conditionFor(wanted, others)} }}`, ...lines, `${indent}{{- end }}`];
}

function collection(cases: readonly Case[], indent: string, markers: Markers): string[] {
  const isList = Array.isArray(cases[0]?.value);
  return slotsOf(cases).flatMap((slot) => {
    const key = isList ? "" : scalar(slot.key, markers);
    // YAML allows 1,024 characters for a key on the line of its value.
    const head = isList ? "-" : key.length > 1000 ? `? ${key}\n${indent}:` : `${key}:`;
    return guarded(slot.cases, cases, indent, entry(slot.cases, head, indent, markers));
  });
}

function entry(cases: readonly Case[], head: string, indent: string, markers: Markers): string[] {
  const value = cases[0]?.value;
  if (value instanceof Computed) return computed(value, head, indent);
  if (!isCollection(value)) return [`${indent}${head} ${scalar(value, markers)}`];
  const [first = "", ...rest] = collection(cases, `${indent}  `, markers);
  const sharesLine = head === "-" && !first.trimStart().startsWith("{{");
  return sharesLine ? [`${indent}- ${first.trimStart()}`, ...rest] : [indent + head, first, ...rest];
}

function computed({ expression, shape }: Computed, head: string, indent: string): string[] {
  const block = (depth: number): string => `{{- toYaml . | nindent ${depth} }}`;
  const unlessEmpty = (line: string): string[] => [`{{- with ${expression} }}`, line, "{{- end }}"];
  const lines = {
    scalar: [`${head} {{ ${expression} }}`],
    optional: unlessEmpty(`${head} ${block(indent.length + 2)}`),
    spread: unlessEmpty(block(indent.length)),
    lines: unlessEmpty(`{{- trim . | nindent ${indent.length} }}`),
  };
  return lines[shape].map((line) => indent + line);
}

/** What Helm would act on: an action, and the words that it deletes from a template's output. */
const ACTIVE = /\{(?=\{)|<(?=no value>)/g;

function scalar(value: unknown, markers: Markers): string {
  const written = writeYaml([value]).slice(0, -1);
  if (typeof value !== "string" || (!markers.areIn(value) && value.search(ACTIVE) < 0)) return written;
  const quoted = written.startsWith('"') ? written : JSON.stringify(value);
  return markers.fill(quoted.replace(ACTIVE, (character) => `\\u00${character.charCodeAt(0).toString(16)}`));
}
