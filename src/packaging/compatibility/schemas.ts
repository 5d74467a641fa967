import { isDeepStrictEqual } from "node:util";
import { INT_OR_STRING, LIST_KEYS, LIST_TYPE, MAP_TYPE, OPEN } from "../../schema/node.ts";
import { EMBEDDED_RESOURCE, type OpenApi, propertyOf, valuesOf } from "../../schema/openapi.ts";
import { stringifyJson } from "../../wire/json.ts";
import { isRecord } from "../../wire/object.ts";
import { oneLine } from "../../wire/text.ts";
import { below } from "../cel/fields.ts";
import { type Break, narrowings } from "./narrowing.ts";
import { ruleComparer } from "./rules.ts";

/** A break, and the field that it is at. */
export interface Located {
  readonly path: string;
  readonly code: string;
  readonly message: string;
}

const ANYTHING: OpenApi = { [OPEN]: true, nullable: true };
/** The server keeps and checks these at the root of a resource, whatever its schema says. */
const IDENTITY: Readonly<Record<string, OpenApi>> = {
  apiVersion: { type: "string" },
  kind: { type: "string" },
  metadata: { type: "object" },
};
const NAMES: OpenApi = { properties: { name: { type: "string" }, generateName: { type: "string" } } };

const typeOf = (schema: OpenApi): string =>
  schema[INT_OR_STRING] ? "integer or string" : (schema.type ?? "anything");
const shown = (value: unknown): string => oneLine(stringifyJson(value), 100);

/** The schema of the fields that an object does not name, unless the server removes them. */
function restOf(schema: OpenApi): OpenApi | undefined {
  return valuesOf(schema) ?? (schema[OPEN] || schema.additionalProperties === true ? ANYTHING : undefined);
}

/** A default, without new fields and what the fields' own defaults give: those are judged where they are. */
function ownPart(value: unknown, schema: OpenApi, old: OpenApi): unknown {
  const { items } = schema;
  if (Array.isArray(value) && items) return value.map((item) => ownPart(item, items, old.items ?? items));
  if (!isRecord(value) || !schema.properties) return value;
  const entries = Object.entries(value).flatMap(([key, item]) => {
    const [field, former] = [propertyOf(schema, key) ?? ANYTHING, propertyOf(old, key) ?? restOf(old)];
    return !former || isDeepStrictEqual(item, field.default) ? [] : [[key, ownPart(item, field, former)]];
  });
  return Object.fromEntries(entries);
}

function* defaults(old: OpenApi, next: OpenApi, wasRequired: boolean): Generator<Break> {
  const [before, after] = [old.default, next.default];
  if (isDeepStrictEqual(before, after)) return;
  if (before === undefined) {
    // Where a field was required, no object or client leaves it out.
    if (!wasRequired) yield ["default-changed", `it now defaults to ${shown(after)}, in stored objects too`];
  } else if (after === undefined) yield ["default-changed", `it no longer defaults to ${shown(before)}`];
  else if (!isDeepStrictEqual(ownPart(before, old, old), ownPart(after, next, old)))
    yield ["default-changed", `its default changed from ${shown(before)} to ${shown(after)}`];
}

function* structure(old: OpenApi, next: OpenApi): Generator<Break> {
  const merging = (schema: OpenApi): string =>
    schema.type === "array"
      ? [schema[LIST_TYPE] ?? "atomic", ...(schema[LIST_KEYS] ?? []).toSorted()].join(" ")
      : (schema[MAP_TYPE] ?? "granular");
  if (merging(old) !== merging(next))
    yield ["merging-changed", `its list or map type changed from "${merging(old)}" to "${merging(next)}"`];
  if (old.nullable && !next.nullable) yield ["nullable-removed", "it no longer allows null"];
  if (restOf(old) && !restOf(next))
    yield ["pruning-added", "the fields that it does not name will be removed"];
  if (Boolean(old[EMBEDDED_RESOURCE]) !== Boolean(next[EMBEDDED_RESOURCE]))
    yield ["type-changed", `it is ${old[EMBEDDED_RESOURCE] ? "no longer" : "now"} an embedded resource`];
}

function withIdentity(root: OpenApi): OpenApi {
  const metadata = {
    type: "object",
    properties: { ...NAMES.properties, ...root.properties?.metadata?.properties },
  };
  const required = [...(root.required ?? []), ...Object.keys(IDENTITY)];
  return { ...root, required, properties: { ...IDENTITY, ...root.properties, metadata } };
}

/** Compares the schemas that one version has in two releases. */
export function schemaComparer(): (old: OpenApi, next: OpenApi) => Located[] {
  const newRules = ruleComparer();

  function* compare(old: OpenApi, next: OpenApi, path: string, wasRequired = true): Generator<Located> {
    if (isDeepStrictEqual(old, next)) return;
    if (typeOf(old) !== typeOf(next)) {
      yield {
        path,
        code: "type-changed",
        message: `its type changed from ${typeOf(old)} to ${typeOf(next)}`,
      };
      return;
    }
    const own = [
      ...structure(old, next),
      ...narrowings([old], next),
      ...defaults(old, next, wasRequired),
      ...newRules(old, next),
    ];
    for (const [code, message] of own) yield { path, code, message };
    for (const key of Object.keys({ ...old.properties, ...next.properties })) {
      const [before, after] = [propertyOf(old, key) ?? restOf(old), propertyOf(next, key) ?? restOf(next)];
      const at = below(path, key);
      if (before && after) yield* compare(before, after, at, old.required?.includes(key) === true);
      else if (before)
        yield {
          path: at,
          code: "field-removed",
          message: "it was removed, so its stored values will be lost",
        };
    }
    const [before, after] = [old.items ?? restOf(old), next.items ?? restOf(next)];
    if (before && after) yield* compare(before, after, `${path}[*]`);
  }

  return (old, next) => [...compare(withIdentity(old), withIdentity(next), "")];
}
