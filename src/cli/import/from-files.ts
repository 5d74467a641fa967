import { createReadStream, readdirSync } from "node:fs";
import { join } from "node:path";
import { SetpointError } from "../../wire/errors.ts";
import { bytesOf } from "../../wire/input.ts";
import { isRecord, type UnknownObject } from "../../wire/object.ts";
import { readObjects, readYaml } from "../../wire/yaml.ts";
import { statOf } from "../load/locate.ts";
import { say } from "../terminal.ts";
import { type Found, isCrd, recordAt } from "./crd.ts";
import { byText } from "./syntax.ts";

const STDIN = "standard input";

/** The CRDs in files, folders and standard input ("-"). Each of them must have one. */
export async function crdsInFiles(paths: readonly string[]): Promise<Found[]> {
  const found: Found[] = [];
  for (const path of new Set(paths)) {
    const source = path === "-" ? STDIN : path;
    const crds = path !== "-" && isFolder(path) ? await inFolder(path) : await inFile(path, source);
    if (crds.length === 0)
      throw new SetpointError(
        `${source} holds no CustomResourceDefinition: give the YAML or JSON that defines the kind.`,
      );
    found.push(...crds);
  }
  return found;
}

function isFolder(path: string): boolean {
  const found = statOf(path);
  if (found) return found.isDirectory();
  throw new SetpointError(
    /^https?:\/\//.test(path)
      ? `${path} is not a file: download it first, or pipe it to "setpoint import -".`
      : `${path} does not exist: give a file or a folder, or add --from-cluster for a CRD's name or a group.`,
  );
}

async function inFile(path: string, source: string): Promise<Found[]> {
  const bytes = await bytesOf(path === "-" ? process.stdin : createReadStream(path), source);
  return readObjects(bytes, source)
    .filter(isCrd)
    .map((crd) => ({ crd, source }));
}

async function inFolder(folder: string): Promise<Found[]> {
  const found: Found[] = [];
  for (const entry of readdirSync(folder, { withFileTypes: true }).sort((a, b) => byText(a.name, b.name))) {
    const source = join(folder, entry.name);
    if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
    if (entry.isDirectory()) {
      found.push(...(await inFolder(source)));
    } else if (/\.(ya?ml|json)$/i.test(entry.name) && statOf(source)?.isFile()) {
      for (const crd of crdsAmongOthers(await bytesOf(createReadStream(source), source), source)) {
        if (recordAt(crd, "spec").names || recordAt(crd, "spec").group) found.push({ crd, source });
        else say(`Skipped ${source}: it is a patch, not a whole CRD.`);
      }
    }
  }
  return found;
}

/** A folder also holds templates, values and settings, which are passed over. A broken CRD is not. */
function crdsAmongOthers(bytes: Buffer, source: string): UnknownObject[] {
  // Without its zero bytes, UTF-16 reads as ASCII too.
  if (!bytes.toString("latin1").replaceAll("\0", "").includes("CustomResourceDefinition")) return [];
  try {
    return readObjects(bytes, source).filter(isCrd);
  } catch (error) {
    if (readYaml(bytes, source).some((each) => isCrd(each) || (isRecord(each) && "items" in each)))
      throw error;
    return [];
  }
}
