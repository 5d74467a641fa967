import type { core } from "zod";
import { LIST_KEYS, LIST_TYPE, type Node, pathTo, refuse } from "./node.ts";
import { withRules } from "./rules.ts";
import { translate } from "./translate.ts";

/** The limits are those of Kubernetes' own Condition type. */
const CONDITION: Node = {
  type: "object",
  required: ["type", "status", "reason", "message", "lastTransitionTime"],
  properties: {
    type: {
      type: "string",
      description: "What the condition is about, such as Ready.",
      maxLength: 316,
      pattern: "^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-\\w.]*[A-Za-z0-9])?$",
    },
    status: { type: "string", description: "Whether it holds.", enum: ["True", "False", "Unknown"] },
    reason: {
      type: "string",
      description: "Why, as one CamelCase word.",
      maxLength: 1024,
      pattern: "^[A-Za-z]([\\w,:]*\\w)?$",
    },
    message: { type: "string", description: "Why, for a person to read.", maxLength: 32768 },
    lastTransitionTime: { type: "string", format: "date-time", description: "When its status last changed." },
    observedGeneration: {
      type: "integer",
      format: "int64",
      description: "The generation that it describes.",
    },
  },
};

const STANDARD: Readonly<Record<string, Node>> = {
  observedGeneration: {
    type: "integer",
    format: "int64",
    description: "The generation that the controller last reconciled; -1 until it has seen the object.",
  },
  conditions: {
    type: "array",
    description: "The state of the object: Ready, Reconciling, Stalled, and any that the controller adds.",
    items: CONDITION,
    [LIST_TYPE]: "map",
    [LIST_KEYS]: ["type"],
  },
};

function unheld(path: string, what: string): never {
  return refuse(
    path,
    `has ${what}, which a CRD cannot hold, and only the server checks a status: simplify it, or use field.rule()`,
  );
}

function refuseImmutable(node: Node, path: string): void {
  if (node.immutable)
    refuse(path, 'is immutable, but a status starts empty: use field.rule() with "self == oldSelf"');
  for (const [key, property] of Object.entries(node.properties ?? {}))
    refuseImmutable(property, pathTo(path, key));
}

/** The schema of a status: the author's fields, each made optional, and the standard ones. */
export function statusNode(schema: core.$ZodType | undefined): Node {
  const own: Node = schema === undefined ? { properties: {} } : translate(schema, { path: "status", unheld });
  // z.looseObject({}) has no fields of its own.
  const { required: _, properties = schema?._zod.def.type === "object" ? {} : undefined, ...rest } = own;
  if (!properties || own.anyOf || own.nullable || own.default !== undefined)
    refuse("status", "must be a plain z.object()");
  refuseImmutable(own, "status");
  const initial: Record<string, unknown> = { observedGeneration: -1 };
  for (const [key, property] of Object.entries(properties)) {
    const path = pathTo("status", key);
    if (Object.hasOwn(STANDARD, key)) refuse(path, "is part of every status already: remove it");
    if (property.default !== undefined) initial[key] = property.default;
  }
  return withRules(
    { ...rest, type: "object", default: initial, properties: { ...properties, ...STANDARD } },
    "status",
  );
}
