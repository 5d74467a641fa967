// A JSON Schema as a CRD can hold it. A rule that cannot be held is dropped, so the server neither refuses nor
// prunes anything that the original accepts.
import {
  anything,
  type CelRule,
  defined,
  INT_OR_STRING,
  type Node,
  nullable,
  OPEN,
  RULES,
} from "../../schema/node.ts";
import { toRe2 } from "../../schema/pattern.ts";
import { stringifyJson } from "../../wire/json.ts";
import { isRecord } from "../../wire/object.ts";
import { fits } from "./fits.ts";
import { flatten, type Keywords, listOf, typeOfValue, typesOf, type Walk } from "./json-schema-flat.ts";

export interface StructuralOptions {
  /** Keeps the defaults that the server would accept. It then writes them into every object. */
  readonly defaults?: boolean;
  /** The values are laid over others, as a chart's are: none is required, and any may be null. */
  readonly partial?: boolean;
}

interface Conversion extends StructuralOptions, Walk {
  readonly descriptions: boolean;
}

/** The server stores about 1.5 MiB, which the CRD shares with its record of field managers. */
const MOST_BYTES = 600_000;
const MOST_STEPS = 30_000;
const DEPTHS = [24, 12, 8, 6, 4, 3, 2, 1];

/** The schema of an object. One that is too large loses its descriptions, and then its deeper levels. */
export function structuralOf(schema: unknown, options: StructuralOptions = {}): Node {
  for (const [attempt, depth] of [DEPTHS[0] as number, ...DEPTHS].entries()) {
    const conversion = { ...options, root: schema, steps: MOST_STEPS, descriptions: attempt === 0 };
    const { keywords, followed } = flatten(schema, conversion, ["#"]);
    const node = { ...notesOf(keywords, conversion), ...objectOf(keywords, conversion, followed, depth) };
    if (conversion.steps >= 0 && Buffer.byteLength(stringifyJson(node)) <= MOST_BYTES) return node;
  }
  return { type: "object", [OPEN]: true };
}

function nodeOf(schema: unknown, conversion: Conversion, above: readonly string[], depth: number): Node {
  const { keywords, followed } = flatten(schema, conversion, above);
  const types = new Set(typesOf(keywords));
  const takesNull = types.delete("null") || keywords.nullable === true || conversion.partial;
  if (types.has("number")) types.delete("integer");
  const typed = depth > 0 && typedOf([...types].sort().join(), keywords, conversion, followed, depth);
  const shape = typed ? (takesNull ? nullable(typed) : typed) : anything();
  const node = { ...notesOf(keywords, conversion), ...shape };
  const given = conversion.defaults ? (keywords.default ?? undefined) : undefined;
  return given !== undefined && fits(given, node) ? { ...node, default: given } : node;
}

function notesOf(keywords: Keywords, { descriptions, partial }: Conversion): Node {
  const description = descriptions ? (keywords.description ?? keywords.title) : undefined;
  // Rules about complete values would misjudge partial ones.
  const rules = partial ? [] : (listOf(keywords[RULES]) as CelRule[]);
  return defined({
    description: typeof description === "string" && description ? description : undefined,
    [RULES]: rules.length > 0 ? rules : undefined,
  });
}

function typedOf(
  type: string,
  keywords: Keywords,
  conversion: Conversion,
  followed: readonly string[],
  depth: number,
): Node | undefined {
  switch (type) {
    case "object":
      return objectOf(keywords, conversion, followed, depth - 1);
    case "array": {
      const items = nodeOf(keywords.prefixItems ? {} : keywords.items, conversion, followed, depth - 1);
      return { type, items, ...counts(keywords, "minItems", "maxItems") };
    }
    case "string":
      return {
        type,
        ...choices(keywords, type),
        ...counts(keywords, "minLength", "maxLength"),
        ...patternOf(keywords),
      };
    case "integer":
    case "number":
      return { type, ...choices(keywords, type), ...boundsOf(keywords, type) };
    case "boolean":
      return { type, ...choices(keywords, type) };
    case "integer,string":
      return { [INT_OR_STRING]: true };
    default:
      return undefined;
  }
}

function objectOf(
  keywords: Keywords,
  conversion: Conversion,
  followed: readonly string[],
  depth: number,
): Node {
  const { properties, additionalProperties, patternProperties } = keywords;
  const inner = (schema: unknown): Node => nodeOf(schema, conversion, followed, depth);
  const fields = Object.entries(isRecord(properties) ? properties : {});
  const names = conversion.partial ? [] : listOf(keywords.required).filter((key) => typeof key === "string");
  const node: Node = defined({
    type: "object",
    required: names.length > 0 ? [...new Set(names)] : undefined,
    ...(!conversion.partial && counts(keywords, "minProperties", "maxProperties")),
  });
  if (fields.length > 0)
    node.properties = Object.fromEntries(fields.map(([key, each]) => [key, inner(each)]));
  if (patternProperties === undefined && additionalProperties === false) return node;
  if (patternProperties === undefined && fields.length === 0 && isRecord(additionalProperties))
    return { ...node, additionalProperties: inner(additionalProperties) };
  return { ...node, [OPEN]: true };
}

function counts(keywords: Keywords, ...names: readonly string[]): Node {
  const valid = names.filter((name) => Number.isSafeInteger(keywords[name]) && Number(keywords[name]) >= 0);
  return Object.fromEntries(valid.map((name) => [name, keywords[name]]));
}

function choices(keywords: Keywords, type: string): Node {
  const isOfType = (value: unknown): boolean =>
    typeOfValue(value) === type || (type === "number" && typeOfValue(value) === "integer");
  const values = [...new Set(listOf(keywords.enum).filter(isOfType))];
  return values.length > 0 ? { enum: values } : {};
}

// To judge a whole value, the server makes the bound an int64: it drops a fraction, and a huge one overflows.
function boundsOf(keywords: Keywords, type: string): Node {
  const isBound = (value: unknown): value is number =>
    typeof value === "number" && Number.isSafeInteger(type === "integer" ? value : Math.trunc(value));
  const { minimum, maximum, exclusiveMinimum: above, exclusiveMaximum: below } = keywords;
  return defined({
    minimum: [above, minimum].find(isBound),
    maximum: [below, maximum].find(isBound),
    exclusiveMinimum: Number.isSafeInteger(above) || undefined,
    exclusiveMaximum: Number.isSafeInteger(below) || undefined,
  });
}

function patternOf({ pattern }: Keywords): Node {
  if (typeof pattern !== "string" || pattern.includes("[:")) return {};
  for (const flags of ["u", ""]) {
    try {
      return defined({ pattern: toRe2(new RegExp(pattern, flags)) });
    } catch {
      // Without the flag, more escapes are legal.
    }
  }
  return {};
}
