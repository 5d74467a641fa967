import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { accepts } from "../../schema/accepts.ts";
import { RULES } from "../../schema/node.ts";
import { type AnyCrd, type OpenApi, propertyOf } from "../../schema/openapi.ts";
import { stringifyJson } from "../../wire/json.ts";
import { isRecord, type UnknownObject } from "../../wire/object.ts";
import { objectsOf } from "./objects.ts";
import { Rules } from "./rules.ts";
import { Generator } from "./values.ts";

/** A valid object that differs from another in its spec. */
export interface SpecChange {
  /** "nudge" gives a field a value next to its own, which an operator is likely to accept too. */
  readonly type: "nudge" | "set" | "drop" | "replace";
  /** Such as "spec.storage.size". */
  readonly path: string;
  readonly description: string;
  readonly object: UnknownObject;
}

const SAMPLES = 24;
const MOST_DEPTH = 4;
/** A number may be a count of Pods, and thousands of those would test the cluster and not the operator. */
const SMALL = 4;

/** The items in an order that the seed decides. */
export function shuffled<T>(items: readonly T[], seed: number): T[] {
  const order = fc.shuffledSubarray([...items], { minLength: items.length });
  return fc.sample(order, { seed, numRuns: 1 })[0] ?? [];
}

/** Valid objects for a first step, the plainest first. */
export function firstObjects(crd: AnyCrd, version: string, seed: number): UnknownObject[] {
  const [schema, rules] = [schemaOf(crd, version), new Rules()];
  const oddness = ({ spec = {} }: UnknownObject): number => {
    const text = stringifyJson(spec);
    return (text.match(/""|[^\w{}[\]:,"]|:\d{3}/g)?.length ?? 0) * 100 + text.length;
  };
  return fc
    .sample(objectsOf(crd, version).objects, { seed, numRuns: SAMPLES * 2 })
    .map((generated) => {
      const { status: _status, ...object } = generated;
      const plain = tamed(schema, { ...object, metadata: { name: "generated" } });
      return (accepts(schema, plain) && !rules.violationOf(schema, plain) ? plain : object) as UnknownObject;
    })
    .sort((a, b) => oddness(a) - oddness(b));
}

/** Each field of the object's spec edited, each optional one dropped, and the whole of it replaced. */
export function changesOf(crd: AnyCrd, object: UnknownObject, seed: number): SpecChange[] {
  const root = propertyOf(schemaOf(crd, object.apiVersion.split("/")[1] ?? ""), "spec");
  if (!root || !isRecord(object.spec)) return [];
  const [generator, rules] = [new Generator(), new Rules()];
  const changes: SpecChange[] = [];
  const offer = (type: SpecChange["type"], steps: readonly string[], values: readonly unknown[]): void => {
    for (const value of values) {
      const spec = withField(object.spec, steps, value);
      if (isDeepStrictEqual(spec, object.spec) || !accepts(root, spec) || rules.violationOf(root, spec))
        continue;
      const path = ["spec", ...steps].join(".");
      const description = type === "drop" ? `drop ${path}` : `set ${path} to ${stringifyJson(value)}`;
      changes.push({ type, path, description, object: { ...object, spec } });
      return;
    }
  };
  const random = (schema: OpenApi, path: string): unknown[] => {
    const values = generator.valuesOf(schema, path, 1);
    const all = values ? fc.sample(values, { seed, numRuns: SAMPLES }) : [];
    return all
      .map((value) => tamed(schema, value))
      .filter((value) => !isDeepStrictEqual(value, schema.default));
  };
  const visit = (schema: OpenApi, fields: Record<string, unknown>, steps: readonly string[]): void => {
    for (const [key, field] of Object.entries(schema.properties ?? {})) {
      if (isImmutable(field)) continue;
      const [value, inner] = [Object.hasOwn(fields, key) ? fields[key] : undefined, [...steps, key]];
      if (value !== undefined && !schema.required?.includes(key)) offer("drop", inner, [undefined]);
      offer("nudge", inner, neighboursOf(field, value ?? field.default));
      if (isRecord(value) && field.properties && steps.length < MOST_DEPTH) visit(field, value, inner);
      else if (field.type !== "boolean") offer("set", inner, random(field, inner.join(".")));
    }
  };
  visit(root, object.spec, []);
  const fixed = Object.entries(object.spec).filter(([key]) => isImmutable(propertyOf(root, key)));
  offer(
    "replace",
    [],
    random(root, "").map((spec) => ({ ...(spec as object), ...Object.fromEntries(fixed) })),
  );
  return changes.filter(
    (change, at) => changes.findIndex((other) => isDeepStrictEqual(other.object, change.object)) === at,
  );
}

function schemaOf({ spec }: AnyCrd, version: string): OpenApi {
  return spec.versions.find(({ name }) => name === version)?.schema?.openAPIV3Schema ?? {};
}

function isImmutable(schema: OpenApi | undefined): boolean {
  return (
    schema?.[RULES]?.some(({ rule }) => /^(self==oldSelf|oldSelf==self)$/.test(rule.replace(/\s/g, ""))) ??
    false
  );
}

function withField(holder: unknown, [key, ...rest]: readonly string[], value: unknown): unknown {
  if (key === undefined) return value;
  const fields = isRecord(holder) ? holder : {};
  const entries = Object.entries({ ...fields, [key]: withField(fields[key], rest, value) });
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}

function neighboursOf(schema: OpenApi, value: unknown): unknown[] {
  if (schema.enum) return schema.enum.filter((each) => each !== value);
  if (schema.type === "boolean") return [!value];
  if (typeof value === "number") return [value + 1, value - 1];
  if (typeof value === "string")
    return [value.replace(/\d+(?=\D*$)/, (digits) => String(Number(digits) + 1)), `${value}2`];
  if (Array.isArray(value)) return value.length > 0 ? [value.slice(0, -1)] : [];
  return isRecord(value) && schema.additionalProperties
    ? [Object.fromEntries(Object.entries(value).slice(1))]
    : [];
}

/** The value with its whole numbers made small, as far as the schema allows. */
function tamed(schema: OpenApi | undefined, value: unknown): unknown {
  if (!schema) return value;
  if (Array.isArray(value)) return value.map((item) => tamed(schema.items, item));
  if (isRecord(value))
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, tamed(propertyOf(schema, key), item)]),
    );
  if (schema.type !== "integer" || value === null || value === schema.default) return value;
  const small = Math.max(0, Number(schema.minimum ?? 0)) + (Math.abs(Number(value)) % SMALL);
  return accepts(schema, small) ? small : value;
}
