import fc from "fast-check";
import { accepts, identityOf } from "../../schema/accepts.ts";
import { INT_OR_STRING, OPEN, pathTo, RULES } from "../../schema/node.ts";
import { EMBEDDED_RESOURCE, type OpenApi, propertyOf, valuesOf } from "../../schema/openapi.ts";
import { Rules } from "./rules.ts";
import { anyOf, satisfying, type Values } from "./satisfying.ts";
import { integers, joinedMatches, numbers, strings, word } from "./scalars.ts";

const MOST_EXTRA_ITEMS = 3;
const SMALL_OBJECT = 6;

/** One schema with the demands of both, as far as that guides the search. The result is still tested. */
function merged(base: OpenApi, branch: OpenApi): OpenApi {
  const fields = Object.entries(base.properties ?? {}).map(([key, field]) => [
    key,
    merged(field, propertyOf(branch, key) ?? {}),
  ]);
  return {
    ...base,
    ...branch,
    ...(base.properties && { properties: Object.fromEntries(fields) }),
    ...(base.items && { items: merged(base.items, branch.items ?? {}) }),
    ...(branch.required && { required: [...(base.required ?? []), ...branch.required] }),
  };
}

function anyJson(): fc.Arbitrary<unknown> {
  const scalar = fc.oneof(word(), fc.nat(100), fc.boolean());
  return fc.oneof(
    scalar,
    fc.array(scalar, { maxLength: 2 }),
    fc.dictionary(keys(), scalar, { maxKeys: 2, noNullPrototype: true }),
  );
}

const keys = (): fc.Arbitrary<string> =>
  fc.constantFrom("a", "b", "key", "x-y", "x.y", "example.com/z", "80", "Z");

/** Makes sources of values that a CRD's schema accepts, with defaults filled in as the server does. */
export class Generator {
  readonly #rules = new Rules();
  readonly #found = new Map<string, boolean>();

  /** The paths for which no value was found, inner ones first. */
  get barren(): string[] {
    return [...this.#found].flatMap(([path, found]) => (found ? [] : path));
  }

  valuesOf(schema: OpenApi, path: string, depth = 0): Values {
    const found = this.#constrained(schema, path, depth);
    const values = found ?? (schema.default === undefined ? undefined : fc.constant(schema.default));
    this.#found.set(path, this.#found.get(path) === true || values !== undefined);
    return values && schema.nullable && !schema.enum ? fc.option(values, { freq: 8 }) : values;
  }

  #constrained(schema: OpenApi, path: string, depth: number): Values {
    const { allOf = [], anyOf: any, oneOf, not: _, ...own } = schema;
    const valid = (value: unknown): boolean => accepts(schema, value) && !this.#rules.brokenBy(schema, value);
    const base = allOf.reduce(merged, own);
    const branches = (oneOf ?? any)?.map((branch) => merged(base, branch));
    const sources = branches?.map((branch) => this.#constrained(branch, path, depth)) ?? [
      this.#plain(base, path, depth),
      joinedMatches([own, ...allOf]),
    ];
    const demanding =
      branches ??
      schema.allOf ??
      schema.not ??
      schema[RULES] ??
      schema.enum ??
      schema.minProperties ??
      schema.maxProperties ??
      schema.minItems;
    return anyOf(
      demanding === undefined ? sources : sources.map((values) => values && satisfying(values, valid)),
    );
  }

  #plain(schema: OpenApi, path: string, depth: number): Values {
    if (schema.enum?.length) return fc.constantFrom(...schema.enum);
    if (schema[INT_OR_STRING] && !schema.type)
      return anyOf([integers({ format: "int32", ...schema }), strings(schema)]);
    switch (schema.type) {
      case "string":
        return strings(schema);
      case "integer":
        return integers(schema);
      case "number":
        return numbers(schema);
      case "boolean":
        return fc.boolean();
      case "array":
        return this.#lists(schema, path, depth);
      case "object":
        return this.#objects(schema, path, depth);
      default:
        return schema.properties ? this.#objects(schema, path, depth) : anyJson();
    }
  }

  #lists(schema: OpenApi, path: string, depth: number): Values {
    const { minItems: minLength = 0, maxItems = Number.POSITIVE_INFINITY } = schema;
    const items = this.valuesOf(schema.items ?? {}, `${path}[*]`, depth + 1);
    if (!items) return minLength === 0 ? fc.constant([]) : undefined;
    const maxLength = Math.min(maxItems, minLength + (depth < 4 ? MOST_EXTRA_ITEMS : 1));
    return fc
      .array(items, { minLength, maxLength })
      .map((list) => [...new Map(list.map((item, at) => [identityOf(schema, item) ?? at, item])).values()]);
  }

  #maps(schema: OpenApi, values: Values): Values<Record<string, unknown>> {
    const { minProperties: minKeys = 0, maxProperties = Number.POSITIVE_INFINITY } = schema;
    if (!values) return fc.constant({});
    const maxKeys = Math.min(maxProperties, minKeys + 2);
    return fc.dictionary(minKeys > 4 ? word() : keys(), values, { minKeys, maxKeys, noNullPrototype: true });
  }

  #objects(schema: OpenApi, path: string, depth: number): Values {
    const entries = valuesOf(schema);
    if (entries) return this.#maps(schema, this.valuesOf(entries, `${path}[*]`, depth + 1));
    const properties = Object.entries(schema.properties ?? {});
    const fields: Record<string, fc.Arbitrary<unknown>> = {};
    // In a large object few optional fields are set at once, so that rules between them are often met.
    const absence =
      depth === 0 || properties.length <= SMALL_OBJECT ? 1 : Math.ceil(properties.length / SMALL_OBJECT);
    for (const [key, property] of properties) {
      const values = this.valuesOf(property, pathTo(path, key), depth + 1);
      const needed = schema.required?.includes(key) || property.default !== undefined;
      if (!values && needed) return undefined;
      if (!values) continue;
      const absent = { weight: absence, arbitrary: fc.constant(undefined) };
      fields[key] = needed ? values : fc.oneof({ withCrossShrink: true }, absent, values);
    }
    if (schema[EMBEDDED_RESOURCE]) {
      Object.assign(fields, {
        apiVersion: fc.constant("v1"),
        kind: fc.constant("ConfigMap"),
        metadata: fc.constant({ name: "a" }),
      });
    }
    const unnamed = schema[OPEN] ? this.#maps(schema, anyJson()) : undefined;
    return fc
      .tuple(fc.record(fields), unnamed ?? fc.constant({}))
      .map(([named, rest]) =>
        Object.fromEntries([
          ...Object.entries(rest).filter(([key]) => !propertyOf(schema, key)),
          ...Object.entries(named).filter(([, value]) => value !== undefined),
        ]),
      );
  }
}
