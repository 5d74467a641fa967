import { isDeepStrictEqual } from "node:util";
import {
  anything,
  childrenOf,
  defined,
  INT_OR_STRING,
  LIST_KEYS,
  LIST_TYPE,
  MAP_TYPE,
  type Node,
  nullable,
  OPEN,
  type Place,
  pathTo,
  RULES,
  refuse,
} from "./node.ts";
import { oneOfPattern } from "./pattern.ts";

const TEXT_LIMITS = ["pattern", "minLength", "maxLength"] as const;
const NUMBER_LIMITS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"] as const;
/** What may stand inside anyOf and allOf. */
const LIMITS = [
  ...TEXT_LIMITS,
  ...NUMBER_LIMITS,
  ...(["enum", "not", "required", "minItems", "maxItems", "minProperties", "maxProperties"] as const),
];
/** What may not, and so holds for every alternative or for none. */
const BEHAVIOURS = ["default", RULES, "immutable", LIST_TYPE, LIST_KEYS, MAP_TYPE] as const;

function pick(node: Node, keys: readonly (keyof Node)[]): Node {
  return defined(Object.fromEntries(keys.map((key) => [key, node[key]])));
}

function ownLimits(node: Node): Node {
  // Where no type stands beside it, an integer's format makes the server refuse every value.
  return pick(node, node.type === "integer" ? LIMITS : [...LIMITS, "format"]);
}

const isEmpty = (node: Node): boolean => Object.keys(node).length === 0;

/** Whether two nodes accept the same values in the same way. */
export function alike(a: Node, b: Node): boolean {
  return isDeepStrictEqual({ ...a, description: "" }, { ...b, description: "" });
}

/** Whether the node or one below it needs the server to know its structure. */
export function hasBehaviour(node: Node): boolean {
  return !isEmpty(pick(node, BEHAVIOURS)) || childrenOf(node).some(hasBehaviour);
}

/** What `node` demands beyond `shape`, in the form that anyOf and allOf take. */
function limitsOf(node: Node, shape: Node, place: Place): Node {
  if (alike(node, shape) || !shape.type) return {};
  const limits = ownLimits(node);
  const inner = (each: Node): Node => limitsOf(each, shape, place);
  if (node.anyOf) limits.anyOf = node.anyOf.map(inner);
  if (node.allOf) limits.allOf = node.allOf.map(inner);
  const items = node.items && shape.items ? limitsOf(node.items, shape.items, place) : {};
  if (!isEmpty(items)) limits.items = items;
  for (const [key, property] of Object.entries(node.properties ?? {})) {
    const within = limitsOf(property, shape.properties?.[key] ?? {}, place);
    if (isEmpty(within)) continue;
    if (key === "metadata") place.unheld(place.path, 'alternatives for a field named "metadata"');
    else limits.properties = { ...limits.properties, [key]: within };
  }
  return limits;
}

/** An integer or a string. Each limit applies to values of its own type only. */
function intOrString(nodes: readonly Node[], place: Place): Node {
  const numbers = nodes.filter(({ type }) => type === "integer");
  const texts = nodes.filter(({ type }) => type === "string");
  const listed = texts.every((text) => text.enum);
  const [number = {}, text = {}] = [numbers[0], texts[0]];
  const simple = numbers.length === 1 && (listed || texts.length === 1) && nodes.every(({ type }) => type);
  if (!simple || number.enum || text.format || nodes.some((each) => each.allOf ?? each.anyOf)) {
    place.unheld(place.path, "these alternatives of integers and strings");
  }
  if (!simple) return { [INT_OR_STRING]: true };
  const words = listed ? { pattern: oneOfPattern(texts.flatMap((each) => each.enum as string[])) } : {};
  return { [INT_OR_STRING]: true, ...pick(number, NUMBER_LIMITS), ...pick(text, TEXT_LIMITS), ...words };
}

function objectShape(nodes: readonly Node[], place: Place): Node {
  const properties: Record<string, Node> = {};
  for (const key of new Set(nodes.flatMap((node) => Object.keys(node.properties ?? {})))) {
    const path = pathTo(place.path, key);
    const declared = nodes.flatMap((node) => node.properties?.[key] ?? (node[OPEN] ? anything() : []));
    if (declared.length < nodes.length && declared.some((each) => each.default !== undefined)) {
      refuse(
        path,
        "has a default that the server would give to every alternative: nest it in an object that only its own has",
      );
    }
    properties[key] = shapeOf(declared, { ...place, path });
  }
  const required = Object.keys(properties).filter((key) =>
    nodes.every((node) => node.required?.includes(key)),
  );
  return defined({
    type: "object",
    properties,
    required: required.length > 0 ? required : undefined,
    [OPEN]: nodes.some((node) => node[OPEN]) || undefined,
  });
}

function structureOf(nodes: readonly Node[], place: Place): Node | undefined {
  const types = new Set(nodes.map((node) => node.type ?? (node[INT_OR_STRING] ? "either" : "any")));
  const only = (...allowed: string[]): boolean => [...types].every((type) => allowed.includes(type));
  const type = types.size === 1 ? nodes[0]?.type : undefined;
  const below = (key: "items" | "additionalProperties"): Node[] => nodes.flatMap((node) => node[key] ?? []);
  const inside = { ...place, path: `${place.path}[*]` };
  if (nodes.some((node) => node.embedded)) return undefined;
  if (type === "array") return { type, items: shapeOf(below("items"), inside) };
  if (type === "object") {
    const values = below("additionalProperties");
    if (values.length === 0) return objectShape(nodes, place);
    if (values.length < nodes.length) return undefined;
    const additionalProperties = shapeOf(values, inside);
    if (!values.every((each) => alike(each, additionalProperties)))
      place.unheld(place.path, "a union of records");
    return { type, additionalProperties };
  }
  if (type) {
    const listed = nodes.every((node) => node.enum && !node.allOf);
    return listed ? { type, enum: [...new Set(nodes.flatMap((node) => node.enum))] } : { type };
  }
  if (only("integer", "string", "either")) return intOrString(nodes, place);
  if (!only("integer", "number")) return undefined;
  if (nodes.some((node) => node.type === "integer" && !node.enum))
    place.unheld(place.path, "a union of integers and fractions");
  return { type: "number" };
}

/** One structure that fits every alternative. */
function shapeOf(nodes: readonly Node[], place: Place): Node {
  const [first = {}] = nodes;
  if (nodes.every((node) => alike(node, first))) return first;
  const behaviours = pick(first, BEHAVIOURS);
  const structure = structureOf(nodes, place);
  const lost = structure
    ? nodes.some((node) => !isDeepStrictEqual(pick(node, BEHAVIOURS), behaviours))
    : nodes.some(hasBehaviour);
  if (lost) {
    refuse(
      place.path,
      "has a default, rule or list type in only some of its alternatives: put it on the whole, or use separate fields",
    );
  }
  if (!structure) place.unheld(place.path, "alternatives of different types");
  const shape = { ...(structure ?? { [OPEN]: true }), ...behaviours };
  if (!nodes.some((node) => node.nullable)) return shape;
  if (!nodes.every((node) => node.nullable)) place.unheld(place.path, "null in only some alternatives");
  return nullable(shape);
}

/** A node that accepts what any of these accepts. */
export function unionOf(nodes: readonly Node[], place: Place): Node {
  const values = nodes.map((node) => defined({ ...node, nullable: undefined }));
  const shape = shapeOf(values, place);
  const anyOf = values.map((node) => limitsOf(node, shape, place));
  const settled = shape.enum !== undefined || anyOf.some(isEmpty);
  const union = settled ? shape : { ...shape, anyOf };
  return nodes.some((node) => node.nullable) ? nullable(union) : union;
}

/** A node that accepts what both of these accept. */
export function intersectionOf(a: Node, b: Node, path: string): Node {
  if (alike(a, b)) return a;
  const plain = (node: Node): boolean => !node.embedded && !node.items && !node.additionalProperties;
  // One side's default need not pass the other side.
  const defaulted = a.default !== undefined || b.default !== undefined;
  if (!a.type || a.type !== b.type || !plain(a) || !plain(b) || a.nullable !== b.nullable || defaulted) {
    refuse(path, "is an intersection of schemas that do not merge: write it as one schema");
  }
  const merged: Node = { ...b, ...a };
  const { required: _, ...limits } = { ...ownLimits(b), ...pick(b, ["anyOf", "allOf"]) };
  if (!isEmpty(limits)) merged.allOf = [...(a.allOf ?? []), limits];
  // These qualify a bound, so they must not join the other side's.
  for (const key of ["exclusiveMinimum", "exclusiveMaximum"] as const) if (!a[key]) delete merged[key];
  if (a[RULES] && b[RULES]) merged[RULES] = [...a[RULES], ...b[RULES]];
  if (a.type !== "object") return merged;
  const properties = { ...a.properties };
  for (const [key, property] of Object.entries(b.properties ?? {})) {
    const other = properties[key];
    properties[key] = other ? intersectionOf(other, property, pathTo(path, key)) : property;
  }
  const required = [...new Set([...(a.required ?? []), ...(b.required ?? [])])];
  return defined({ ...merged, properties, required: required.length > 0 ? required : undefined });
}
