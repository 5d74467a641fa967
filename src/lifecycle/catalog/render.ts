import type { Bundle } from "../../packaging/olm/bundle.ts";
import { stringifyJson } from "../../wire/json.ts";
import { METADATA, OBJECT, readEntry } from "./entry.ts";
import type { Property, Release } from "./model.ts";

/** The bundle's document in a file-based catalog. Without an image, the document holds its objects. */
export function bundleDocument(bundle: Bundle, image: string | undefined): Record<string, unknown> {
  const { spec } = bundle.csv;
  const csv = { apiVersion: "operators.coreos.com/v1alpha1", ...bundle.csv };
  const embedded = (image ? [] : [csv, ...bundle.manifests.map(({ object }) => object)]).map(
    (object): Property => ({
      type: OBJECT,
      value: { data: Buffer.from(stringifyJson(object)).toString("base64") },
    }),
  );
  const containers = spec.install.spec.deployments.flatMap(
    ({ spec: { template } }) => template.spec.containers,
  );
  const related = new Map<unknown, string>(
    [image, ...containers.map((each) => each.image)].map((each) => [each, ""]),
  );
  for (const each of spec.relatedImages) related.set(each.image, each.name);
  return {
    schema: "olm.bundle",
    name: bundle.name,
    package: bundle.package,
    image: image ?? "",
    properties: [...bundle.properties, { type: METADATA, value: metadataOf(bundle) }, ...embedded],
    relatedImages: [...related].filter(([each]) => each).map(([each, name]) => ({ name, image: each })),
  };
}

function metadataOf({ csv: { metadata, spec } }: Bundle): Record<string, unknown> {
  const copied = [
    "description",
    "displayName",
    "installModes",
    "keywords",
    "links",
    "maintainers",
    "maturity",
    "nativeAPIs",
    "provider",
  ];
  return {
    annotations: metadata.annotations,
    labels: metadata.labels,
    apiServiceDefinitions: spec.apiservicedefinitions,
    crdDescriptions: spec.customresourcedefinitions,
    minKubeVersion: spec.minKubeVersion || undefined,
    ...Object.fromEntries(copied.map((field) => [field, spec[field]])),
  };
}

/** What the resolver needs to know of a bundle. */
export function releaseOf(bundle: Bundle): Release {
  const { image: _, installModes: __, ...release } = readEntry(bundleDocument(bundle, "unpublished")).entry;
  return release;
}
