import { realpathSync } from "node:fs";
import { delimiter, dirname, join, posix, resolve } from "node:path";
import type { Environment } from "../../client/environment.ts";
import { type ImageOptions, IN_IMAGE } from "../../runtime/image.ts";
import { SetpointError } from "../../wire/errors.ts";
import { platformName } from "../oci/image.ts";
import type { Tree } from "../oci/layer.ts";
import type { Base } from "./base.ts";
import { readElf } from "./elf.ts";
import { isFile, isWithin } from "./folders.ts";
import { addOnLibraries } from "./libraries.ts";
import type { Placed } from "./packages.ts";
import { addLibraries, addProgram } from "./programs.ts";

/** What any base that runs Node has. */
const BASIC_LIBRARY =
  /^(ld-linux[\w-]*|lib(c|m|dl|rt|pthread|resolv|util|gcc_s|stdc\+\+)|libc\.musl-\w+)\.so(\.|$)/;

/** The declared programs for the base's platform. On this machine's base, their libraries too. */
export function declaredPrograms(
  programs: ImageOptions["programs"],
  entry: string,
  base: Base,
  env: Environment,
): Tree {
  const tree: Tree = new Map();
  const platform = platformName(base.image.config);
  for (const [name, declared] of Object.entries(programs ?? {})) {
    const refuse = (problem: string): SetpointError => new SetpointError(`The program "${name}" ${problem}.`);
    const from = typeof declared === "string" ? declared : declared[platform];
    if (from === undefined)
      throw refuse(`has no path for ${platform}: declare one, or choose with --platform`);
    const file = locate(from, dirname(entry), env);
    if (!file)
      throw refuse(
        `is missing, as "${from}" is not ${isPath(from) ? "a file" : "on the PATH"}: install it, or give its path from the operator's file`,
      );
    const elf = readElf(file);
    if (elf?.architecture !== base.image.config.architecture) {
      throw refuse(
        elf
          ? `at ${file} is for linux/${elf.architecture}, not ${platform}: give a path for each platform, or pass --platform linux/${elf.architecture}`
          : `at ${file} is not compiled for Linux: name a Linux build, or list a script in image.files`,
      );
    }
    const place = posix.join(IN_IMAGE.programs, name);
    const special = elf.needed.filter((library) => !BASIC_LIBRARY.test(library));
    if (base.local) addProgram(tree, place, file);
    else if (special.length === 0) tree.set(place, { file, executable: true });
    else
      throw refuse(
        `needs ${special.join(", ")}, which the base may lack: name a static build, or pass --base local`,
      );
  }
  return tree;
}

function isPath(text: string): boolean {
  return /[\\/]/.test(text);
}

function locate(from: string, folder: string, env: Environment): string | undefined {
  const folders = (env.PATH ?? "").split(delimiter).filter(Boolean);
  const found = (isPath(from) ? [resolve(folder, from)] : folders.map((each) => join(each, from))).find(
    isFile,
  );
  return found && realpathSync(found);
}

/** Checks that the copied packages have add-ons for the base's platform, and gives the libraries that those need. */
export function addOnsFor(base: Base, copied: readonly Placed[], files: Tree): Tree {
  const tree: Tree = new Map();
  const loader = base.local && readElf(process.execPath)?.loader;
  const addOns = [...files].flatMap(([path, item]) =>
    path.endsWith(".node") && "file" in item ? [{ path, file: item.file, elf: readElf(item.file) }] : [],
  );
  const fitting = addOns.filter(({ elf }) => elf?.architecture === base.image.config.architecture);
  const optional = new Map<string, Placed>();
  for (const each of copied)
    for (const name of Object.keys(each.optionalDependencies)) optional.set(name, each);
  // A package for one platform counts as part of the package that lists it as optional.
  const familyOf = ({ path }: { path: string }): string | undefined => {
    const owner = copied.findLast(({ place }) => path.startsWith(`${place}/`));
    return owner && (optional.get(owner.name) ?? owner).name;
  };
  const served = new Set(fitting.map(familyOf));
  const lacking = addOns.map(familyOf).find((family) => !served.has(family));
  if (lacking) {
    throw new SetpointError(
      `The package ${lacking} has no native add-on for ${platformName(base.image.config)}: install its build for that platform, or choose with --platform.`,
    );
  }
  for (const addOn of loader ? fitting : []) {
    const libraries = addOnLibraries(addOn.file, loader ?? "");
    addLibraries(
      tree,
      addOn,
      libraries.filter((library) => !copied.some(({ folder }) => isWithin(folder, library))),
    );
  }
  return tree;
}
