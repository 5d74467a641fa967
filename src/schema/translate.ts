import { type core, globalRegistry } from "zod";
import { annotated, annotationsOf, described } from "./annotations.ts";
import { checked, refuseAsync, withPattern } from "./checks.ts";
import { alike, hasBehaviour, intersectionOf, unionOf } from "./combine.ts";
import { withDefault } from "./defaults.ts";
import { anything, defined, type Node, nullable, OPEN, type Place, pathTo, refuse } from "./node.ts";

type Schema = core.$ZodType;
type Def = core.$ZodTypes["_zod"]["def"];

interface Position extends Place {
  /** The schemas being translated, outermost first, and whether each was met again inside itself. */
  readonly above: Map<Schema, { recurs: boolean }>;
}

const DEEPEST = 200;
const AS_STORED = "but objects are read as stored: do that in the reconcile";
const REFUSALS: Readonly<Record<string, string>> = {
  date: "is a z.date(), which JSON lacks: use z.iso.datetime() or z.iso.date()",
  bigint: "is a z.bigint(), but small integers are read as numbers: use field.int64()",
  map: "is a z.map(), which JSON lacks: use z.record()",
  set: "is a z.set(), which JSON lacks: use field.set()",
  null: "can only be null: give it a type, and add .nullable()",
  pipe: `transforms or pipes its value, ${AS_STORED}`,
  transform: `transforms its value, ${AS_STORED}`,
  catch: "has a .catch(), which would hide a wrong value: use .default()",
};

const defOf = (schema: Schema): Def => schema._zod.def as Def;
const inside = (at: Position): Position => ({ ...at, path: `${at.path}[*]` });

function isNull(schema: Schema): boolean {
  const def = defOf(schema);
  return def.type === "null" || (def.type === "literal" && def.values.every((value) => value === null));
}

function listed(values: readonly unknown[], at: Position): Node {
  const nodes = values
    .filter((value) => value !== null)
    .map((value): Node => {
      if (typeof value === "string") return { type: "string", enum: [value] };
      if (typeof value === "boolean") return { type: "boolean", enum: [value] };
      if (!Number.isFinite(value))
        refuse(at.path, "has a literal that JSON lacks: use a string, number or boolean");
      return { type: Number.isSafeInteger(value) ? "integer" : "number", enum: [value] };
    });
  if (nodes.length === 0) refuse(at.path, "allows no value but null: give it at least one");
  const node = unionOf(nodes, at);
  return values.includes(null) ? nullable(node) : node;
}

function fields(shape: readonly (readonly [string, Schema])[], partial: boolean, at: Position): Node {
  const properties: Record<string, Node> = {};
  const required: string[] = [];
  for (const [key, schema] of shape) {
    const path = pathTo(at.path, key);
    if (key in Object.prototype)
      refuse(path, "has a name that every JavaScript object already has: rename it");
    const node = visit(schema, { ...at, path });
    properties[key] = node;
    if (!partial && !schema._zod.optin && node.default === undefined) required.push(key);
  }
  return defined({ type: "object", properties, required: required.length > 0 ? required : undefined });
}

function mapOf(values: Schema, at: Position): Node {
  const node = visit(values, inside(at));
  const open = ["any", "unknown"].includes(defOf(values).type) && !hasBehaviour(node);
  return open ? { type: "object", [OPEN]: true } : { type: "object", additionalProperties: node };
}

function object({ shape, catchall }: core.$ZodObjectDef, at: Position): Node {
  const node = fields(Object.entries(shape), false, at);
  if (!catchall || defOf(catchall).type === "never") return node;
  const rest = mapOf(catchall, at);
  if (Object.keys(shape).length === 0) return rest;
  if (hasBehaviour(rest))
    refuse(at.path, "has a default or rule in its .catchall(): move those entries to a z.record()");
  if (!rest[OPEN]) at.unheld(at.path, "a .catchall() beside named fields");
  return { ...node, [OPEN]: true };
}

function record({ keyType, valueType, partial, mode }: core.$ZodRecordDef, at: Position): Node {
  if (mode === "loose") refuse(at.path, "is a z.looseRecord(): use z.record() or z.looseObject()");
  const keys = keyType._zod.values;
  if (keys) {
    const shape = [...keys].map((key) => [String(key), valueType] as const);
    return fields(shape, partial === true, at);
  }
  const { description: _, ...key } = visit(keyType, inside(at));
  if (key.type !== "string" || Object.keys(key).length > 1)
    at.unheld(at.path, "a constraint on a record's keys");
  return mapOf(valueType, at);
}

function tuple({ items, rest }: core.$ZodTupleDef, at: Position): Node {
  const nodes = items.map((item, index) => visit(item, { ...at, path: pathTo(at.path, index) }));
  if (rest) nodes.push(visit(rest, inside(at)));
  if (nodes.some((node) => node.default !== undefined))
    refuse(at.path, "is a tuple with a default item: use an object");
  if (nodes.some((node) => !alike(node, nodes[0] ?? node))) {
    at.unheld(at.path, "a tuple whose items differ");
  }
  return defined({
    type: "array",
    items: nodes.length > 0 ? unionOf(nodes, inside(at)) : anything(),
    minItems: items.findLastIndex((item) => !item._zod.optin) + 1,
    maxItems: rest ? undefined : items.length,
  });
}

function union(def: core.$ZodUnionDef, at: Position): Node {
  const nodes = def.options.filter((option) => !isNull(option)).map((option) => visit(option, at));
  if (nodes.length === 0) refuse(at.path, "allows no value but null: give it at least one");
  if (def.inclusive === false && !("discriminator" in def)) at.unheld(at.path, "a z.xor()");
  const node = unionOf(nodes, at);
  return nodes.length < def.options.length ? nullable(node) : node;
}

function custom(schema: Schema, def: core.$ZodCustomDef, at: Position): Node {
  const { node } = annotationsOf(schema);
  if (node) return node;
  if ("Class" in schema._zod.bag)
    refuse(at.path, "is a z.instanceof(), but objects are plain JSON: use z.object()");
  refuseAsync(def.fn, at.path);
  at.unheld(at.path, "a z.custom()");
  return anything();
}

function structure(schema: Schema, at: Position): Node {
  const def = defOf(schema);
  if ("coerce" in def && def.coerce && def.type !== "date")
    refuse(at.path, `coerces its value, ${AS_STORED}`);
  switch (def.type) {
    case "string":
    case "number":
    case "boolean":
      return { type: def.type };
    case "template_literal":
      return withPattern({ type: "string" }, (schema as core.$ZodTemplateLiteral)._zod.pattern, at);
    case "any":
    case "unknown":
      return anything();
    case "enum":
    case "literal":
      return listed([...(schema._zod.values ?? [])], at);
    case "array":
      return { type: "array", items: visit(def.element, inside(at)) };
    case "object":
      return object(def, at);
    case "record":
      return record(def, at);
    case "tuple":
      return tuple(def, at);
    case "union":
      return union(def, at);
    case "intersection":
      return intersectionOf(visit(def.left, at), visit(def.right, at), at.path);
    case "optional":
    case "nonoptional":
    case "readonly":
      return visit(def.innerType, at);
    case "nullable":
      return nullable(visit(def.innerType, at));
    case "default":
    case "prefault":
      return withDefault(visit(def.innerType, at), def, at.path);
    case "lazy":
      return visit((schema as core.$ZodLazy)._zod.innerType, at);
    case "custom":
      return custom(schema, def, at);
    default:
      return refuse(
        at.path,
        REFUSALS[def.type] ?? `is a z.${def.type}(), which JSON lacks: remove it, or use another type`,
      );
  }
}

function visit(schema: Schema, at: Position): Node {
  const { path, above } = at;
  if (!(schema as Partial<Schema> | undefined)?._zod)
    refuse(path, "is not a zod 4 schema: write one such as z.string()");
  const outer = above.get(schema);
  if (outer) {
    outer.recurs = true;
    at.unheld(path, "recursion");
    return anything();
  }
  if (above.size >= DEEPEST)
    refuse(path.slice(0, 80), `… nests more than ${DEEPEST} schemas: use z.unknown() below some depth`);
  const state = { recurs: false };
  above.set(schema, state);
  const limited = checked(structure(schema, at), schema, at);
  const node = described(annotated(limited, annotationsOf(schema), path), globalRegistry.get(schema), path);
  above.delete(schema);
  if (state.recurs && hasBehaviour(node)) {
    refuse(
      path,
      "is recursive, so its defaults, rules and list types would hold at the first level only: remove them",
    );
  }
  return node;
}

/** The structural schema of a zod schema. Whatever it cannot hold is passed to `place.unheld`, or refused. */
export function translate(schema: Schema, place: Place): Node {
  return visit(schema, { ...place, above: new Map() });
}
