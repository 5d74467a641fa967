import { referenceOf, shortName, sorted } from "./api.mjs";

const META = "io.k8s.apimachinery.pkg.apis.meta.v1";
const FROM_WIRE = new Set([`${META}.ObjectMeta`, `${META}.Condition`]);
const OPEN_OBJECT = "Readonly<Record<string, unknown>>";
// OpenAPI gives these no properties, because Go marshals them by hand.
const INLINE = {
  Quantity: "string | number",
  IntOrString: "string | number",
  Time: "string",
  MicroTime: "string",
  RawExtension: OPEN_OBJECT,
  CustomResourceSubresourceStatus: OPEN_OBJECT,
  JSON: "unknown",
  JSONSchemaPropsOrArray: "JSONSchemaProps | readonly JSONSchemaProps[]",
  JSONSchemaPropsOrBool: "JSONSchemaProps | boolean",
  JSONSchemaPropsOrStringArray: "JSONSchemaProps | readonly string[]",
};
// When types share a name, a kind keeps it, or else the first of these groups. The rest get their group as a prefix.
const SENIORITY = ["core", "rbac", "admissionregistration"];

const groupOf = (id) => id.split(".").at(-3);

function reachable({ schemas, kinds }) {
  const found = new Set();
  const visit = (id) => {
    if (found.has(id) || FROM_WIRE.has(id) || !schemas[id].properties) return;
    found.add(id);
    for (let property of Object.values(schemas[id].properties)) {
      while (property.items ?? property.additionalProperties)
        property = property.items ?? property.additionalProperties;
      if (referenceOf(property)) visit(referenceOf(property));
    }
  };
  for (const { id } of kinds) visit(id);
  return sorted(found);
}

function namesOf(ids, kinds) {
  const rank = (id) => `${kinds.has(id) ? 0 : 1} ${SENIORITY.indexOf(groupOf(id)) + 1 || 9} ${id}`;
  const names = new Map();
  const taken = new Set();
  for (const id of sorted(ids, rank)) {
    const prefix = groupOf(id).replace(/^./, (letter) => letter.toUpperCase());
    const name = taken.has(shortName(id)) ? prefix + shortName(id) : shortName(id);
    if (taken.has(name)) throw new Error(`Two types would be named ${name}.`);
    taken.add(name);
    names.set(id, name);
  }
  return names;
}

/** The first sentence of a description, as a doc comment. */
function comment(description = "", indent = "") {
  const paragraph = description
    .trim()
    .split(/\n\s*\n/)[0]
    .replace(/\s+/g, " ");
  const sentence = paragraph.split(/(?<!\b(?:e\.g|i\.e|etc|Ex|vs)\.)(?<=\.) (?=[A-Z])/)[0];
  const text = sentence.length > 240 ? `${sentence.slice(0, 240).replace(/ \S*$/, "")}…` : sentence;
  return text && `${indent}/** ${text.replaceAll("*/", "*\\/")} */\n`;
}

function typeOf(schema, use) {
  const id = referenceOf(schema);
  if (id) return use(id);
  if (schema.enum) return [...new Set(schema.enum)].map((value) => JSON.stringify(value)).join(" | ");
  if (schema.type === "array") {
    const item = typeOf(schema.items, use);
    return /^\w+$/.test(item) ? `readonly ${item}[]` : `readonly (${item})[]`;
  }
  if (schema.additionalProperties)
    return `Readonly<Record<string, ${typeOf(schema.additionalProperties, use)}>>`;
  const scalar = { string: "string", integer: "number", number: "number", boolean: "boolean" }[schema.type];
  if (!scalar) throw new Error(`No type for ${JSON.stringify(schema)}.`);
  return scalar;
}

function declaration(name, schema, kind, use) {
  const members = sorted(Object.entries(schema.properties), ([key]) => key).map(([key, property]) => {
    if (kind && (key === "apiVersion" || key === "kind")) return `  readonly ${key}: "${kind[key]}";`;
    const label = /^[$\w]+$/.test(key) ? key : JSON.stringify(key);
    const mark = schema.required?.includes(key) ? "" : "?";
    return `${comment(property.description, "  ")}  readonly ${label}${mark}: ${typeOf(property, use)};`;
  });
  return `${comment(schema.description)}export interface ${name} {\n${members.join("\n")}\n}`;
}

function groupModule(group, { schemas, names, kinds }) {
  const imports = new Map();
  const use = (id) => {
    if (!schemas[id].properties) return INLINE[shortName(id)] ?? typeOf(schemas[id], use);
    const name = names.get(id) ?? shortName(id);
    const file = FROM_WIRE.has(id) ? "../../wire/object.ts" : `./${groupOf(id)}.ts`;
    if (file !== `./${group}.ts`) imports.set(file, new Set(imports.get(file)).add(name));
    // A kind inside another, as a StatefulSet's claims are, need not name itself.
    return kinds.has(id) ? `Omit<${name}, "apiVersion" | "kind"> & Partial<${name}>` : name;
  };
  const declarations = sorted(names.keys())
    .filter((id) => groupOf(id) === group)
    .map((id) => declaration(names.get(id), schemas[id], kinds.get(id), use));
  const head = sorted(imports.keys()).map(
    (file) => `import type { ${sorted(imports.get(file)).join(", ")} } from "${file}";`,
  );
  return [head.join("\n"), ...declarations].filter(Boolean).join("\n\n");
}

function descriptor({ id, apiVersion, kind, plural, namespaced, subresource }, name, schema) {
  const doc = comment(schema.description);
  const type = `${doc}export type ${name} = ${groupOf(id)}.${name};`;
  const head = `apiVersion: "${apiVersion}", kind: "${kind}"`;
  if (subresource) {
    return `${type}\n/** Names the body of the "${subresource}" subresource, which has no collection of its own. */
export const ${name} = { ${head}, subresource: "${subresource}" } as const;`;
  }
  return `${type}\n${doc}export const ${name}: Kind<${name}, Writable<${name}>> =
  /* @__PURE__ */ kind<${name}>({ ${head}, plural: "${plural}", namespaced: ${namespaced} });`;
}

/** One module of types for each API group, and `index.ts`: the only one that is loaded at run time. */
export function typeModules(api) {
  const { schemas } = api;
  const kinds = new Map(api.kinds.map((kind) => [kind.id, kind]));
  const names = namesOf(reachable(api), kinds);
  const groups = sorted(new Set([...names.keys()].map(groupOf)));
  const index = [
    'import { type Kind, kind, type Writable } from "../../schema/kind.ts";',
    ...sorted(new Set(api.kinds.map(({ id }) => groupOf(id)))).map(
      (group) => `import type * as ${group} from "./${group}.ts";`,
    ),
    "",
    ...groups.map((group) => `export type * from "./${group}.ts";`),
    ...api.kinds.map((kind) => `\n${descriptor(kind, names.get(kind.id), schemas[kind.id])}`),
  ];
  return {
    "index.ts": index.join("\n"),
    ...Object.fromEntries(
      groups.map((group) => [`${group}.ts`, groupModule(group, { schemas, names, kinds })]),
    ),
  };
}
