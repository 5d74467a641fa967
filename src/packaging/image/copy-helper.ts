// Runs in the init container that `helper()` describes, from the operator's image.
import {
  chmodSync,
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { HELPER_FILES, IN_IMAGE } from "../../runtime/image.ts";
import { SetpointError } from "../../wire/errors.ts";
import { readElf } from "./elf.ts";
import { addOnLibraries, librariesOf } from "./libraries.ts";

/** The first whose loader can start a static program. */
const GLIBC_FOR_STATIC = 2.35;

/** Copies a helper with its own loader and libraries, so that it needs nothing of the image it runs in. */
export function copyHelper(name: string, folder: string, root: string): void {
  const script = join(root, IN_IMAGE.scripts, name);
  const isScript = existsSync(script);
  const program = isScript ? process.execPath : join(root, IN_IMAGE.programs, name);
  if (!existsSync(program)) {
    throw new SetpointError(
      `This image has no helper "${name}": pass its declaration to operator({ image }).`,
    );
  }
  const [elf, loader] = [readElf(program), readElf(process.execPath)?.loader];
  if (!elf)
    throw new SetpointError(`The helper "${name}" is not compiled: declare a script or a Linux program.`);
  if (!loader || (!elf.loader && !(glibcVersion() >= GLIBC_FOR_STATIC))) {
    throw new SetpointError(
      `The helper "${name}" needs a base with glibc ${GLIBC_FOR_STATIC} or later: use the default one.`,
    );
  }
  const libraries = elf.loader ? librariesOf(program, loader) : [];
  if (isScript) {
    for (const file of copyFolder(script, folder)) {
      if (file.endsWith(".node")) libraries.push(...addOnLibraries(file, loader));
    }
  }
  copy(loader, join(folder, HELPER_FILES.loader));
  copy(program, join(folder, HELPER_FILES.bin, isScript ? "node" : name));
  for (const library of new Set(libraries)) copy(library, join(folder, HELPER_FILES.lib, basename(library)));
}

function glibcVersion(): number {
  const report = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
  return Number.parseFloat(report.header.glibcVersionRuntime ?? "");
}

/** Gives the files that it copied. */
function copyFolder(from: string, to: string): string[] {
  return readdirSync(from).flatMap((name) => {
    const [source, target] = [join(from, name), join(to, name)];
    const found = lstatSync(source);
    if (found.isDirectory()) return copyFolder(source, target);
    if (found.isSymbolicLink()) symlinkSync(readlinkSync(source), vacated(target));
    else copy(source, target);
    return source;
  });
}

function copy(from: string, to: string): void {
  copyFileSync(from, vacated(to));
  chmodSync(to, statSync(from).mode & 0o100 ? 0o755 : 0o644);
}

/** An init container can run twice on one volume. */
function vacated(path: string): string {
  mkdirSync(dirname(path), { recursive: true });
  rmSync(path, { force: true });
  return path;
}
