// This file is loaded for every command's help, so it imports nothing heavy.
import type { Command } from "commander";
import { repeated } from "../program/declare.ts";

export interface CatalogFlags {
  readonly catalog?: readonly string[] | undefined;
  readonly insecureRegistry?: readonly string[] | undefined;
}

/** The name of the catalog of Setpoint's own operators. */
export const BUILTIN = "builtin";

export function withInsecureRegistry(command: Command): Command {
  if (command.options.some(({ long }) => long === "--insecure-registry")) return command;
  return command.option("--insecure-registry <host>", "allow plain HTTP to this registry", repeated);
}

/** Add it after `withImageFlags`, with which it shares a flag. */
export function withCatalogFlags(command: Command): Command {
  return withInsecureRegistry(command).option(
    "--catalog <catalog>",
    `a folder, file, URL, image, Catalog's name or "${BUILTIN}"; repeat it, the preferred first (default: the cluster's Catalogs, then "${BUILTIN}")`,
    repeated,
  );
}
