import { createReadStream } from "node:fs";
import { measure } from "../oci/content.ts";
import type { Tree } from "../oci/layer.ts";
import type { Base } from "./base.ts";
import type { Package } from "./packages.ts";

export interface Contents {
  readonly operator: string;
  readonly frameworkVersion: string;
  readonly base: Base;
  readonly packages: readonly Pick<Package, "name" | "version" | "license">[];
  /** The declared files and programs, and their libraries. */
  readonly files: Tree;
}

type Component = Readonly<Record<string, unknown> & { "bom-ref": string }>;

/** What the image holds, as CycloneDX 1.5. It has no time or serial number, which would vary. */
export async function sbomOf({
  operator,
  frameworkVersion,
  base,
  packages,
  files,
}: Contents): Promise<string> {
  const framework = { name: "setpoint", version: frameworkVersion, license: "Apache-2.0" };
  const found = [...baseComponents(base), ...[...packages, framework].map(packageComponent)];
  for (const [path, item] of [...(base.local ?? []), ...files]) {
    if (!("file" in item)) continue;
    const { digest } = await measure(createReadStream(item.file));
    found.push({ "bom-ref": `file:${path}`, type: "file", name: path, hashes: hashesOf(digest) });
  }
  const unique = new Map(found.map((component) => [component["bom-ref"], component]));
  const document = {
    bomFormat: "CycloneDX",
    specVersion: "1.5",
    version: 1,
    metadata: {
      tools: { components: [{ type: "application", name: "setpoint", version: frameworkVersion }] },
      component: { type: "container", name: operator },
    },
    components: [...unique.keys()].sort().map((key) => unique.get(key)),
  };
  return `${JSON.stringify(document, null, 2)}\n`;
}

function hashesOf(digest: string): object[] {
  return [{ alg: `SHA-${digest.slice(3, 6)}`, content: digest.slice(7) }];
}

function baseComponents({ image, name, local }: Base): Component[] {
  const version = process.versions.node;
  const purl = `pkg:generic/node@${version}`;
  if (local) return [{ "bom-ref": purl, type: "application", name: "node", version, purl }];
  const { digest } = image.manifest.descriptor;
  return [
    { "bom-ref": "base", type: "container", name: name ?? "base", version: digest, hashes: hashesOf(digest) },
  ];
}

function packageComponent({ name, version, license }: Contents["packages"][number]): Component {
  const purl = `pkg:npm/${name.replace("@", "%40")}${version ? `@${encodeURIComponent(version)}` : ""}`;
  const licenses = license && [
    / (AND|OR|WITH) /.test(license) ? { expression: license } : { license: { name: license } },
  ];
  return { "bom-ref": purl, type: "library", name, version, purl, licenses: licenses || undefined };
}
