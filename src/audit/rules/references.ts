import { at, entriesAt, groupBy, inWords, listAt, type Path, textAt } from "../fields.ts";
import { itemsOf, type Part, partOf } from "../workloads.ts";
import type { Audited, Hit } from "./catalog.ts";

interface Reference {
  /** In the custom resource, such as `spec.secretRef.namespace`. */
  readonly field: string;
  /** In the CRD. */
  readonly path: Path;
}

/** Parts of Kubernetes's own types, and the Gateway API's, whose references are guarded or ignored. */
const EMBEDDED = /^(metadata|dataSourceRef|claimRef|storageos|parentRefs?|backendRefs?)$/;
/** Things outside Kubernetes that are called namespaces too, and the senders that a policy matches. */
const FOREIGN =
  /(metrics?|cloudwatch|prometheus|vault|eventhubs?|servicebus|temporal|xml|user|process|network|host|(from|match)\[\]source(not)?)_?namespaces?$/i;

export function checkReferences({ objects }: Audited): Hit[] {
  return objects
    .filter(
      (object) => object.kind === "CustomResourceDefinition" && textAt(object, "spec", "scope") !== "Cluster",
    )
    .flatMap((object): Hit[] => {
      const crd = { value: object, path: [] };
      const schemas = [
        partOf(crd, "spec", "validation"),
        ...itemsOf(crd, "spec", "versions")
          .filter(({ value }) => at(value, "served") !== false)
          .map((version) => partOf(version, "schema")),
      ];
      const found = schemas.flatMap((schema) =>
        referencesIn(partOf(schema, "openAPIV3Schema", "properties", "spec"), "spec"),
      );
      const kind = textAt(object, "spec", "names", "kind") ?? "resource";
      const bySecret = groupBy(found, ({ field }) => /secret|credential/i.test(field));
      return [...bySecret].map(([secret, references]) => ({
        rule: "cross-namespace-reference",
        severity: secret ? "medium" : "low",
        object,
        path: references[0].path,
        message: `Each ${kind} can name ${secret ? "a Secret in " : ""}another namespace, in ${inWords(
          references.map(({ field }) => field),
          4,
        )}.`,
      }));
    });
}

function referencesIn(schema: Part, field: string): Reference[] {
  if (schema.value === undefined) return [];
  const own = entriesAt(schema.value, "properties").flatMap(([name]): Reference[] => {
    if (EMBEDDED.test(name)) return [];
    const [property, below] = [partOf(schema, "properties", name), `${field}.${name}`];
    return isReference(name, below, property.value, schema.value)
      ? [{ field: below, path: property.path }]
      : referencesIn(property, below);
  });
  return [
    ...own,
    ...referencesIn(partOf(schema, "items"), `${field}[]`),
    ...referencesIn(partOf(schema, "additionalProperties"), `${field}.*`),
  ];
}

function isReference(name: string, field: string, schema: unknown, parent: unknown): boolean {
  const isText = (each: unknown): boolean =>
    at(each, "type") === "string" && listAt(each, "enum").length === 0;
  if (FOREIGN.test(field.replaceAll(".", ""))) return false;
  // A peer of a NetworkPolicy and a term of a Pod's affinity only match against other namespaces.
  if (at(parent, "properties", "ipBlock") || at(parent, "properties", "topologyKey")) return false;
  if (/(^n|N)amespaceSelector$/.test(name)) return true;
  return /^namespaces?$|[a-z](N|_n)amespaces?$/.test(name) && (isText(schema) || isText(at(schema, "items")));
}
