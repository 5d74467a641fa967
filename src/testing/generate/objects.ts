import type fc from "fast-check";
import type { AnyCrd, OpenApi } from "../../schema/openapi.ts";
import { SetpointError } from "../../wire/errors.ts";
import type { UnknownObject } from "../../wire/object.ts";
import { satisfying } from "./satisfying.ts";
import { Generator } from "./values.ts";

const NAME: OpenApi = { type: "string", pattern: "^[a-z][a-z0-9]{0,7}$" };

/**
 * Objects that one version of a CRD accepts, with a name and their defaults.
 * `passes` adds demands that the CRD does not state. An optional field for which no value is found is left out.
 */
export function objectsOf(
  { spec: { group, names, versions } }: AnyCrd,
  version: string,
  passes?: (object: UnknownObject) => boolean,
): fc.Arbitrary<UnknownObject> {
  const root = versions.find(({ name }) => name === version)?.schema?.openAPIV3Schema;
  if (!root)
    throw new SetpointError(
      `${names.kind} has no version ${version}: use ${versions.map(({ name }) => name).join(" or ")}.`,
    );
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
  if (objects) return objects;
  // The failure of a required field passes up to the root, so the deepest of the last few is its cause.
  const cause = generator.barren.reduceRight((outer, path) => (path.startsWith(outer) ? path : outer), "");
  throw new SetpointError(
    `No valid ${names.kind} ${version} could be generated, as random values for ${(!all && cause.slice(1)) || "its spec"} do not meet its rules: give examples.`,
  );
}
