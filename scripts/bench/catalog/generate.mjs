// A catalog with the proportions of a community's: most of a bundle is prose, examples and descriptions of CRDs.
import { createHash } from "node:crypto";

export const PACKAGES = 350;
const BUNDLES = 7000;
/** Each package's bundles, in turn: many have a few, and a few have many. They average 20. */
const SIZES = [2, 3, 5, 6, 8, 10, 14, 22, 40, 90];
const WORDS = "the operator manages a cluster of pods with backups and upgrades for each namespace".split(
  " ",
);

const hash = (text) => createHash("sha256").update(text).digest("hex");
export const packageName = (number) => `operator-${number}`;
export const versionAt = (at) => `${1 + Math.floor(at / 30)}.${Math.floor(at / 3) % 10}.${at % 3}`;
const sizeOf = (number) => SIZES[number % SIZES.length];
const apiOf = (number, at) => ({ group: `group-${number}.example.com`, version: "v1", kind: `Kind${at}` });

function prose(seed, words) {
  const digits = hash(seed);
  return Array.from(
    { length: words },
    (_, at) => WORDS[(digits.charCodeAt(at % 64) + at * (at >> 6)) % WORDS.length],
  ).join(" ");
}

/** The packages with the most bundles form chains of five, by package, by API and by a CEL rule. */
function requirementsOf(number) {
  if (number % 10 !== 9 || number % 50 === 9) return [];
  const needed = number - 10;
  const rule = `properties.exists(p, p.type == "olm.package" && p.value.packageName == "${packageName(number - 1)}")`;
  return [
    {
      type: "olm.package.required",
      value: { packageName: packageName(needed), versionRange: ">=1.2.0 <3.5.0" },
    },
    { type: "olm.gvk.required", value: apiOf(number - 2, 0) },
    ...(number % 50 === 49 ? [{ type: "olm.constraint", value: { cel: { rule } } }] : []),
  ];
}

function bundleOf(number, at, edition) {
  const [name, version] = [packageName(number), versionAt(at)];
  const apis = Array.from({ length: 1 + (number % 9) + Math.floor(at / 20) }, (_, index) =>
    apiOf(number, index),
  );
  const examples = apis.map(({ group, kind }) => ({
    apiVersion: `${group}/v1`,
    kind,
    metadata: { name: "example" },
    spec: { replicas: 3, note: prose(kind, 30) },
  }));
  const descriptors = (kind) =>
    Array.from({ length: 5 }, (_, field) => ({
      path: `field${field}`,
      displayName: `Field ${field}`,
      description: prose(`${kind}${field}`, 12),
    }));
  const metadata = {
    annotations: {
      "alm-examples": JSON.stringify(examples, undefined, 2),
      description: prose(name, 14),
      createdAt: `${edition}`,
    },
    crdDescriptions: {
      owned: apis.map(({ kind, version }) => ({ kind, version, specDescriptors: descriptors(kind) })),
    },
    description: prose(`${name}${version}`, 600),
    displayName: `Operator ${number}`,
    installModes: ["OwnNamespace", "SingleNamespace", "MultiNamespace", "AllNamespaces"].map((type) => ({
      type,
      supported: true,
    })),
    keywords: ["database", `topic-${number % 20}`],
    minKubeVersion: `1.${20 + Math.floor(at / 10)}.0`,
  };
  const image = (part) =>
    `registry.invalid/community/${name}-${part}@sha256:${hash(`${name}${version}${part}`)}`;
  return {
    schema: "olm.bundle",
    name: `${name}.v${version}`,
    package: name,
    image: image("bundle"),
    properties: [
      ...apis.map((value) => ({ type: "olm.gvk", value })),
      { type: "olm.package", value: { packageName: name, version } },
      ...requirementsOf(number),
      { type: "olm.csv.metadata", value: metadata },
    ],
    relatedImages: ["bundle", "manager", "proxy"].map((part) => ({ name: part, image: image(part) })),
  };
}

/** One package's documents. Another `edition` has other bytes, and the same meaning. */
export function documentsOf(number, edition = 0) {
  const name = packageName(number);
  const places = Array.from({ length: sizeOf(number) }, (_, at) => at);
  const entries = places.map((at) => ({
    name: `${name}.v${versionAt(at)}`,
    replaces: at > 0 ? `${name}.v${versionAt(at - 1)}` : undefined,
    skipRange: number % 3 === 0 && at > 6 ? `>=${versionAt(at - 6)} <${versionAt(at)}` : undefined,
  }));
  const icon = {
    mediatype: "image/png",
    base64data: Array.from({ length: 200 }, (_, at) => hash(`${name}${at}`)).join(""),
  };
  return [
    { schema: "olm.package", name, defaultChannel: "stable", icon },
    { schema: "olm.channel", package: name, name: "stable", entries },
    { schema: "olm.channel", package: name, name: "fast", entries: entries.slice(-10) },
    ...places.map((at) => bundleOf(number, at, edition)),
  ];
}

/** Throws unless the catalog was loaded whole. */
export function requireWhole(packages, bundles) {
  if (packages !== PACKAGES || bundles !== BUNDLES)
    throw new Error(`Only ${packages} packages and ${bundles} bundles were loaded.`);
}

export function jsonLinesOf(edition) {
  const lines = Array.from({ length: PACKAGES }, (_, number) =>
    documentsOf(number, edition).map((each) => `${JSON.stringify(each)}\n`),
  );
  return Buffer.from(lines.flat().join(""));
}
