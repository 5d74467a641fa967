import { RE2JS } from "re2js";
import { INT_OR_STRING, type Node, OPEN } from "../../schema/node.ts";
import { isRecord } from "../../wire/object.ts";
import { typeOfValue } from "./json-schema-flat.ts";

function within(size: number, least: number = -Infinity, most: number = Infinity): boolean {
  return size >= least && size <= most;
}

function hasType(value: unknown, node: Node): boolean {
  const type = typeOfValue(value);
  if (node[INT_OR_STRING]) return type === "integer" || type === "string";
  return node.type === undefined || node.type === type || (node.type === "number" && type === "integer");
}

/** Whether the server would store the value whole. It refuses a CRD that has any other default. */
export function fits(value: unknown, node: Node): boolean {
  if (value === null) return node.nullable === true;
  if (!hasType(value, node)) return false;
  if (![node, ...(node.allOf ?? [])].every((each) => each.enum?.includes(value) ?? true)) return false;
  if (typeof value === "string") {
    const matches = node.pattern === undefined || RE2JS.compile(node.pattern).matcher(value).find();
    return matches && within(Array.from(value).length, node.minLength, node.maxLength);
  }
  if (Array.isArray(value)) {
    const { items } = node;
    return (
      within(value.length, node.minItems, node.maxItems) &&
      (!items || value.every((item) => fits(item, items)))
    );
  }
  if (isRecord(value)) return objectFits(value, node);
  const number = Number(value);
  if (node.exclusiveMinimum && number === node.minimum) return false;
  return !(node.exclusiveMaximum && number === node.maximum) && within(number, node.minimum, node.maximum);
}

function objectFits(value: Record<string, unknown>, node: Node): boolean {
  const { properties = {}, additionalProperties, required = [] } = node;
  const entries = Object.entries(value);
  return (
    within(entries.length, node.minProperties, node.maxProperties) &&
    required.every((key) => Object.hasOwn(value, key)) &&
    entries.every(([key, item]) => {
      const inner = Object.hasOwn(properties, key) ? properties[key] : additionalProperties;
      return inner ? fits(item, inner) : node[OPEN] === true;
    })
  );
}
