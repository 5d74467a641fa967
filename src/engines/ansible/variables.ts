// The extra variables of a run: those of Operator SDK, in a form that Ansible never evaluates.
import { TerminalError } from "../../runtime/outcome.ts";
import { isRecord } from "../../wire/object.ts";
import { oneLine } from "../../wire/text.ts";
import type { EngineObject } from "../files/index.ts";
import type { Variables, Watch } from "./watch.ts";

const MAX_DEPTH = 64;
const ACRONYMS = ["HTTP", "URL", "IP"];
/** Ansible can mark a value as not a template, but not a key. It decodes keys that start with __ansible_. */
const ACTIVE_KEY = /\{|^#jinja2|^__ansible_/;
/** These say how Ansible runs tasks: with which program, where, and as whom. */
const RESERVED = /^_*ansible_/i;

/** A key as Operator SDK converts it. Roles depend on its oddities, such as "_" before a capital. */
export function snakeCase(key: string): string {
  let text = key.replace(/([a-z])(\d+)([a-z]\d+)/gi, "$1 $2 $3").replace(/^ +|(?<! ) +$/g, "");
  const capital = /^[A-Z]/.test(text);
  for (const acronym of /[a-z]/.test(text) ? ACRONYMS : []) {
    text = text.replace(new RegExp(`${acronym}s?`), (word: string, at: number, whole: string) => {
      const last = at + word.length === whole.length;
      return `${at > 0 || last ? "_" : ""}${word.toUpperCase()}${last ? "" : "_"}`;
    });
  }
  const words = text
    .split(/[ _-]/)
    .flatMap((part) => part.split(/(?<=.[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])/s));
  const prefix = capital && !ACRONYMS.includes(words[0]?.toUpperCase() ?? "") ? "_" : "";
  return prefix + words.join("_").toLowerCase();
}

/** Throws a `TerminalError` for a spec that cannot be passed safely. */
export function variablesOf(
  object: EngineObject,
  { group, kind, snakeCaseParameters }: Pick<Watch, "group" | "kind" | "snakeCaseParameters">,
  vars: Variables,
): Variables {
  const spec = isRecord(object.spec) ? object.spec : {};
  const { managedFields: _, ...metadata } = object.metadata ?? {};
  const { name = "", namespace = "" } = metadata;
  const written = inert(spec, ["spec"], String);
  const parameters = (snakeCaseParameters ? inert(spec, ["spec"], snakeCase) : written) as Variables;
  const reserved = Object.keys(parameters).find((key) => RESERVED.test(key));
  if (reserved) refuse(`The spec would set Ansible's own variable ${reserved}: remove that field.`);
  const whole = `_${group}_${kind.toLowerCase()}`.replace(/[.-]/g, "_");
  return {
    ...parameters,
    ansible_operator_meta: inert({ name, namespace }, [], String),
    [whole]: inert({ ...object, metadata, spec }, [], String),
    [`${whole}_spec`]: written,
    ...vars,
  };
}

/** The value with every string marked as not a template. */
function inert(value: unknown, path: readonly string[], rename: (key: string) => string): unknown {
  if (typeof value === "string") return { __ansible_unsafe: value };
  if (!isRecord(value) && !Array.isArray(value)) return value;
  if (path.length > MAX_DEPTH) refuse(`The ${path[0]} is more than ${MAX_DEPTH} levels deep: flatten it.`);
  if (Array.isArray(value)) return value.map((item, at) => inert(item, [...path, String(at)], rename));
  const entries = Object.entries(value).flatMap(([key, item]): [string, unknown][] => {
    const name = rename(key);
    if (!ACTIVE_KEY.test(name)) return [[name, inert(item, [...path, key], rename)]];
    // The user can mend only the spec.
    if (path[0] !== "spec") return [];
    const where = `${JSON.stringify(oneLine(key, 60))} in ${oneLine(path.join("."), 120)}`;
    return refuse(`Ansible could evaluate the key ${where}: rename it, or make it a value.`);
  });
  return Object.fromEntries(entries);
}

function refuse(message: string): never {
  throw new TerminalError("InvalidSpec", message);
}
