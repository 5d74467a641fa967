import { createReadStream, existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { SetpointError } from "../../wire/errors.ts";
import { bytesOf } from "../../wire/input.ts";
import { isRecord, type KubeObject } from "../../wire/object.ts";
import { readDocuments, type SourceDocument } from "../../wire/yaml.ts";
import type { Path } from "../fields.ts";
import type { Origin } from "../findings.ts";
import { objectsOf } from "./documents.ts";
import type { Placing, Target } from "./target.ts";

const STDIN = "standard input";

/** The objects of a file, of the files below a folder, or of standard input ("-"). */
export async function manifestsTarget(path: string, { namespace = "default" }: Placing): Promise<Target> {
  const isFolder = path !== "-" && statSync(path).isDirectory();
  const files = isFolder ? filesBelow(path) : [path];
  const origins = new Map<KubeObject, (field: Path) => Origin>();
  for (const file of files) {
    const source = file === "-" ? STDIN : file;
    const bytes = await bytesOf(file === "-" ? process.stdin : createReadStream(file), source);
    for (const document of isFolder ? documentsAmongOthers(bytes, source) : readDocuments(bytes, source)) {
      for (const { object, path: start } of objectsOf(document)) {
        // Its permissions and Deployments would go unseen, and the audit would look clean.
        if (object.kind === "ClusterServiceVersion")
          throw new SetpointError(
            `${source} is part of a bundle: audit the folder that holds its manifests/ and metadata/.`,
          );
        origins.set(object, (field) => ({
          ...(file !== "-" && { file }),
          line: document.lineOf([...start, ...field]),
        }));
      }
    }
  }
  if (origins.size === 0)
    throw new SetpointError(
      `${path === "-" ? "Standard input" : path} holds no Kubernetes object: give manifests, a bundle, a chart or an operator.`,
    );
  const kustomized = isFolder && files.some((file) => /(^|[/\\])kustomization\.ya?ml$/.test(file));
  return {
    objects: [...origins.keys()],
    namespace,
    notes: kustomized
      ? [
          'The files were read as they are. To audit what kustomize makes of them, pipe "kubectl kustomize" to "setpoint audit -".',
        ]
      : [],
    originOf: (object, field) => origins.get(object)?.(field),
  };
}

/** Links are followed, to each folder once. */
function filesBelow(folder: string, seen: Set<string> = new Set()): string[] {
  const real = realpathSync(folder);
  if (seen.has(real)) return [];
  seen.add(real);
  return readdirSync(folder)
    .filter((name) => !name.startsWith(".") && name !== "node_modules")
    .sort()
    .flatMap((name) => {
      const path = join(folder, name);
      const found = existsSync(path) ? statSync(path) : undefined;
      if (found?.isDirectory()) return filesBelow(path, seen);
      return /\.(ya?ml|json)$/i.test(name) && found?.isFile() ? path : [];
    });
}

/** A folder also holds values and settings, which are passed over. A broken manifest is not. */
function documentsAmongOthers(bytes: Buffer, source: string): SourceDocument[] {
  try {
    return readDocuments(bytes, source).filter(
      ({ value }) =>
        isRecord(value) && "kind" in value && ["apiVersion", "metadata", "items"].some((key) => key in value),
    );
  } catch (error) {
    // Without its zero bytes, UTF-16 reads as ASCII too.
    if (/\.json$/i.test(source) && !bytes.toString("latin1").replaceAll("\0", "").includes("apiVersion"))
      return [];
    throw error;
  }
}
