import semver from "semver";
import { SetpointError } from "../../wire/errors.ts";
import { isRecord, type UnknownObject } from "../../wire/object.ts";
import { oneLine } from "../../wire/text.ts";
import { readYaml } from "../../wire/yaml.ts";
import { type Csv, readCsv } from "./csv.ts";
import { bundleKind, mayBeInBundle } from "./kinds.ts";
import { type Property, propertiesOf, readMetadata } from "./metadata.ts";

/** An object, and the file of the bundle that it came from, such as "manifests/crd.yaml". */
export interface Manifest {
  readonly file: string;
  readonly object: UnknownObject;
}

/** One version of an operator, in OLM's format registry+v1. It is plain data. */
export interface Bundle {
  /** The folder or image that it was read from. */
  readonly source: string;
  readonly package: string;
  /** The CSV's name, by which upgrade edges refer to it. */
  readonly name: string;
  readonly version: string;
  readonly channels: readonly string[];
  readonly defaultChannel?: string;
  readonly replaces?: string;
  readonly skips: readonly string[];
  readonly skipRange?: string;
  readonly csv: Csv;
  readonly csvFile: string;
  /** Everything but the CSV. */
  readonly manifests: readonly Manifest[];
  /** What it provides and requires, as a file-based catalog would list it. */
  readonly properties: readonly Property[];
  /** What was untidy, and was passed over. */
  readonly warnings: readonly string[];
}

/** The content of each file, by its path from the bundle's root, with forward slashes. */
export type BundleFiles = Readonly<Record<string, string | Uint8Array>>;

export const BUNDLE_LIMITS = { mebibytes: 64, files: 2000 } as const;

const KEY = "operators.operatorframework.io.bundle.";
const CSV = "ClusterServiceVersion";

/** Reads a bundle from files in memory. `source` names it in errors. */
export function readBundle(files: BundleFiles, source: string): Bundle {
  const refuse = (problem: string): never => {
    throw new SetpointError(`The bundle ${source} ${problem}.`);
  };
  const paths = Object.keys(files).sort();
  requireWithinLimits(
    source,
    Object.values(files).map((content) => Buffer.byteLength(content)),
  );
  const warnings: string[] = [];
  const documentsIn = (folder: string): { file: string; value: unknown }[] =>
    paths
      .filter((path) => new RegExp(`^${folder}/[^./][^/]*$`).test(path))
      .flatMap((file) => {
        try {
          const values = readYaml(files[file] as string | Uint8Array, `${source}/${oneLine(file)}`);
          return values.map((value) => ({ file, value }));
        } catch (error) {
          if (/\.(ya?ml|json)$/i.test(file)) throw error;
          warnings.push(`${oneLine(file)} is not YAML, and was passed over.`);
          return [];
        }
      });
  const metadata = readMetadata(documentsIn("metadata"), source);
  const annotation = (key: string): string => metadata.annotations[KEY + key]?.trim() ?? "";
  const format = annotation("mediatype.v1") || "registry+v1";
  if (format !== "registry+v1") refuse(`is in the format ${oneLine(format)}: give a registry+v1 bundle`);

  const all = documentsIn("manifests").flatMap((document) => manifestOf(document, source, warnings));
  const [found, another] = all.filter(({ object }) => object.kind === CSV);
  if (!found) return refuse(`has no ${CSV} in manifests/: add one`);
  if (another) refuse(`has a ${CSV} in both ${oneLine(found.file)} and ${oneLine(another.file)}: keep one`);
  const packageName = annotation("package.v1");
  if (!packageName) refuse(`names no package: set ${KEY}package.v1 in metadata/annotations.yaml`);
  const csv = readCsv(found.object, `${source}/${oneLine(found.file)}`);
  for (const name of [packageName, csv.metadata.name])
    if (!/^\w[\w.+-]{0,252}$/.test(name))
      refuse(`has the name "${oneLine(name)}": use only letters, digits, dots and hyphens`);
  const version = csv.spec.version.trim().replace(/^v/, "");
  if (!semver.valid(version))
    refuse(`has the version "${oneLine(version)}": set spec.version in its CSV to one such as 1.2.3`);
  const manifests = all.filter((manifest) => manifest !== found);
  const problem = danglingReference(csv, manifests);
  if (problem) refuse(problem);

  const channels = annotation("channels.v1")
    .split(",")
    .map((channel) => channel.trim())
    .filter(Boolean);
  return {
    source,
    package: packageName,
    name: csv.metadata.name,
    version,
    channels,
    defaultChannel: annotation("channel.default.v1") || undefined,
    replaces: csv.spec.replaces,
    skips: csv.spec.skips.filter(Boolean),
    skipRange: csv.metadata.annotations["olm.skipRange"]?.trim() || undefined,
    csv,
    csvFile: found.file,
    manifests,
    properties: propertiesOf({ packageName, version, csv, manifests, metadata }, source),
    warnings,
  };
}

export function requireWithinLimits(source: string, sizes: readonly number[]): void {
  const { mebibytes, files } = BUNDLE_LIMITS;
  if (sizes.length > files || sizes.reduce((sum, size) => sum + size, 0) > mebibytes * 2 ** 20) {
    throw new SetpointError(
      `The bundle ${source} has more than ${files} files or ${mebibytes} MiB: remove what it does not need.`,
    );
  }
}

function manifestOf(
  { file, value }: { file: string; value: unknown },
  source: string,
  warnings: string[],
): Manifest[] {
  if (!isRecord(value) || typeof value.kind !== "string") {
    warnings.push(`${oneLine(file)} holds something that is no Kubernetes object, which was passed over.`);
    return [];
  }
  const { kind, apiVersion, metadata } = value;
  if (kind === CSV) return [{ file, object: value as UnknownObject }];
  const place = `${source}/${oneLine(file)}`;
  if (!mayBeInBundle(kind))
    throw new SetpointError(`${place}: a bundle may not hold a ${oneLine(kind)}: remove it.`);
  if (!isRecord(metadata) || typeof metadata.name !== "string" || !/^[^\s\p{Cc}/%]+$/u.test(metadata.name))
    throw new SetpointError(`${place}: the ${kind} has no valid metadata.name: give it one.`);
  const usual = bundleKind({ kind });
  const given = bundleKind({ kind, apiVersion: typeof apiVersion === "string" ? apiVersion : undefined });
  if (given.group !== usual.group || !/^v\w+$/.test(given.version)) {
    throw new SetpointError(
      `${place}: a bundle may not hold a ${kind} of ${oneLine(given.apiVersion)}: use ${usual.apiVersion}.`,
    );
  }
  return [{ file, object: { ...value, kind, apiVersion: given.apiVersion } }];
}

function danglingReference({ spec }: Csv, manifests: readonly Manifest[]): string | undefined {
  const crds = manifests
    .filter(({ object }) => object.kind === "CustomResourceDefinition")
    .map(({ object }) => object.metadata?.name);
  const missing = [
    ...spec.customresourcedefinitions.owned.map(({ name }) => name),
    ...spec.webhookdefinitions.flatMap((hook) =>
      hook.type === "ConversionWebhook" ? hook.conversionCRDs : [],
    ),
  ].find((name) => !crds.includes(name));
  if (missing) return `lacks the CRD ${oneLine(missing)}, which its CSV names: add it to manifests/`;
  const deployments = spec.install.spec.deployments.map(({ name }) => name);
  const stray = [...spec.webhookdefinitions, ...spec.apiservicedefinitions.owned].find(
    ({ deploymentName = "" }) => !deployments.includes(deploymentName),
  );
  return (
    stray &&
    `serves a webhook or an API from the Deployment "${oneLine(stray.deploymentName ?? "")}", which its CSV does not have: correct deploymentName`
  );
}
