// A package's params.yaml, and the values of its parameters.
import * as z from "zod";
import { stringifyJson } from "../../../wire/json.ts";
import { isRecord } from "../../../wire/object.ts";
import { readYaml } from "../../../wire/yaml.ts";
import type { Source } from "../../files/index.ts";
import { API_VERSION } from "./operator-file.ts";

const NOUNS = {
  string: "text",
  integer: "an integer",
  number: "a number",
  boolean: "true or false",
  array: "a list",
  map: "a mapping",
};
export type ParameterType = keyof typeof NOUNS;

export interface Parameter {
  readonly name: string;
  readonly type: ParameterType;
  readonly description?: string;
  /** An instance must give it, since it has no default. */
  readonly required: boolean;
  readonly immutable: boolean;
  readonly trigger?: string;
  readonly default?: unknown;
  readonly enum?: readonly unknown[];
}

const note = z.string().nullish();
const PARAMETER = z.strictObject({
  name: z.string().regex(/^[A-Za-z_][\w.-]*$/, "must be letters, digits, dots, dashes and underscores"),
  type: z.enum(Object.keys(NOUNS) as ParameterType[]).default("string"),
  default: z.unknown().optional(),
  required: z.boolean().default(true),
  immutable: z.boolean().default(false),
  trigger: z.string().optional(),
  enum: z.array(z.unknown()).min(1).optional(),
  description: note,
  displayName: note,
  hint: note,
  group: note,
  advanced: z.boolean().optional(),
});
const PARAMS_FILE = z.strictObject({
  apiVersion: API_VERSION,
  groups: z.array(z.unknown()).nullish(),
  parameters: z.array(PARAMETER).nullish(),
});

/** What Go's strconv.ParseBool makes of it. */
export function booleanOf(text: string): boolean | undefined {
  if (/^(1|t|T|true|True|TRUE)$/.test(text)) return true;
  return /^(0|f|F|false|False|FALSE)$/.test(text) ? false : undefined;
}

function collectionIn(text: string, empty: unknown): unknown {
  try {
    return readYaml(text, "")[0] ?? empty;
  } catch {
    return undefined;
  }
}

/** The value as that type, or `undefined`. KUDO holds every value as text, so its files may too. */
export function typedValue(type: ParameterType, value: unknown): unknown {
  if (type === "array" || type === "map") {
    const read = typeof value === "string" ? collectionIn(value, type === "map" ? {} : []) : value;
    return (type === "map" ? isRecord(read) : Array.isArray(read)) ? read : undefined;
  }
  if (!["string", "number", "bigint", "boolean"].includes(typeof value)) return undefined;
  const text = String(value);
  if (type === "string") return text;
  if (type === "boolean") return booleanOf(text);
  if (!/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text)) return undefined;
  if (type === "integer" && typeof value === "bigint") return value;
  return (type === "integer" ? Number.isSafeInteger : Number.isFinite)(Number(text))
    ? Number(text)
    : undefined;
}

export function nounOf(type: ParameterType): string {
  return NOUNS[type];
}

/** The value as a template sees it: as in KUDO, all but lists and mappings are text, and an unset one is empty. */
export function templateValue({ type }: Parameter, value: unknown): unknown {
  if (type === "array") return value ?? [];
  if (type === "map") return value ?? {};
  return typeof value === "string" ? value : value == null ? "" : stringifyJson(value);
}

export function readParameters(file: Source): Parameter[] {
  const written = file.parse(PARAMS_FILE).parameters ?? [];
  return written.map((entry, index) => {
    const { name, type, immutable, trigger } = entry;
    const source = file.at("parameters", index);
    const typed = (at: Source): unknown =>
      typedValue(type, at.value) ??
      at.refuse(`is not ${NOUNS[type]}: correct it, or change the type of ${name}`);
    if (written.findIndex((other) => other.name === name) < index)
      source.at("name").refuse(`is the second parameter called ${name}: keep one`);
    if (entry.enum && (type === "array" || type === "map"))
      source.at("enum").refuse(`is not supported for ${NOUNS[type]}: remove it`);
    const choices = entry.enum && source.at("enum").items().map(typed);
    const fallback = entry.default == null ? undefined : typed(source.at("default"));
    if (choices && fallback !== undefined && !choices.includes(fallback))
      source.at("default").refuse(`is not in the enum of ${name}: add it there, or choose another`);
    return {
      name,
      type,
      immutable,
      trigger,
      description: entry.description || entry.displayName || undefined,
      required: entry.required && fallback === undefined,
      default: fallback,
      enum: choices,
    };
  });
}
