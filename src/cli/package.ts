import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

export interface PackageJson {
  readonly version: string;
  readonly files: readonly string[];
  readonly exports: Readonly<Record<string, string>>;
  readonly engines: Readonly<Record<string, string>>;
  readonly devDependencies: Readonly<Record<string, string>>;
}

/** The folder of the running copy of Setpoint. */
export const PACKAGE_ROOT: string = fileURLToPath(new URL("../..", import.meta.url));

export function ownPackage(): PackageJson {
  return JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8")) as PackageJson;
}
