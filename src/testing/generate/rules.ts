import { Environment, evaluate, type ParseResult } from "@marcbachmann/cel-js";
import { fromRe2 } from "../../schema/accepts.ts";
import { pathTo, RULES } from "../../schema/node.ts";
import { celNameOf, type OpenApi, propertyOf, valuesOf } from "../../schema/openapi.ts";
import { isRecord } from "../../wire/object.ts";

/** Errors that the server would meet too. Any other comes from a function that only the server has. */
const REAL_ERROR =
  /^(no_such_key|index_out_of_bounds|division_by_zero|invalid_duration|\w+_conversion_error)$/;

function durationOf(text: string): unknown {
  try {
    return evaluate("duration(text)", { text });
  } catch {
    // The format allows more than CEL's own function does, such as days.
    return text;
  }
}

function forCel(schema: OpenApi | undefined, value: unknown): unknown {
  if (typeof value === "number")
    return schema?.type !== "number" && Number.isInteger(value) ? BigInt(value) : value;
  if (typeof value === "string" && schema?.format === "duration") return durationOf(value);
  if (typeof value === "string") return /^date(-time)?$/.test(schema?.format ?? "") ? new Date(value) : value;
  if (Array.isArray(value)) return value.map((item) => forCel(schema?.items, item));
  if (!isRecord(value) || !schema) return value;
  const values = valuesOf(schema);
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, item]) => {
      if (values) return [[key, forCel(values, item)]];
      const converted = forCel(propertyOf(schema, key), item);
      return item === null ? [] : [key, celNameOf(key) ?? key].map((name) => [name, converted]);
    }),
  );
}

/** Runs a schema's CEL rules as on a create. A rule that cannot be run here counts as met. */
export class Rules {
  readonly #environment = new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false })
    .registerVariable("self", "dyn")
    .registerFunction("string.matchesRe2(string): bool", (text: string, pattern: string) => {
      const expression = fromRe2(pattern);
      if (!expression) throw new Error("The pattern is one that only the server can run.");
      return expression.test(text);
    });
  readonly #programs = new Map<string, ParseResult | undefined>();

  #program(rule: string): ParseResult | undefined {
    if (!this.#programs.has(rule)) {
      this.#programs.set(rule, undefined);
      try {
        if (!/\boldSelf\b/.test(rule))
          this.#programs.set(rule, this.#environment.parse(rule.replaceAll(".matches(", ".matchesRe2(")));
      } catch {
        // The server's dialect is the larger.
      }
    }
    return this.#programs.get(rule);
  }

  /** The first of the schema's own rules that the value breaks. */
  brokenBy(schema: OpenApi, value: unknown): string | undefined {
    if (!schema[RULES] || value === null) return undefined;
    const self = forCel(schema, value);
    return schema[RULES].find(({ rule }) => {
      try {
        return this.#program(rule)?.({ self }) === false;
      } catch (error) {
        return REAL_ERROR.test((error as { code?: string }).code ?? "");
      }
    })?.rule;
  }

  /** The first rule at any depth that the value breaks, with its path. */
  violationOf(schema: OpenApi, value: unknown, path = ""): string | undefined {
    const rule = this.brokenBy(schema, value);
    if (rule) return `${path.slice(1) || "the object"} breaks the rule ${rule}`;
    for (const [key, item] of Array.isArray(value)
      ? value.entries()
      : Object.entries(isRecord(value) ? value : {})) {
      const inner = typeof key === "number" ? schema.items : (propertyOf(schema, key) ?? valuesOf(schema));
      const found = inner && this.violationOf(inner, item, pathTo(path, key));
      if (found) return found;
    }
    return undefined;
  }
}
