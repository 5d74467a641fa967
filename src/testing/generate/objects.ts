import type fc from "fast-check";
import { type AnyCrd, type CrdVersion, type OpenApi, propertyOf } from "../../schema/openapi.ts";
import { SetpointError } from "../../wire/errors.ts";
import type { UnknownObject } from "../../wire/object.ts";
import { satisfying } from "./satisfying.ts";
import { Generator } from "./values.ts";

const NAME: OpenApi = { type: "string", pattern: "^[a-z][a-z0-9]{0,7}$" };

export interface Generated {
  readonly objects: fc.Arbitrary<UnknownObject>;
  /** The optional fields that no object has, since no value was found that meets their rules. */
  readonly leftOut: readonly string[];
}

/** The server takes the replicas of a scale subresource to be a count that fits in 32 bits. */
function withCount(schema: OpenApi, [key, ...rest]: readonly string[]): OpenApi {
  if (key === undefined)
    return { ...schema, format: "int32", minimum: Math.max(0, Number(schema.minimum ?? 0)) };
  const field = propertyOf(schema, key);
  return field ? { ...schema, properties: { ...schema.properties, [key]: withCount(field, rest) } } : schema;
}

function schemaOf({ schema, subresources }: CrdVersion): OpenApi {
  const { specReplicasPath, statusReplicasPath } = subresources?.scale ?? {};
  return [specReplicasPath, statusReplicasPath]
    .filter((path) => typeof path === "string")
    .reduce((root, path) => withCount(root, path.split(".").slice(1)), schema?.openAPIV3Schema ?? {});
}

/** Objects that one version of a CRD accepts, with a name and their defaults. `passes` adds demands of its own. */
export function objectsOf(
  { spec: { group, names, versions } }: AnyCrd,
  version: string,
  passes?: (object: UnknownObject) => boolean,
): Generated {
  const found = versions.find(({ name }) => name === version);
  if (!found)
    throw new SetpointError(
      `${names.kind} has no version ${version}: use ${versions.map(({ name }) => name).join(" or ")}.`,
    );
  const root = schemaOf(found);
  const identity: Record<string, OpenApi> = {
    apiVersion: { type: "string", enum: [`${group}/${version}`] },
    kind: { type: "string", enum: [names.kind] },
    metadata: {
      type: "object",
      required: ["name"],
      properties: { name: { ...NAME, ...root.properties?.metadata?.properties?.name } },
    },
  };
  const required = [
    ...(root.required ?? []),
    ...Object.keys(identity),
    ...(root.properties?.spec ? ["spec"] : []),
  ];
  const generator = new Generator();
  const properties = { ...identity, ...root.properties, ...identity };
  const all = generator.valuesOf({ ...root, required, properties }, "") as
    | fc.Arbitrary<UnknownObject>
    | undefined;
  const objects = all && passes ? satisfying(all, passes) : all;
  if (objects) return { objects, leftOut: generator.barren.map((path) => path.slice(1)) };
  // The failure of a required field passes up to the root, so the deepest of the last few is its cause.
  const cause = generator.barren.reduceRight((outer, path) => (path.startsWith(outer) ? path : outer), "");
  throw new SetpointError(
    `No valid ${names.kind} ${version} could be generated, as random values for ${(!all && cause.slice(1)) || "its spec"} do not meet its rules: give examples, with runs: 0.`,
  );
}
