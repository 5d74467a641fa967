import { join } from "node:path";
import { SetpointError } from "../../wire/errors.ts";
import type { Setting } from "./cache.ts";
import { installFromConda } from "./conda.ts";
import { type ProgramOptions, settingOf } from "./find.ts";
import { locate, type Need } from "./locate.ts";

/** A program that conda-forge has. */
export interface CondaProgram {
  /** The program's file, such as "helm". */
  readonly program: string;
  /** Its package, such as "kubernetes-helm". The program's name by default. */
  readonly package?: string;
  /** Such as "3.19.0", or "3" for any 3.x. */
  readonly version: string;
  /** What makes it print its version; `["--version"]` by default. */
  readonly versionArgs?: readonly string[];
}

/**
 * The path of a program that a test needs, such as a database server: from SETPOINT_ASSETS or PATH if
 * that version is there, and otherwise installed from conda-forge into the cache, once.
 */
export function programPath(
  wanted: CondaProgram,
  { assets, progress, signal }: Omit<ProgramOptions, "version"> = {},
): Promise<string> {
  return findProgram(wanted, settingOf({ assets, progress, signal }));
}

export async function findProgram(wanted: CondaProgram, setting: Setting): Promise<string> {
  const { program, package: from = program, version, versionArgs } = wanted;
  // These become a folder's name and the installer's arguments.
  for (const [what, value] of Object.entries({ program, package: from, version })) {
    if (typeof value === "string" && /^\w[\w.+-]*$/.test(value)) continue;
    throw new SetpointError(
      `The ${what} cannot be ${JSON.stringify(value)}: use letters, digits, dots and dashes, as conda-forge does.`,
    );
  }
  const name = `${from}-${version}`;
  const need: Need = {
    program,
    versionArgs,
    wanted: version,
    accepts: (found) => `${found}.`.startsWith(`${version}.`),
  };
  const install = async (): Promise<string> =>
    join(
      await installFromConda({ name, packages: [`${from}=${version}`], programs: [program] }, setting),
      program,
    );
  return (await locate(need, [name], setting, install)).path;
}
