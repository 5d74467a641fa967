import { INT_OR_STRING, pathTo } from "../../schema/node.ts";
import { celNameOf, EMBEDDED_RESOURCE, type OpenApi, valuesOf } from "../../schema/openapi.ts";
import { REQUEST_BYTES } from "../../schema/rules.ts";
import { BOOL, DYN, INT, STRING, type Type, typeOf } from "./types.ts";

export type Keyword = "maxItems" | "maxProperties" | "maxLength";

/** What sets the size of a list, a map or a string. */
export interface Bound {
  readonly path: string;
  readonly keyword: Keyword;
  /** What the schema says, if anything. */
  readonly stated: number | undefined;
}

/** A part of a schema as CEL sees it. */
export interface Field {
  readonly type: Type;
  /** The largest size that the server reckons with: items, entries or bytes. */
  readonly size: number;
  /** The fewest bytes that a value takes in a request. */
  readonly least: number;
  readonly bound?: Bound;
  /** How much size each unit of the bound allows. */
  readonly scale?: number;
  readonly element?: Field;
  readonly members?: ReadonlyMap<string, Field>;
}

const LONGEST = REQUEST_BYTES - 2;
const TEXT: OpenApi = { type: "string" };
const SIMPLE: Readonly<Record<string, Field>> = {
  boolean: { type: BOOL, size: 0, least: 4 },
  integer: { type: INT, size: 0, least: 1 },
  number: { type: typeOf("double"), size: 0, least: 1 },
};
const TIMES: ReadonlyMap<string | undefined, Field> = new Map([
  ["duration", { type: typeOf("duration"), size: 32, least: 3 }],
  ["date", { type: typeOf("timestamp"), size: 12, least: 12 }],
  ["date-time", { type: typeOf("timestamp"), size: 32, least: 21 }],
]);

function text({ format, maxLength, enum: words }: OpenApi, path: string): Field {
  const bytes = format === "byte";
  // A character can take four bytes.
  const scale = bytes ? 1 : 4;
  const longestWord =
    words?.length && !bytes
      ? Math.max(...words.map((word) => Buffer.byteLength(typeof word === "string" ? word : "")))
      : undefined;
  const size = maxLength === undefined ? (longestWord ?? LONGEST) : maxLength * scale;
  const fixed =
    (longestWord !== undefined && maxLength === undefined) ||
    /(^|\.)metadata\.(name|generateName)$/.test(path);
  const bound = fixed ? undefined : ({ path, keyword: "maxLength", stated: maxLength } as const);
  return TIMES.get(format) ?? { type: bytes ? typeOf("bytes") : STRING, size, least: 2, bound, scale };
}

function collection(schema: OpenApi, inner: OpenApi, path: string): Field | undefined {
  const element = fieldOf(inner, `${path}[*]`);
  if (!element) return undefined;
  const list = schema.type === "array";
  const keyword = list ? "maxItems" : "maxProperties";
  return {
    type: list ? typeOf("list", element.type) : typeOf("map", STRING, element.type),
    // With no bound, as many as fit in a request, with their punctuation and keys.
    size: schema[keyword] ?? Math.floor(LONGEST / (element.least + (list ? 1 : 6))),
    least: 2,
    bound: { path, keyword, stated: schema[keyword] },
    element,
  };
}

/** Rules at the root of a resource can read its type and its name, and no other metadata. */
function withIdentity(properties: Readonly<Record<string, OpenApi>>): Readonly<Record<string, OpenApi>> {
  const metadata = {
    type: "object",
    properties: { name: TEXT, generateName: TEXT, ...properties.metadata?.properties },
  };
  return { apiVersion: TEXT, kind: TEXT, ...properties, metadata };
}

function object(schema: OpenApi, path: string): Field {
  const { properties = {}, required = [] } = schema;
  const members = new Map<string, Field>();
  let least = 2;
  for (const [key, property] of Object.entries(
    path === "" || schema[EMBEDDED_RESOURCE] ? withIdentity(properties) : properties,
  )) {
    const member = fieldOf(property, below(path, key));
    const name = celNameOf(key);
    if (member && name) members.set(name, member);
    if (member && required.includes(key) && property.default === undefined)
      least += Buffer.byteLength(key) + member.least + 4;
  }
  const fields = new Map([...members].map(([name, { type }]) => [name, type]));
  return { type: { name: `the object at ${path || "the root"}`, of: [], fields }, size: 0, least, members };
}

/** The path of an object's field, where the root's path is empty. */
export function below(path: string, key: string): string {
  return pathTo(path, key).replace(/^\./, "");
}

/** Absent where CEL cannot see the value, because it has no fixed type. */
export function fieldOf(schema: OpenApi, path: string): Field | undefined {
  if (schema[INT_OR_STRING]) {
    const size = schema.maxLength === undefined ? LONGEST : schema.maxLength * 4;
    return { type: DYN, size, least: 1 };
  }
  const inner = schema.type === "array" ? schema.items : valuesOf(schema);
  if (inner) return collection(schema, inner, path);
  if (schema.type === "object") return object(schema, path);
  return schema.type === "string" ? text(schema, path) : SIMPLE[schema.type ?? ""];
}
