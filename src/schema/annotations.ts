import type { core } from "zod";
import { isRecord } from "../wire/object.ts";
import {
  type CelRule,
  INT_OR_STRING,
  LIST_KEYS,
  LIST_TYPE,
  MAP_TYPE,
  type Node,
  RULES,
  refuse,
} from "./node.ts";

/** What the `field` helpers add to a zod schema. */
export interface Annotations {
  /** The structural schema of a `z.custom()`. */
  readonly node?: Node;
  readonly rules?: readonly CelRule[];
  readonly immutable?: boolean;
  readonly set?: boolean;
  readonly keys?: readonly string[];
}

// They live in the schema's definition, which zod copies for `.max()`, `.extend()` and the like.
export const ANNOTATIONS = "setpoint";

export function annotationsOf(schema: core.$ZodType): Annotations {
  return (schema._zod.def as { [ANNOTATIONS]?: Annotations })[ANNOTATIONS] ?? {};
}

const RULE_MEMBERS = ["rule", "message", "messageExpression", "reason", "fieldPath", "optionalOldSelf"];

export function checkedRules(rules: readonly CelRule[], path: string): readonly CelRule[] {
  for (const each of rules) {
    if (!isRecord(each) || typeof each.rule !== "string" || each.rule.trim() === "") {
      refuse(path, 'has a rule with no expression: write { rule: "self.min <= self.max", message: "…" }');
    }
    const unknown = Object.keys(each).find((member) => !RULE_MEMBERS.includes(member));
    if (unknown) refuse(path, `has a rule with the option "${unknown}": use ${RULE_MEMBERS.join(", ")}`);
    if (/[\r\n]/.test((each.message ?? each.rule).trim()) || each.message?.trim() === "") {
      refuse(path, "has a rule whose message would not be one line: give it a one-line message");
    }
  }
  return rules;
}

function checkKeys(item: Node, keys: readonly string[], path: string): void {
  if (keys.length === 0 || new Set(keys).size < keys.length)
    refuse(path, "is a list-map: name each of its keys once");
  for (const key of keys) {
    const property =
      item.properties && Object.hasOwn(item.properties, key) ? item.properties[key] : undefined;
    if (!property) refuse(path, `has the key "${key}", which its items lack: add that field to them`);
    const scalar = property.type ? !["object", "array"].includes(property.type) : property[INT_OR_STRING];
    if (!scalar || property.nullable) {
      refuse(path, `has the key "${key}": make it a string, number or boolean that cannot be null`);
    }
    if (!item.required?.includes(key) && property.default === undefined) {
      refuse(path, `has the optional key "${key}": make it required, or give it a default`);
    }
  }
}

function asKeyedList(node: Node, keys: readonly string[] | undefined, path: string): Node {
  const { items = {} } = node;
  if (items.nullable)
    refuse(path, "is a set or list-map whose items can be null: give them a type without null");
  if (keys) {
    checkKeys(items, keys, path);
    return { ...node, [LIST_TYPE]: "map", [LIST_KEYS]: keys };
  }
  if (items[LIST_TYPE]) refuse(path, "is a set of sets or list-maps: make its items plain arrays");
  const whole: Node = items.type === "object" ? { ...items, [MAP_TYPE]: "atomic" } : items;
  return { ...node, [LIST_TYPE]: "set", items: whole };
}

/** The node, with what the `field` helpers asked for. */
export function annotated(node: Node, { rules, immutable, set, keys }: Annotations, path: string): Node {
  let result = set || keys ? asKeyedList(node, keys, path) : node;
  if (rules) result = { ...result, [RULES]: [...(result[RULES] ?? []), ...checkedRules(rules, path)] };
  return immutable ? { ...result, immutable } : result;
}

// zod's own JSON Schema output passes these on from .meta(), so an author may expect them to hold.
const KEYWORD =
  /^(type|format|pattern|enum|const|default|nullable|required|uniqueItems|multipleOf|(min|max)(imum|Length|Items)|(all|any|one)Of|not)$/;
const OBJECT_METADATA = ["minProperties", "maxProperties", MAP_TYPE];

/** The node, with what `.describe()` and `.meta()` said. */
export function described(
  node: Node,
  metadata: Readonly<Record<string, unknown>> | undefined,
  path: string,
): Node {
  let result = node;
  for (const [key, value] of Object.entries(metadata ?? {})) {
    if (value === undefined) continue;
    if (OBJECT_METADATA.includes(key)) {
      if (node.type !== "object") refuse(path, `has ${key} in .meta(): move it to an object or a record`);
    } else if (key.startsWith("x-kubernetes-")) {
      refuse(path, `has ${key} in .meta(): use the field helpers, such as field.rule() and field.listMap()`);
    } else if (KEYWORD.test(key)) {
      refuse(
        path,
        `has ${key} in .meta(), which zod does not check: use zod's own method for it, or field.rule()`,
      );
    } else if (key !== "title" && key !== "description") continue;
    result = { ...result, [key]: value };
  }
  return result;
}
