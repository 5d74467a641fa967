import { accessSync, constants, statSync } from "node:fs";
import { delimiter, isAbsolute, join, resolve } from "node:path";
import { type Environment, environment } from "../../client/environment.ts";
import { SetpointError } from "../../wire/errors.ts";

export interface FindOptions {
  /** The environment variable that may hold its path. */
  readonly variable: string;
  /** How to get it, such as "install Helm 3 or 4". */
  readonly remedy: string;
  readonly env?: Environment;
}

/** The path of a program. Relative entries of PATH are passed over, so the current folder is never trusted. */
export function findProgram(name: string, { variable, remedy, env = environment() }: FindOptions): string {
  const named = env[variable];
  if (named && isProgram(named)) return resolve(named);
  if (named) throw new SetpointError(`${variable} is ${named}, which is not a program: correct or unset it.`);
  const folders = (env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  const found = folders.map((folder) => join(folder, name)).find(isProgram);
  if (found) return found;
  throw new SetpointError(`There is no ${name} on PATH: ${remedy}, or set ${variable} to its path.`);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
