// One level of a JSON Schema, with its references and combinations worked out. The result accepts whatever the
// original does, and perhaps more.
import { isRecord } from "../../wire/object.ts";

export type Keywords = Readonly<Record<string, unknown>>;

export interface Flat {
  readonly keywords: Keywords;
  /** The references that were followed to get here. One that is met again is a cycle. */
  readonly followed: readonly string[];
}

/** The whole document, and what may still be spent on it: references can multiply without end. */
export interface Walk {
  readonly root: unknown;
  steps: number;
}

const MOST_NESTED = 40;

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function typeOfValue(value: unknown): string {
  if (value === null) return "null";
  if (typeof value === "bigint" || Number.isInteger(value)) return "integer";
  return Array.isArray(value) ? "array" : typeof value;
}

/** The types that it accepts, or `undefined` for all. */
export function typesOf(keywords: Keywords): string[] | undefined {
  const named = [keywords.type].flat().filter((type) => typeof type === "string");
  if (keywords["x-kubernetes-int-or-string"] === true || keywords.format === "int-or-string")
    return ["integer", "string", ...named];
  if (named.length > 0) return named;
  return Array.isArray(keywords.enum) ? keywords.enum.map(typeOfValue) : undefined;
}

/** What a reference within the document points at. Nothing is fetched. */
function target(root: unknown, reference: string): unknown {
  if (!/^#(\/|$)/.test(reference)) return undefined;
  try {
    return decodeURIComponent(reference)
      .split("/")
      .slice(1)
      .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"))
      .reduce<unknown>(
        (node, step) =>
          typeof node === "object" && node && Object.hasOwn(node, step)
            ? (node as Keywords)[step]
            : undefined,
        root,
      );
  } catch {
    return undefined;
  }
}

/** The spellings of older drafts as the newest has them, so that each keyword stands alone. */
function modern(schema: Keywords): Keywords {
  const keywords = { ...schema };
  if (Object.hasOwn(schema, "const")) keywords.enum = [schema.const];
  if (schema.exclusiveMinimum === true) keywords.exclusiveMinimum = schema.minimum;
  if (schema.exclusiveMaximum === true) keywords.exclusiveMaximum = schema.maximum;
  return keywords;
}

/** Where both have a keyword, either one's will do. */
function both(first: Keywords, second: Keywords): Keywords {
  const [ours, theirs] = [first.properties, second.properties];
  const merged: Record<string, unknown> = { ...second, ...first };
  merged.required = [...listOf(first.required), ...listOf(second.required)];
  if (isRecord(ours) && isRecord(theirs)) {
    const shared = Object.keys(ours).filter((key) => Object.hasOwn(theirs, key));
    const joined = shared.map((key) => [key, { allOf: [ours[key], theirs[key]] }]);
    merged.properties = { ...theirs, ...ours, ...Object.fromEntries(joined) };
  }
  return merged;
}

/** What the alternatives have in common: all of one that stands beside null, or else their types. */
function either(alternatives: readonly Keywords[]): Keywords {
  const isNull = (each: Keywords): boolean => typesOf(each)?.every((type) => type === "null") ?? false;
  const rest = alternatives.filter((each) => !isNull(each));
  const nullable = alternatives.some((each) => isNull(each) || each.nullable === true) && { nullable: true };
  if (rest.length === 1) return { ...rest[0], ...nullable };
  const types = alternatives.map(typesOf);
  return types.includes(undefined) ? {} : { type: types.flat(), ...nullable };
}

export function flatten(schema: unknown, walk: Walk, above: readonly string[], depth: number = 0): Flat {
  if (--walk.steps < 0 || depth > MOST_NESTED || !isRecord(schema)) return { keywords: {}, followed: above };
  const { $ref, $id, description } = schema;
  // Within a schema that has an address of its own, "#" means something else.
  if (typeof $id === "string" && schema !== walk.root && !$id.startsWith("#") && hasReference(schema, walk))
    return { keywords: { description }, followed: above };
  if (typeof $ref === "string") {
    const found = above.includes($ref) ? undefined : target(walk.root, $ref);
    const { keywords, followed } = flatten(found, walk, [...above, $ref], depth + 1);
    // Up to draft 7, the rules beside a reference do not count.
    const notes = Object.entries(schema).filter(([key]) => key === "description" || key === "default");
    return { keywords: { ...keywords, ...Object.fromEntries(notes) }, followed };
  }
  const followed = new Set(above);
  const inner = (each: unknown): Keywords => {
    const flat = flatten(each, walk, above, depth + 1);
    for (const reference of flat.followed) followed.add(reference);
    return flat.keywords;
  };
  const choices = [schema.anyOf, schema.oneOf].map(listOf).filter((list) => list.length > 0);
  const parts = [...listOf(schema.allOf).map(inner), ...choices.map((list) => either(list.map(inner)))];
  return { keywords: parts.reduce(both, modern(schema)), followed: [...followed] };
}

function hasReference(value: unknown, walk: Walk): boolean {
  if (typeof value !== "object" || value === null) return false;
  return --walk.steps < 0 || "$ref" in value || Object.values(value).some((each) => hasReference(each, walk));
}
