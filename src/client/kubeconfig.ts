import { dirname, resolve } from "node:path";
import { messageOf } from "../wire/errors.ts";
import { isRecord } from "../wire/object.ts";
import { ConfigError } from "./errors.ts";
import { readIfPresent } from "./files.ts";

/** One mapping in a kubeconfig, whose fields are checked as they are read. */
export class Section {
  readonly file: string;
  readonly #label: string;
  readonly #fields: Record<string, unknown>;

  constructor(file: string, label: string, value: unknown) {
    this.file = file;
    this.#label = label;
    if (value != null && !isRecord(value)) this.refuse("must be a mapping: check its indentation");
    this.#fields = value ?? {};
  }

  refuse(problem: string): never {
    throw new ConfigError(`In ${this.file}, ${this.#label} ${problem}.`);
  }

  raw(key: string): unknown {
    return this.#fields[key] ?? undefined;
  }

  keys(): string[] {
    return Object.keys(this.#fields);
  }

  /** An empty string counts as absent. */
  text(key: string): string | undefined {
    const value = this.raw(key);
    if (value === undefined || typeof value === "string") return value || undefined;
    return this.refuse(`has a ${key} that is not text: put it in quotes`);
  }

  flag(key: string): boolean | undefined {
    const value = this.raw(key);
    if (value === undefined || typeof value === "boolean") return value;
    return this.refuse(`has a ${key} that is not a boolean: write true or false, without quotes`);
  }

  /** A path, which starts from the folder of the file that holds it. */
  path(key: string): string | undefined {
    const path = this.text(key);
    return path && resolve(dirname(this.file), path);
  }

  base64(key: string): string | undefined {
    const encoded = this.text(key)?.replace(/\s/g, "");
    if (!encoded) return undefined;
    const decoded = Buffer.from(encoded, "base64").toString();
    if (decoded.includes("-----BEGIN ")) return decoded;
    return this.refuse(`has a ${key} that is not PEM in base64: export it with kubectl config view --raw`);
  }

  texts(key: string): string[] {
    const items = this.#list(key);
    if (items.every((item) => typeof item === "string")) return items;
    return this.refuse(`has an item in ${key} that is not text: put it in quotes`);
  }

  section(key: string, label: string = `the ${key} of ${this.#label}`): Section {
    return new Section(this.file, label, this.raw(key));
  }

  sections(key: string): Section[] {
    return this.#list(key).map((item, index) => new Section(this.file, `item ${index + 1} of ${key}`, item));
  }

  #list(key: string): unknown[] {
    const value = this.raw(key) ?? [];
    return Array.isArray(value)
      ? value
      : this.refuse(`must have a list as ${key}: start each item with "- "`);
  }
}

/** Several kubeconfig files as one. */
export interface Kubeconfig {
  /** Those that exist. */
  readonly files: string[];
  currentContext?: string;
  readonly cluster: Map<string, Section>;
  readonly user: Map<string, Section>;
  readonly context: Map<string, Section>;
}

/** Merges as kubectl does: missing files are skipped, and the first definition of a name wins whole. */
export async function readKubeconfigs(paths: readonly string[]): Promise<Kubeconfig> {
  const merged: Kubeconfig = { files: [], cluster: new Map(), user: new Map(), context: new Map() };
  for (const file of new Set(paths.map((path) => resolve(path)))) {
    const text = await readIfPresent(file);
    if (text === undefined) continue;
    const root = new Section(file, "the kubeconfig", await parse(text, file));
    merged.files.push(file);
    merged.currentContext ??= root.text("current-context");
    for (const type of ["cluster", "user", "context"] as const) {
      const seen = new Set<string>();
      for (const item of root.sections(`${type}s`)) {
        const name = item.text("name") ?? "";
        const label = `${type} ${JSON.stringify(name)}`;
        if (seen.has(name)) root.refuse(`defines ${label} twice: remove or rename one`);
        seen.add(name);
        if (!merged[type].has(name)) merged[type].set(name, item.section(type, label));
      }
    }
  }
  return merged;
}

async function parse(text: string, file: string): Promise<unknown> {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    const { readYaml } = await import("../wire/yaml.ts");
    try {
      [value] = readYaml(text, file);
    } catch (error) {
      throw new ConfigError(messageOf(error));
    }
  }
  if (value == null || (isRecord(value) && (value.kind || "Config") === "Config")) return value;
  throw new ConfigError(`${file} is not a kubeconfig: point --kubeconfig or KUBECONFIG at one.`);
}
