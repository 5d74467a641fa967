import { createHash } from "node:crypto";
import { SetpointError } from "../../wire/errors.ts";
import { stringifyJson } from "../../wire/json.ts";
import { isRecord } from "../../wire/object.ts";
import { oneLine } from "../../wire/text.ts";
import { readYaml } from "../../wire/yaml.ts";
import type { Api, CatalogEntry, Property, Requirement } from "./model.ts";
import { apiOf, listIn, nameIn, optionalTextIn, requirementOf, textIn } from "./properties.ts";
import { versionOf } from "./versions.ts";

/** How a bundle presents itself to someone who searches. */
export interface Blurb {
  readonly displayName?: string | undefined;
  readonly description?: string | undefined;
  readonly keywords: readonly string[];
}

export const OBJECT = "olm.bundle.object";
export const METADATA = "olm.csv.metadata";
const MAX_KEYWORDS = 32;

/** What is kept of an olm.bundle: a small part, for most of one is prose, examples and manifests. */
export function readEntry(document: Record<string, unknown>): { entry: CatalogEntry; blurb: Blurb } {
  const name = nameIn(document, "name", "an olm.bundle");
  const packageName = nameIn(document, "package", name);
  const versions: string[] = [];
  const provides: Api[] = [];
  const requires: Requirement[] = [];
  const properties: Property[] = [];
  let metadata: unknown;
  for (const item of listIn(document, "properties", name)) {
    const type = textIn(item, "type", `a property of ${name}`);
    const { value } = item as Property;
    const what = `an ${type} property of ${name}`;
    const requirement = requirementOf({ type, value }, name);
    if (requirement) requires.push(requirement);
    else if (type === "olm.gvk") provides.push(apiOf(value, what));
    else if (type === METADATA) metadata = value;
    else if (type === "olm.package") {
      if (textIn(value, "packageName", what) !== packageName)
        throw new SetpointError(`The olm.package property of ${name} names another package: correct it.`);
      versions.push(textIn(value, "version", what).trim());
    } else if (type !== OBJECT) properties.push({ type, value });
  }
  const [version] = versions;
  if (version === undefined || versions.length > 1)
    throw new SetpointError(`${name} has ${versions.length} olm.package properties: give it exactly one.`);
  versionOf(version);
  const objects = embeddedIn(document);
  const image = optionalTextIn(document, "image", name) && nameIn(document, "image", name);
  if (!image && objects.length === 0)
    throw new SetpointError(`${name} has neither an image nor ${OBJECT} properties: give it an image.`);
  const csv = isRecord(metadata) ? metadata : csvIn(objects, name);
  const modes = Array.isArray(csv.installModes) ? csv.installModes.filter(isRecord) : undefined;
  const entry: CatalogEntry = {
    package: packageName,
    name,
    version,
    provides,
    requires,
    properties: properties.length > 0 ? properties : undefined,
    minKubeVersion: lineOf(csv.minKubeVersion, 40),
    installModes: modes?.flatMap(({ type, supported }) => (supported === true && lineOf(type, 40)) || []),
    image,
    embedded: image ? undefined : digestOf(objects),
  };
  return { entry, blurb: blurbOf(csv) };
}

/** The bundle's embedded manifests, in base64. */
export function embeddedIn(document: Record<string, unknown>): string[] {
  const name = String(document.name);
  return listIn(document, "properties", name)
    .filter(isRecord)
    .filter(({ type }) => type === OBJECT)
    .map(({ value }) => textIn(value, "data", `an ${OBJECT} property of ${name}`));
}

export function digestOf(objects: readonly string[]): string {
  const hash = createHash("sha256");
  for (const data of objects) hash.update(data).update("\n");
  return `sha256:${hash.digest("hex")}`;
}

/** Older catalogs have the whole ClusterServiceVersion where newer ones have its metadata. */
function csvIn(objects: readonly string[], name: string): Record<string, unknown> {
  for (const data of objects) {
    const bytes = Buffer.from(data, "base64");
    if (!bytes.includes("ClusterServiceVersion")) continue;
    const [object] = readYaml(bytes, `A manifest of ${name}`);
    if (!isRecord(object) || object.kind !== "ClusterServiceVersion" || !isRecord(object.spec)) continue;
    return { ...object.spec, annotations: isRecord(object.metadata) && object.metadata.annotations };
  }
  return {};
}

function blurbOf({ displayName, annotations, description, keywords }: Record<string, unknown>): Blurb {
  const prose = typeof description === "string" && description.slice(0, 2000).replace(/^ *#.*/gm, "");
  const words = Array.isArray(keywords) ? keywords.slice(0, MAX_KEYWORDS) : [];
  return {
    displayName: lineOf(displayName, 80),
    description: lineOf(isRecord(annotations) && annotations.description) ?? lineOf(prose),
    keywords: words.flatMap((word) => lineOf(word, 40) ?? []),
  };
}

export function lineOf(text: unknown, limit: number = 200): string | undefined {
  return (typeof text === "string" && oneLine(text.slice(0, 4 * limit), limit)) || undefined;
}

/** A copy that shares no text with its source: a slice of a string keeps all of that string in memory. */
export function detached<T>(value: T): T {
  return JSON.parse(stringifyJson(value)) as T;
}
