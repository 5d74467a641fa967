// The folder around an engine's file.
import { existsSync, readdirSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Controller } from "../../runtime/controller.ts";
import { Refusal } from "../../schema/node.ts";
import { apiVersionOf, type EngineKind, engineKind, KindIndex, type KindReference } from "./kinds.ts";
import { CRD_FOLDERS, isCrd, SETTINGS_FILE } from "./locate.ts";
import { kindsOfCrd, OwnCrd } from "./own-crd.ts";
import { type EngineResourceOptions, engineResource, engineStatus } from "./resource.ts";
import {
  type EngineName,
  parseSettings,
  resolveSettings,
  type Settings,
  type WrittenSettings,
} from "./settings.ts";
import { readSource, readSources, type Source, shownFile, sourceOf } from "./source.ts";

/** What an engine makes of its files. */
export interface Engine {
  readonly controllers: readonly Controller[];
  /** The operator's name, unless setpoint.yaml gives one. */
  readonly name?: string;
  readonly image?: {
    /** Full paths of files and folders. */
    readonly files?: readonly string[];
    /** Programs to copy into the image. */
    readonly programs?: readonly "helm"[];
    /** Programs that cannot be copied, so the base image must have them. */
    readonly needs?: readonly string[];
  };
}

/** The files of a new project, by path. */
export type Scaffold = Readonly<Record<string, string | Uint8Array>>;

export interface ScaffoldOptions {
  /** The operator's name. */
  readonly name: string;
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  /** The path of a chart, as the user gave it. */
  readonly chart?: string;
}

function yamlFilesIn(folder: string): string[] {
  if (!existsSync(folder) || !statSync(folder).isDirectory()) return [];
  const names = readdirSync(folder).filter((name) => /^[^.].*\.(ya?ml|json)$/.test(name));
  return names.sort().map((name) => join(folder, name));
}

export class Project {
  /** The full path of the engine's file. */
  readonly file: string;
  readonly folder: string;
  /** The engine's file, but for its CRDs. */
  readonly documents: readonly Source[];
  /** Every file that this read. */
  readonly files: readonly string[];
  /** setpoint.yaml, with its kinds not yet looked up. */
  readonly written: WrittenSettings;
  readonly #settings: Source;
  readonly #index = new KindIndex();
  readonly #crds: OwnCrd[] = [];

  constructor(file: string) {
    this.file = resolve(file);
    this.folder = dirname(this.file);
    const documents = readSources(this.file);
    this.documents = documents.filter((document) => !isCrd(document));
    const settings = this.path(SETTINGS_FILE);
    const hasSettings = existsSync(settings);
    this.#settings = hasSettings ? readSource(settings, {}) : sourceOf({}, settings);
    this.written = parseSettings(this.#settings);
    const crdFiles = CRD_FOLDERS.flatMap((folder) => yamlFilesIn(this.path(folder)));
    this.files = [this.file, ...(hasSettings ? [settings] : []), ...crdFiles];
    for (const source of [...documents, ...crdFiles.flatMap(readSources)].filter(isCrd)) this.#addOwn(source);
    this.#index.add(...this.written.kinds.map(engineKind));
  }

  #addOwn(source: Source): void {
    const name = (each: Source): unknown => each.at("metadata", "name").value;
    const twin = this.#crds.find((crd) => name(crd.source) === name(source));
    const crd = new OwnCrd(source);
    if (twin)
      source
        .at("metadata", "name")
        .refuse(`is also in ${shownFile(twin.source.file)}: keep one of the two CRDs`);
    this.#crds.push(crd);
    this.#index.add(...crd.kinds);
  }

  /** The full path of something that a file names. */
  path(relative: string): string {
    return resolve(this.folder, relative);
  }

  /** The common keys of setpoint.yaml. They may name an engine's own kinds, so make those first. */
  get settings(): Settings {
    return resolveSettings(this.written, this.#settings, this.#index);
  }

  /** An engine's own keys in setpoint.yaml: an empty mapping if there are none. */
  section(engine: EngineName): Source {
    const section = this.#settings.at(engine);
    return section.value == null ? sourceOf({}, section.file, undefined, [engine]) : section;
  }

  findKind(reference: KindReference): EngineKind | undefined {
    return this.#index.find(reference);
  }

  /** As `findKind`, but an unknown kind is refused at the place that names it. */
  kind(reference: KindReference | string, at: Source): EngineKind {
    return this.#index.require(reference, at);
  }

  /** Makes the kinds of someone else's CRDs known. Other documents are passed over. */
  addCrds(sources: readonly Source[]): void {
    this.#index.add(...sources.filter(isCrd).flatMap(kindsOfCrd));
  }

  /**
   * The kind that a controller serves. The project's own CRD is kept, with room for the status. A kind that is
   * known some other way is someone else's, and has no definition. Any other is defined here.
   */
  resource(options: EngineResourceOptions, at: Source): EngineKind {
    const reference = { apiVersion: apiVersionOf(options), kind: options.kind };
    const crd = this.#crds.find(({ kinds }) =>
      kinds.some(({ group, kind }) => group === options.group && kind === options.kind),
    );
    const known = this.findKind(reference);
    if (crd && !known) {
      const served = crd.kinds.map(({ version }) => version).join(" or ");
      at.refuse(
        `has the version ${options.version}, which ${shownFile(crd.source.file)} does not serve: use ${served}`,
      );
    }
    try {
      crd?.holdStatus(engineStatus(options.status));
      if (known) return known;
      const made = engineResource(options);
      this.#index.add(made);
      return made;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return at.refuse(`cannot be a custom resource: ${error.message}`);
    }
  }
}

export function openProject(file: string): Project {
  return new Project(file);
}
