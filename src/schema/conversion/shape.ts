import { isRecord } from "../../wire/object.ts";
import { INT_OR_STRING, type Node, OPEN, pathTo } from "../node.ts";
import type { OpenApi } from "../openapi.ts";

/** The schema of one field of an object, if it has one. */
export function memberOf(node: Node | undefined, key: string): Node | undefined {
  return node?.properties && Object.hasOwn(node.properties, key)
    ? node.properties[key]
    : node?.additionalProperties;
}

export function hasType(node: Pick<OpenApi, "type" | typeof INT_OR_STRING>, value: unknown): boolean {
  const whole = typeof value === "bigint" || Number.isInteger(value);
  if (node[INT_OR_STRING]) return whole || typeof value === "string";
  switch (node.type) {
    case undefined:
      return true;
    case "object":
      return isRecord(value);
    case "array":
      return Array.isArray(value);
    case "integer":
      return whole;
    case "number":
      return whole || typeof value === "number";
    default:
      return typeof value === node.type;
  }
}

/** The value without what the server would remove. A part of the wrong type goes too, and is reported. */
export function pruned(
  node: Node,
  value: unknown,
  path: string,
  mistyped: (problem: string) => void,
): unknown {
  if (value === null) return node.nullable ? null : undefined;
  if (!hasType(node, value)) {
    mistyped(`${path} must be of type ${node.type ?? "integer or string"}`);
    return undefined;
  }
  const { items } = node;
  if (Array.isArray(value)) {
    return items ? value.map((item, at) => pruned(items, item, pathTo(path, at), mistyped) ?? null) : value;
  }
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => {
    const member = memberOf(node, key);
    if (member) return [key, pruned(member, item, pathTo(path, key), mistyped)];
    return [key, node[OPEN] ? item : undefined];
  });
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}

/** Whether a field that the server would require or fill in is absent, at any depth. */
export function isPartial(node: Node | undefined, value: unknown): boolean {
  if (!node) return false;
  if (Array.isArray(value)) return value.some((item) => isPartial(node.items, item));
  if (!isRecord(value)) return false;
  return (
    Object.entries(node.properties ?? {}).some(
      ([key, field]) =>
        value[key] === undefined && (field.default !== undefined || node.required?.includes(key) === true),
    ) || Object.entries(value).some(([key, item]) => isPartial(memberOf(node, key), item))
  );
}

/** Why copying fields by name would not turn a value of one schema into one of the other. */
export function clashOf(from: Node, to: Node, path: string): string | undefined {
  if (from.type !== to.type || from[INT_OR_STRING] !== to[INT_OR_STRING]) return `${path} changes its type`;
  const lacking = to.required?.find(
    (key) => !from.required?.includes(key) && memberOf(from, key)?.default === undefined,
  );
  if (lacking) return `${pathTo(path, lacking)} is required in only one of them`;
  const pairs: [Node | undefined, Node | undefined, string][] = [
    [from.items ?? from.additionalProperties, to.items ?? to.additionalProperties, `${path}[*]`],
    ...Object.entries(from.properties ?? {}).map(([key, field]): [Node, Node | undefined, string] => [
      field,
      memberOf(to, key),
      pathTo(path, key),
    ]),
  ];
  return pairs.map(([a, b, at]) => a && b && clashOf(a, b, at)).find(Boolean);
}
