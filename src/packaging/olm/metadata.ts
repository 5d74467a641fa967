import { SetpointError } from "../../wire/errors.ts";
import { stringifyJson } from "../../wire/json.ts";
import { isRecord, type UnknownObject } from "../../wire/object.ts";
import { oneLine } from "../../wire/text.ts";
import type { Csv } from "./csv.ts";

/** A fact about a bundle, such as "olm.gvk" for an API that it provides. */
export interface Property {
  readonly type: string;
  readonly value: unknown;
}

/** What the folder metadata/ says. */
export interface Metadata {
  readonly annotations: Readonly<Record<string, string>>;
  readonly dependencies: readonly Property[];
  readonly properties: readonly Property[];
}

/** As in OLM, a file counts by its top key, whatever its name, and the first with each key wins. */
export function readMetadata(
  documents: readonly { file: string; value: unknown }[],
  source: string,
): Metadata {
  const under = (key: string): { place: string; value: unknown } | undefined =>
    documents
      .map(({ file, value }) => ({
        place: `${source}/${oneLine(file)}: ${key}`,
        value: isRecord(value) ? value[key] : undefined,
      }))
      .find(({ value }) => value != null && Object.keys(value).length > 0);
  const listed = (key: string): Property[] => {
    const found = under(key);
    return found ? propertyList(found.value, found.place) : [];
  };
  const annotations = under("annotations")?.value;
  const pairs = Object.entries(isRecord(annotations) ? annotations : {});
  return {
    annotations: Object.fromEntries(
      pairs.map(([key, value]) => [key, typeof value === "object" ? "" : String(value as string)]),
    ),
    dependencies: listed("dependencies"),
    properties: listed("properties"),
  };
}

function propertyList(value: unknown, place: string): Property[] {
  if (Array.isArray(value) && value.every((item) => isRecord(item) && typeof item.type === "string"))
    return value as Property[];
  throw new SetpointError(`${place} is not a list of items with a type and a value: correct it.`);
}

interface Parts {
  readonly packageName: string;
  readonly version: string;
  readonly csv: Csv;
  readonly manifests: readonly { readonly object: UnknownObject }[];
  readonly metadata: Metadata;
}

/** The bundle's properties, in the form that they have in a file-based catalog. */
export function propertiesOf(
  { packageName, version, csv, manifests, metadata }: Parts,
  source: string,
): Property[] {
  const { customresourcedefinitions: crds, apiservicedefinitions: services } = csv.spec;
  const gvk = (type: string, api: { group?: unknown; kind?: unknown; version?: unknown }): Property => ({
    type,
    value: { group: api.group, kind: api.kind, version: api.version },
  });
  const required = ({ type, value }: Property): Property => {
    const fields = isRecord(value) ? value : {};
    if (type === "olm.gvk") return gvk("olm.gvk.required", fields);
    if (type === "olm.label") return { type: "olm.label.required", value };
    if (type !== "olm.package") return { type, value };
    const versionRange = fields.version ?? fields.versionRange;
    return { type: "olm.package.required", value: { packageName: fields.packageName, versionRange } };
  };
  const all = [
    { type: "olm.package", value: { packageName, version } },
    ...[...manifests.flatMap(({ object }) => apisOf(object)), ...services.owned].map((api) =>
      gvk("olm.gvk", api),
    ),
    ...crds.required.map((crd) =>
      gvk("olm.gvk.required", { ...crd, group: crd.name.replace(/^[^.]*\./, "") }),
    ),
    ...services.required.map((api) => gvk("olm.gvk.required", api)),
    ...metadata.dependencies.map(required),
    ...[...metadata.properties, ...annotated(csv, source)].filter(({ type }) => type !== "olm.package"),
  ];
  return [...new Map(all.map((property) => [stringifyJson(property), property])).values()];
}

function apisOf({ kind, spec }: UnknownObject): { group: unknown; kind: unknown; version: unknown }[] {
  if (kind !== "CustomResourceDefinition" || !isRecord(spec) || !isRecord(spec.names)) return [];
  const { group, names, versions } = spec;
  const listed = Array.isArray(versions) ? versions.filter(isRecord) : [{ name: spec.version }];
  return listed.map(({ name }) => ({ group, kind: names.kind, version: name }));
}

function annotated(csv: Csv, source: string): Property[] {
  const text = csv.metadata.annotations["olm.properties"];
  let value: unknown;
  try {
    value = JSON.parse(text || "[]");
  } catch {
    // Refused below, with its place.
  }
  return propertyList(value, `${source}: the CSV's annotation olm.properties`);
}
