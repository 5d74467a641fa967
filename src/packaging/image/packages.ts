import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { z } from "zod";
import { SetpointError } from "../../wire/errors.ts";
import { decodeText } from "../../wire/text.ts";
import type { Tree } from "../oci/layer.ts";
import { addPath } from "./folders.ts";

const optionalText = z.string().optional().catch(undefined);
const versions = z.record(z.string(), z.unknown()).catch({});
const PackageJson = z.object({
  name: optionalText,
  version: optionalText,
  license: optionalText,
  dependencies: versions,
  optionalDependencies: versions,
  peerDependencies: versions,
});

/** An installed npm package. */
export interface Package extends z.infer<typeof PackageJson> {
  readonly name: string;
  readonly folder: string;
}

/** A package, and its place in an image. */
export interface Placed extends Package {
  readonly place: string;
}

const MAX_NESTING = 20;

function readPackage(folder: string, installedAs: string): Package {
  const path = join(folder, "package.json");
  const text = existsSync(path) ? decodeText(readFileSync(path), path) : "{}";
  try {
    const read = PackageJson.parse(JSON.parse(text));
    return { ...read, name: read.name ?? installedAs, folder };
  } catch {
    throw new SetpointError(`${path} is not a JSON object: install the package again.`);
  }
}

/** The name and the folder of the installed package that holds the file. */
export function ownerOf(file: string): { name: string; folder: string } | undefined {
  const [, folder, name] = /^(.*[\\/]node_modules[\\/]((?:@[^\\/]+[\\/])?[^\\/]+))[\\/]/.exec(file) ?? [];
  return folder && name ? { name: name.replace("\\", "/"), folder } : undefined;
}

/** The packages that hold these files. */
export function packagesOf(files: readonly string[]): Package[] {
  const owners = files.flatMap((file) => ownerOf(file) ?? []);
  const names = new Map(owners.map(({ folder, name }) => [folder, name]));
  return [...names].map(([folder, name]) => readPackage(folder, name));
}

/** Looks for a package as Node does. */
export function findPackage(name: string, from: string): Package | undefined {
  const folder = join(from, "node_modules", name);
  if (existsSync(join(folder, "package.json"))) return readPackage(realpathSync(folder), name);
  return from === dirname(from) ? undefined : findPackage(name, dirname(from));
}

function hasAddOn(folder: string): boolean {
  return readdirSync(folder, { withFileTypes: true }).some((entry) =>
    entry.isDirectory()
      ? entry.name !== "node_modules" && hasAddOn(join(folder, entry.name))
      : entry.name.endsWith(".node"),
  );
}

/** Refuses a package that cannot work from a bundle. Its add-on may be in an optional package for each platform. */
export function refuseNative(bundled: readonly Package[]): void {
  const isNative = ({ folder, optionalDependencies }: Package): boolean =>
    existsSync(join(folder, "binding.gyp")) ||
    hasAddOn(folder) ||
    Object.keys(optionalDependencies).some((name) => {
      const optional = findPackage(name, folder);
      return optional !== undefined && hasAddOn(optional.folder);
    });
  const native = bundled.find(isNative);
  if (native) throw undeclaredAddOn(native.name);
}

export function undeclaredAddOn(name: string): SetpointError {
  return new SetpointError(
    `The package ${name} has a native add-on, which cannot be bundled: declare it with operator({ image: { packages: ["${name}"] } }).`,
  );
}

/** Lays the packages and all that they depend on out below `home`, so that Node finds what it finds here. */
export function placePackages(wanted: ReadonlyMap<string, Package>, home: string): Placed[] {
  const placed = new Map<string, Placed>();
  const put = (found: Package, name: string, under: string): void => {
    const place = posix.join(under, "node_modules", name);
    if (place.split("/node_modules/").length > MAX_NESTING) {
      throw new SetpointError(
        `Versions of the package ${name} depend on each other in a circle: run "npm dedupe".`,
      );
    }
    placed.set(place, { ...found, place });
  };
  const seenFrom = (folder: string, name: string): Placed | undefined =>
    placed.get(posix.join(folder, "node_modules", name)) ??
    (folder === home ? undefined : seenFrom(posix.dirname(folder), name));
  for (const name of [...wanted.keys()].sort()) put(wanted.get(name) as Package, name, home);
  for (const each of placed.values()) {
    const { dependencies, optionalDependencies, peerDependencies } = each;
    for (const name of Object.keys({
      ...dependencies,
      ...optionalDependencies,
      ...peerDependencies,
    }).sort()) {
      const found = findPackage(name, each.folder);
      if (!found && name in dependencies && !(name in optionalDependencies)) {
        throw new SetpointError(
          `The package ${each.name} needs ${name}, which is not installed: run "npm install".`,
        );
      }
      const seen = seenFrom(each.place, name);
      if (found && seen?.folder !== found.folder) put(found, name, seen ? each.place : home);
    }
  }
  return [...placed.values()];
}

export function addPackages(tree: Tree, packages: readonly Placed[]): void {
  for (const { place, folder } of packages) addPath(tree, place, folder);
}
