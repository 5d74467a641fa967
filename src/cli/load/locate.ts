import { realpathSync, type Stats, statSync } from "node:fs";
import { extname, isAbsolute, join, relative } from "node:path";
import { SetpointError } from "../../wire/errors.ts";
import { shippedOperators } from "./shipped.ts";

const EXTENSIONS = [".ts", ".mts", ".cts", ".js", ".mjs", ".cjs"];
const STEMS = ["operator", "src/operator", "index", "src/index"];

/** The real path of the file that an `<operator>` argument means. A path wins over a shipped operator's name. */
export function locateOperator(path: string): string {
  const found = statOf(path);
  const shipped = shippedOperators();
  if (!found) {
    const file = shipped.get(path);
    if (file) return file;
    const names = shipped.size > 0 ? `, or one of ${[...shipped.keys()].join(", ")}` : "";
    throw new SetpointError(`${path} does not exist: give an operator's file or folder${names}.`);
  }
  const hidden = shipped.has(path) ? ` For the shipped operator ${path}, work in another folder.` : "";
  if (found.isDirectory()) {
    const candidates = STEMS.flatMap((stem) => EXTENSIONS.map((ending) => join(path, stem + ending)));
    const file = candidates.find((candidate) => statOf(candidate)?.isFile());
    if (file) return realpathSync(file);
    throw new SetpointError(
      `${path === "." ? "This folder" : path} has no operator.ts: name the operator's file, or start one with "setpoint init".${hidden}`,
    );
  }
  if (found.isFile() && EXTENSIONS.includes(extname(path))) return realpathSync(path);
  throw new SetpointError(
    `${path} is not a TypeScript or JavaScript file: give the operator's source.${hidden}`,
  );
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
