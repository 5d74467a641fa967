import { isDeepStrictEqual } from "node:util";
import { type core, safeParse } from "zod";
import { deepFreeze, isRecord } from "../wire/object.ts";
import { anything, expanded, type Node, OPEN, pathTo, refuse } from "./node.ts";

/** Fills in a value's defaults. It returns the very same value when none is missing. */
export type Filler = (value: unknown) => unknown;

function objectFiller(properties: Readonly<Record<string, Node>>): Filler | undefined {
  const fields = Object.entries(properties).flatMap(([key, property]) => {
    const fill = fillerOf(property);
    return fill ? [{ key, fill }] : [];
  });
  if (fields.length === 0) return undefined;
  return (value) => {
    if (!isRecord(value)) return value;
    let copy: Record<string, unknown> | undefined;
    for (const { key, fill } of fields) {
      const filled = fill(value[key]);
      if (!Object.is(filled, value[key])) (copy ??= { ...value })[key] = filled;
    }
    return copy ? Object.freeze(copy) : value;
  };
}

function listFiller(fill: Filler): Filler {
  return (value) => {
    if (!Array.isArray(value)) return value;
    const items = value.map(fill);
    return items.every((item, index) => item === value[index]) ? value : Object.freeze(items);
  };
}

function mapFiller(fill: Filler): Filler {
  return (value) => {
    if (!isRecord(value)) return value;
    const entries = Object.keys(value).map((key) => [key, fill(value[key])] as const);
    return entries.every(([key, item]) => item === value[key])
      ? value
      : Object.freeze(Object.fromEntries(entries));
  };
}

/** The server writes the float 1e20 as digits, which are read as a bigint. As a number it has the same digits. */
function asFloat(value: unknown): unknown {
  return typeof value === "bigint" && String(Number(value)) === String(value) ? Number(value) : value;
}

function innerFiller({ type, properties, items, additionalProperties }: Node): Filler | undefined {
  if (type === "number") return asFloat;
  if (properties) return objectFiller(properties);
  const element = items ?? additionalProperties;
  const fill = element && fillerOf(element);
  return fill && (items ? listFiller(fill) : mapFiller(fill));
}

/** Defaults values as the server does. It visits only the branches that hold a default, and is absent if none does. */
export function fillerOf(node: Node): Filler | undefined {
  const inner = innerFiller(expanded(node));
  if (node.default === undefined) return inner;
  const fallback = deepFreeze(structuredClone(inner ? inner(node.default) : node.default));
  return (value) => {
    if (value === undefined || (value === null && !node.nullable)) return fallback;
    return inner ? inner(value) : value;
  };
}

/** A copy of the default as JSON. It refuses what JSON cannot hold, and fields that the server would prune. */
function asStored(value: unknown, node: Node, path: string, within: string): unknown {
  if (value === null || Number.isFinite(value) || ["string", "boolean", "bigint"].includes(typeof value))
    return value;
  const { properties = {}, items, additionalProperties, [OPEN]: open } = expanded(node);
  if (Array.isArray(value)) {
    return Array.from(value, (item, index) =>
      asStored(item, items ?? anything(), path, pathTo(within, index)),
    );
  }
  if (!isRecord(value) || ![Object.prototype, null].includes(Object.getPrototypeOf(value))) {
    refuse(
      path,
      `has a ${within} that is not JSON: use plain objects, arrays, strings, numbers and booleans`,
    );
  }
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.fromEntries(
    entries.map(([key, item]) => {
      const inner =
        (Object.hasOwn(properties, key) ? properties[key] : additionalProperties) ?? (open && anything());
      if (!inner)
        refuse(path, `has a ${pathTo(within, key)} that its schema lacks: remove it, or declare it`);
      return [key, asStored(item, inner, path, pathTo(within, key))];
    }),
  );
}

/** The node, with the default of a `.default()` or `.prefault()`. */
export function withDefault(node: Node, def: core.$ZodDefaultDef | core.$ZodPrefaultDef, path: string): Node {
  const given = def.defaultValue;
  if (!isDeepStrictEqual(given, def.defaultValue)) {
    refuse(
      path,
      "has a default that changes, but a CRD holds one value: make it optional, and choose in the reconcile",
    );
  }
  if (given === null) refuse(path, "has the default null, which the server ignores: use .nullish() instead");
  const parsed = safeParse(def.innerType, given);
  const [issue] = parsed.error?.issues ?? [];
  if (issue) {
    refuse(
      path,
      `has a ${issue.path.reduce<string>(pathTo, "default")} that it does not accept (${issue.message}): change one of them`,
    );
  }
  const stored = asStored(given, node, path, "default");
  // The server tries a default against the rules before it fills in the defaults within.
  const inner = typeof stored === "object" ? innerFiller(expanded(node)) : undefined;
  return { ...node, default: inner ? inner(stored) : stored };
}
