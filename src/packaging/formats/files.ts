import type { UnknownObject } from "../../wire/object.ts";
import { writeYaml } from "../../wire/yaml.ts";

/** The text of each file of a folder, by its path with forward slashes. */
export type Files = Readonly<Record<string, string>>;

/** What a chart or a bundle says of the release that it holds. */
export interface Release {
  /** A semantic version, without a "v". */
  readonly version: string;
  readonly description?: string;
  readonly homepage?: string;
  readonly keywords?: readonly string[];
  readonly author?: { readonly name: string; readonly email?: string };
}

export const NOTICE = 'Written by "setpoint manifests". To change it, run that again.';

export function yamlFile(documents: readonly unknown[]): string {
  return `# ${NOTICE}\n${writeYaml(documents)}`;
}

export function nameOf(object: UnknownObject): string {
  return object.metadata?.name ?? "";
}
