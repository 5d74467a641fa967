// A CRD that the project wrote itself.
import * as z from "zod";
import { fillerOf } from "../../schema/defaults.ts";
import type { Definition } from "../../schema/kind.ts";
import { type Node, OPEN } from "../../schema/node.ts";
import { isRecord, type KubeObject, type UnknownObject } from "../../wire/object.ts";
import { type EngineKind, engineKind } from "./kinds.ts";
import type { Source } from "./source.ts";

const CRD = z.looseObject({
  apiVersion: z.literal("apiextensions.k8s.io/v1"),
  kind: z.string(),
  metadata: z.looseObject({ name: z.string() }),
  spec: z.looseObject({
    group: z.string().min(1),
    scope: z.enum(["Namespaced", "Cluster"]),
    names: z.looseObject({ kind: z.string().min(1), plural: z.string().min(1) }),
    versions: z
      .array(
        z.looseObject({
          name: z.string().min(1),
          served: z.boolean(),
          storage: z.boolean(),
          schema: z.looseObject({
            openAPIV3Schema: z.custom<Node>(isRecord, "is not a schema: give a mapping"),
          }),
          subresources: z.looseObject({}).nullish(),
        }),
      )
      .min(1),
  }),
});

/** The kinds that someone else's CRD serves. */
export function kindsOfCrd(source: Source): EngineKind[] {
  return new OwnCrd(source).kinds.map(({ apiVersion, kind, plural, namespaced }) =>
    engineKind({ apiVersion, kind, plural, namespaced }),
  );
}

/** The schema, with room for whatever of `wanted` the server would have pruned. Nothing is narrowed. */
function withRoomFor(own: Node, wanted: Node): Node {
  if (own.items && wanted.items) return { ...own, items: withRoomFor(own.items, wanted.items) };
  if (own.type !== "object" || own.additionalProperties) return own;
  const open = own[OPEN] || wanted[OPEN];
  const properties = { ...own.properties };
  for (const [key, field] of Object.entries(wanted.properties ?? {})) {
    const present = properties[key];
    if (present) properties[key] = withRoomFor(present, field);
    else if (!open) properties[key] = field;
  }
  return { ...own, ...(Object.keys(properties).length > 0 && { properties }), ...(open && { [OPEN]: true }) };
}

export class OwnCrd {
  readonly source: Source;
  /** One for each served version. */
  readonly kinds: readonly EngineKind[];
  readonly #crd: z.output<typeof CRD>;

  constructor(source: Source) {
    this.source = source;
    const { status: _, ...crd } = structuredClone(source.parse(CRD));
    this.#crd = crd as z.output<typeof CRD>;
    const { group, names, scope, versions } = this.#crd.spec;
    const storage = versions.find((version) => version.storage)?.name;
    if (!storage) source.at("spec", "versions").refuse("has no storage version: mark one");
    this.kinds = versions
      .filter(({ served }) => served)
      .map(({ name, schema }) => {
        const fill = fillerOf(schema.openAPIV3Schema);
        const definition: Definition = {
          crd: () => structuredClone(this.#crd) as UnknownObject,
          // Its other versions are the author's to migrate.
          versions: [name],
          storage: storage ?? name,
          withDefaults: <T extends KubeObject>(object: T): T => (fill?.(object) ?? object) as T,
          problems: () => [],
        };
        const where = { apiVersion: `${group}/${name}`, namespaced: scope === "Namespaced" };
        return Object.freeze({
          ...engineKind({ ...where, kind: names.kind, plural: names.plural }),
          definition,
        });
      });
  }

  /** Makes sure that every version can store such a status. */
  holdStatus(status: Node): void {
    for (const version of this.#crd.spec.versions) {
      version.subresources = { status: {}, ...version.subresources };
      const { schema } = version;
      schema.openAPIV3Schema = withRoomFor(schema.openAPIV3Schema, { properties: { status } });
    }
  }
}
