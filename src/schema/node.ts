import { SetpointError } from "../wire/errors.ts";

/** A validation rule in the Common Expression Language, which the API server evaluates on each write. */
export interface CelRule {
  /** Such as `self.min <= self.max`. A rule that names `oldSelf` judges updates only. */
  readonly rule: string;
  readonly message?: string;
  /** A CEL expression that gives the message. */
  readonly messageExpression?: string;
  readonly reason?:
    | "FieldValueInvalid"
    | "FieldValueForbidden"
    | "FieldValueRequired"
    | "FieldValueDuplicate";
  /** The field to blame, relative to the rule's own, such as ".max". */
  readonly fieldPath?: string;
  /** Run on creation too, with `oldSelf` as an optional value. */
  readonly optionalOldSelf?: boolean;
}

export const RULES = "x-kubernetes-validations";
export const OPEN = "x-kubernetes-preserve-unknown-fields";
export const INT_OR_STRING = "x-kubernetes-int-or-string";
export const LIST_TYPE = "x-kubernetes-list-type";
export const LIST_KEYS = "x-kubernetes-list-map-keys";
export const MAP_TYPE = "x-kubernetes-map-type";

/** One level of a structural schema. All but the last two members are as a CRD has them. */
export interface Node {
  type?: "object" | "array" | "string" | "integer" | "number" | "boolean";
  title?: string;
  description?: string;
  default?: unknown;
  nullable?: boolean;
  enum?: readonly unknown[];
  format?: string;
  pattern?: string;
  minLength?: number;
  maxLength?: number;
  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: boolean;
  exclusiveMaximum?: boolean;
  multipleOf?: number;
  items?: Node;
  minItems?: number;
  maxItems?: number;
  properties?: Record<string, Node>;
  required?: readonly string[];
  additionalProperties?: Node;
  minProperties?: number;
  maxProperties?: number;
  allOf?: readonly Node[];
  anyOf?: readonly Node[];
  not?: Node;
  [RULES]?: readonly CelRule[];
  [OPEN]?: boolean;
  [INT_OR_STRING]?: boolean;
  [LIST_TYPE]?: "map" | "set";
  [LIST_KEYS]?: readonly string[];
  [MAP_TYPE]?: "atomic" | "granular";
  /** Becomes CEL rules once the whole schema is known. */
  immutable?: boolean;
  /** A built-in type, whose large schema is built only when it is needed. */
  embedded?: { readonly name: string; readonly expand: (name: string) => Node };
}

/** Where in a schema the translation is. */
export interface Place {
  readonly path: string;
  /** Notes a rule that the CRD cannot hold. It refuses the rule where nothing else would enforce it. */
  readonly unheld: (path: string, what: string) => void;
}

/** Something in a resource's declaration that cannot work. `resource()` adds the kind's name. */
export class Refusal extends SetpointError {}

export function refuse(path: string, problem: string): never {
  throw new Refusal(`${path} ${problem}`);
}

export function pathTo(path: string, key: PropertyKey): string {
  if (typeof key === "number") return `${path}[${key}]`;
  const name = String(key);
  return /^[\w$-]+$/.test(name) ? `${path}.${name}` : `${path}[${JSON.stringify(name)}]`;
}

export const anything = (): Node => ({ [OPEN]: true, nullable: true });

export function childrenOf({ properties = {}, items, additionalProperties }: Node): Node[] {
  return [...Object.values(properties), items, additionalProperties].filter((child) => child !== undefined);
}

/** The node, with a built-in type's schema in place of its name. */
export function expanded(node: Node): Node {
  if (!node.embedded) return node;
  const { embedded, ...own } = node;
  return { ...embedded.expand(embedded.name), ...own };
}

/** The schema as a CRD holds it. The result shares nothing with the node. */
export function render(node: Node): Record<string, unknown> {
  const { properties, items, additionalProperties, immutable: _, ...rest } = expanded(node);
  const result: Record<string, unknown> = structuredClone(rest);
  if (properties) {
    result.properties = Object.fromEntries(
      Object.entries(properties).map(([key, each]) => [key, render(each)]),
    );
  }
  if (items) result.items = render(items);
  if (additionalProperties) result.additionalProperties = render(additionalProperties);
  return result;
}

/** The node, also accepting null. */
export function nullable(node: Node): Node {
  const { enum: values, ...rest } = node;
  // The server tests null against an enum, and it never matches; it skips allOf for null.
  return values
    ? { ...rest, nullable: true, allOf: [...(node.allOf ?? []), { enum: values }] }
    : { ...node, nullable: true };
}

/** A copy without the members that are undefined, which would show in comparisons and in YAML. */
export function defined<T extends object>(value: T): T {
  return Object.fromEntries(Object.entries(value).filter(([, each]) => each !== undefined)) as T;
}
