// What the parts of the engine share.
import type { Context } from "../../runtime/context.ts";
import type { ObjectMeta, Stored, UnknownObject } from "../../wire/object.ts";
import type { EngineKind, EngineObject } from "../files/index.ts";
import type { Package } from "./package/package.ts";

export type Instance = Stored<EngineObject>;
export type KudoContext = Context<EngineKind, EngineKind>;

export interface PackageTree {
  readonly package: Package;
  readonly kind: EngineKind;
  /** What each KudoOperator task installs, by the task's name. */
  readonly children: ReadonlyMap<string, PackageTree>;
}

/** A package, with what setpoint.yaml adds. */
export interface Blueprint extends PackageTree {
  /** The kinds that its tasks may make. */
  readonly kinds: readonly EngineKind[];
  readonly otherNamespaces: "all" | readonly string[];
  /** The parameters whose text may hold YAML. */
  readonly yamlParameters: readonly string[];
  readonly pipeImage: string;
}

/** A rendered object. It names its namespace only if that is not the instance's. */
export interface Manifest extends UnknownObject {
  readonly metadata: ObjectMeta & { readonly name: string };
}

export interface Rendered {
  readonly template: string;
  readonly object: Manifest;
}

export interface PipeFile {
  readonly path: string;
  /** Each of its lines is a key. */
  readonly env: boolean;
  /** The Secret or ConfigMap that takes it, still with no data. */
  readonly target: Manifest;
}

/** A task with its templates rendered. A Toggle is an Apply or a Delete, and a KudoOperator an Apply. */
export type Work =
  | { readonly kind: "Apply"; readonly templates: readonly string[]; readonly objects: readonly Rendered[] }
  | { readonly kind: "Delete"; readonly objects: readonly Manifest[] }
  | { readonly kind: "Pipe"; readonly pod: Manifest; readonly files: readonly PipeFile[] }
  | { readonly kind: "Dummy"; readonly wantErr?: boolean; readonly fatal?: boolean; readonly done?: boolean };

export function kindOf(kinds: readonly EngineKind[], object: UnknownObject): EngineKind | undefined {
  return kinds.find(({ apiVersion, kind }) => apiVersion === object.apiVersion && kind === object.kind);
}

/** The same for one object in any version. */
export function identityOf({ apiVersion, kind, metadata: { namespace = "", name } }: Manifest): string {
  return `${apiVersion.slice(0, apiVersion.indexOf("/") + 1)}${kind} ${namespace}/${name}`;
}

export function titleOf({ kind, metadata }: Manifest): string {
  return `${kind} ${metadata.name}`;
}
