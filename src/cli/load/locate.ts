import { realpathSync, type Stats, statSync } from "node:fs";
import { basename, dirname, extname, isAbsolute, join, relative } from "node:path";
import { describesOperator, engineFileIn, isEngineFile } from "../../engines/files/locate.ts";
import { SetpointError } from "../../wire/errors.ts";
import { shippedOperator, shippedOperators } from "./shipped.ts";

const EXTENSIONS = [".ts", ".mts", ".cts", ".js", ".mjs", ".cjs"];

/** The real path of the file that an `<operator>` argument means. A path wins over a shipped operator's name. */
export function locateOperator(path: string): string {
  const found = statOf(path);
  const shipped = shippedOperators();
  if (!found) {
    const file = shippedOperator(path);
    if (file) return file;
    const names = shipped.size > 0 ? `, or one of ${[...shipped.keys()].join(", ")}` : "";
    throw new SetpointError(`${path} does not exist: give an operator's file or folder${names}.`);
  }
  const hidden = shipped.has(path) ? ` For the shipped operator ${path}, work in another folder.` : "";
  if (found.isDirectory()) {
    const file = fileIn(path);
    if (file) return file;
    throw new SetpointError(
      `${path === "." ? "This folder" : path} has no operator.ts, watches.yaml, operator.yaml or hooks.yaml: name the operator's file, or start one with "setpoint init".${hidden}`,
    );
  }
  if (found.isFile() && EXTENSIONS.includes(extname(path))) return realpathSync(path);
  if (found.isFile() && isEngineFile(path)) return besideItsFiles(path);
  throw new SetpointError(
    `${path} is not a TypeScript, JavaScript or YAML file: give the operator's source.${hidden}`,
  );
}

function fileIn(folder: string): string | undefined {
  const source = (stem: string): string | undefined =>
    [stem, `src/${stem}`]
      .flatMap((each) => EXTENSIONS.map((ending) => join(folder, each + ending)))
      .find((candidate) => statOf(candidate)?.isFile());
  const own = source("operator");
  if (own) return realpathSync(own);
  const [engine, index] = [engineFileIn(folder), source("index")];
  // An index.js may be a hook's server, and an operator.yaml may be manifests.
  if (engine && (!index || describesOperator(engine))) return besideItsFiles(engine);
  return index && realpathSync(index);
}

/** The paths in an engine's file start where it is named, even if it is a link, as in a mounted ConfigMap. */
function besideItsFiles(file: string): string {
  return join(realpathSync(dirname(file)), basename(file));
}

/** Whether a YAML file, or a folder, is an engine's operator and not manifests. */
export function isEngineAt(path: string): boolean {
  const file = statOf(path)?.isDirectory() ? engineFileIn(path) : path;
  return file !== undefined && isEngineFile(file) && describesOperator(file);
}

export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch (error) {
    if (["ENOENT", "ENOTDIR"].includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}

/** The path as a message shows it: from the working folder if it lies below that. */
export function shownPath(path: string): string {
  const below = relative(process.cwd(), path);
  return below.startsWith("..") || isAbsolute(below) ? path : below || ".";
}
