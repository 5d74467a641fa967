import { referenceOf, shortName, sorted } from "./api.mjs";

// What these use can be embedded too.
const ROOTS = ["io.k8s.api.core.v1.PodTemplateSpec", "io.k8s.api.batch.v1.JobTemplateSpec"];
const KEPT = [
  "type",
  "format",
  "enum",
  "required",
  "x-kubernetes-map-type",
  "x-kubernetes-list-type",
  "x-kubernetes-list-map-keys",
];

const text = { type: "string" };
const textMap = { type: "object", additionalProperties: text };
const BY_HAND = {
  IntOrString: { "x-kubernetes-int-or-string": true },
  // The server prunes whatever part of a template's metadata is not listed. kubectl writes "creationTimestamp: null".
  ObjectMeta: {
    type: "object",
    properties: {
      annotations: textMap,
      creationTimestamp: text,
      finalizers: { type: "array", items: text },
      generateName: text,
      labels: textMap,
      name: text,
      namespace: text,
    },
  },
};

/** The schemas behind `field.podTemplate()` and the like. Descriptions would make a CRD too large to apply. */
export function embeddedModule({ schemas }) {
  const table = {};
  const ids = {};
  const structural = (schema) => {
    const id = referenceOf(schema);
    if (id) return { $ref: define(id) };
    const result = Object.fromEntries(KEPT.filter((key) => key in schema).map((key) => [key, schema[key]]));
    if (result["x-kubernetes-list-type"] === "atomic") delete result["x-kubernetes-list-type"];
    if (schema.items) result.items = structural(schema.items);
    if (schema.additionalProperties) result.additionalProperties = structural(schema.additionalProperties);
    if (schema.properties) {
      const properties = sorted(Object.entries(schema.properties), ([key]) => key);
      result.properties = Object.fromEntries(properties.map(([key, each]) => [key, structural(each)]));
    }
    for (const key of schema["x-kubernetes-list-map-keys"] ?? []) defaultKey(referenceOf(schema.items), key);
    return result;
  };
  // OpenAPI lists Go's zero values as defaults. Only the keys of list-maps need theirs.
  const defaultKey = (id, key) => {
    if (schemas[id].required?.includes(key)) return;
    const value = schemas[id].properties[key].default;
    if (value === undefined) throw new Error(`The list key ${id}.${key} is neither required nor defaulted.`);
    table[shortName(id)].properties[key].default = value;
  };
  const define = (id) => {
    const name = shortName(id);
    if ((ids[name] ??= id) !== id) throw new Error(`Two embedded types are named ${name}.`);
    // Quantity is defined beside field.quantity().
    if (name !== "Quantity") table[name] ??= BY_HAND[name] ?? structural(schemas[id]);
    return name;
  };
  for (const id of ROOTS) define(id);
  const lines = sorted(Object.keys(table)).map(
    (name) => `  ${name}: '${JSON.stringify(table[name]).replace(/['\\]/g, "\\$&")}',`,
  );
  return `/** Structural schemas as JSON text, which costs nothing until it is parsed. "$ref" names another entry. */
export const EMBEDDED: Readonly<Record<string, string>> = {\n${lines.join("\n")}\n};`;
}
