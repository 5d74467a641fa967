import type { KubeObject, ObjectMeta, Stored, UnknownObject } from "../wire/object.ts";

/** What `resource()` knows about a kind, beyond where the server keeps it. */
export interface Definition {
  /** The CustomResourceDefinition that serves the kind. */
  crd(): UnknownObject;
  /** The names of this version and those before it, oldest first. */
  readonly versions: readonly string[];
  /** The version that objects are stored in. */
  readonly storage: string;
  /** False if it was declared with `status: false`. */
  readonly hasStatus?: boolean;
  /** The object as the server would store it under that CRD: defaults filled in. Nothing is removed. */
  readonly withDefaults: <T extends KubeObject>(object: T) => T;
  /** What is wrong with a stored object, one "path: problem" each, rules that a CRD cannot hold included. */
  readonly problems: (object: KubeObject) => readonly string[];
  /** The object in another of the kind's versions. Present only if the kind needs a conversion webhook. */
  readonly convert?: (object: UnknownObject, apiVersion: string) => UnknownObject;
}

/** A kind of object: where the server keeps it, and its type when read (`T`) and when written (`Input`). */
export interface Kind<T extends KubeObject = KubeObject, Input = unknown> {
  readonly group: string;
  readonly version: string;
  readonly apiVersion: T["apiVersion"];
  readonly kind: T["kind"];
  readonly plural: string;
  readonly namespaced: boolean;
  /** Present on kinds made by `resource()`. */
  readonly definition?: Definition;
  /** Set by `optional()`. */
  readonly optional?: boolean;
  /** Set by `fallback()`. */
  readonly fallback?: () => UnknownObject;
  /** Set by `only()`. */
  readonly fields?: readonly string[];
  /** Carries the types; absent at run time. */
  readonly types?: { readonly object: T; readonly input: Input };
}

/** An object of the kind, as the server returns it. */
export type ObjectOf<K extends Kind> = Stored<NonNullable<K["types"]>["object"]>;

/** An object of the kind, as one writes it. `apiVersion` and `kind` are filled in. */
export type InputOf<K extends Kind> = NonNullable<K["types"]>["input"] & { readonly metadata: ObjectMeta };

/** The input type of a kind that is written as it is read. */
export type Writable<T extends KubeObject> = {
  readonly [Key in keyof T as Key extends "apiVersion" | "kind" ? never : Key]: T[Key];
} & Partial<Pick<T, "apiVersion" | "kind">>;

/** Describes a kind that someone else defines. */
export function kind<T extends KubeObject = UnknownObject>(where: {
  readonly apiVersion: T["apiVersion"];
  readonly kind: T["kind"];
  readonly plural: string;
  readonly namespaced: boolean;
}): Kind<T, Writable<T>> {
  const slash = where.apiVersion.indexOf("/");
  const group = slash < 0 ? "" : where.apiVersion.slice(0, slash);
  return Object.freeze({ ...where, group, version: where.apiVersion.slice(slash + 1) });
}

/** Declares a kind that the cluster may lack. It is watched while its CRD exists, and reads as empty otherwise. */
export function optional<K extends Kind>(kind: K): K {
  return Object.freeze({ ...kind, optional: true });
}

/** Gives someone else's kind a CRD, which the operator installs when it starts in a cluster that has none. */
export function fallback<K extends Kind>(kind: K, crd: () => UnknownObject): K {
  return Object.freeze({ ...kind, fallback: crd });
}

/** The name that kubectl and RBAC errors use, such as "deployments.apps". The same for every version. */
export function resourceName({ group, plural }: Pick<Kind, "group" | "plural">): string {
  return group ? `${plural}.${group}` : plural;
}
