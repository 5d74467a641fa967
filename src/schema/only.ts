import { SetpointError } from "../wire/errors.ts";
import type { StoredMeta } from "../wire/object.ts";
import type { Kind, ObjectOf } from "./kind.ts";

/** A kind of which `ctx.get` and `ctx.list` give only the metadata and some fields. */
export type Only<K extends Kind, Path extends string> = K & {
  readonly fields: readonly string[];
  /** Carries the types; absent at run time. */
  readonly projection?: { readonly of: K; readonly object: Projected<ObjectOf<K>, Path> };
};

type Head<Path> = Path extends `${infer First}.${string}` ? First : Path;
type Below<Path, Key> = Path extends `${Key & string}.${infer Rest}` ? Rest : never;
type Field<T, Key, Path> = [Key] extends [Path] ? T : Picked<T, Below<Path, Key>>;

type Picked<T, Path> = unknown extends T
  ? unknown
  : T extends readonly (infer Item)[]
    ? readonly Picked<Item, Path>[]
    : T extends object
      ? string extends keyof T
        ? { readonly [Key in Head<Path> & string]?: Field<T[Key & keyof T], Key, Path> }
        : { readonly [Key in keyof T as Key & Head<Path>]: Field<T[Key], Key, Path> }
      : T;

type Bulky = "managedFields" | "generation";

type Projected<T extends { apiVersion: string; kind: string }, Path> = {
  readonly apiVersion: T["apiVersion"];
  readonly kind: T["kind"];
  readonly metadata: Omit<StoredMeta, Bulky> & Picked<Pick<StoredMeta, Bulky>, Below<Path, "metadata">>;
} & Picked<T, Exclude<Path, `metadata.${string}`>>;

type Has<T, Path> = unknown extends T
  ? true
  : T extends readonly (infer Item)[]
    ? Has<Item, Path>
    : T extends object
      ? Head<Path> extends keyof T
        ? Path extends `${string}.${infer Rest}`
          ? Has<T[Head<Path> & keyof T], Rest>
          : true
        : never
      : never;

/** The path if the kind has it; otherwise a sentence, which the compiler shows as the error. */
type Checked<K extends Kind, Path extends string> = Path extends unknown
  ? [Has<ObjectOf<K>, Path>] extends [never]
    ? `${K["kind"]} has no field ${Path}.`
    : Path
  : never;

/** The kinds that these declarations name, projected or not. */
export type Unprojected<Reads> = Reads extends {
  readonly fields: unknown;
  readonly projection?: { of: infer K };
}
  ? K
  : Reads;

type ProjectionOf<K extends Kind, Reads> = Reads extends {
  readonly fields: unknown;
  readonly projection?: { of: infer Of; object: infer T };
}
  ? [K] extends [Of]
    ? [K["kind"]] extends [(Of & Kind)["kind"]]
      ? T
      : never
    : never
  : never;

/** An object of the kind, as a controller with these `reads` gets it. */
export type Seen<K extends Kind, Reads> = [ProjectionOf<K, Reads>] extends [never]
  ? ObjectOf<K>
  : ProjectionOf<K, Reads>;

/**
 * For a controller's `reads`: caches only the kind's metadata and these fields, and wakes for nothing else.
 * A path is dotted, and goes through lists: `only(Pod, "spec.containers.image", "status.phase")`.
 */
export function only<K extends Kind, const Path extends string = never>(
  kind: K,
  ...paths: readonly (Path extends Checked<K, Path> ? Path : Checked<K, Path>)[]
): Only<K, Path> {
  if (typeof kind?.plural !== "string") {
    throw new SetpointError('only() needs a kind first: one from resource() or "setpoint/kinds".');
  }
  const refuse = (problem: string): never => {
    throw new SetpointError(`only(${kind.kind}) is invalid: ${problem}.`);
  };
  if (kind.fields) refuse("the kind is projected already, so give all the paths in one call");
  for (const path of paths as readonly unknown[]) {
    if (typeof path !== "string" || !/^[^.[\]*\s]+(\.[^.[\]*\s]+)*$/.test(path))
      refuse(`${JSON.stringify(path)} is not a path such as "spec.containers.image"`);
  }
  if (kind.group === "" && kind.plural === "secrets" && paths.length > 0)
    refuse("Secrets are always watched as metadata, so name no fields, or declare the kind whole");
  return Object.freeze({ ...kind, fields: Object.freeze([...paths]) });
}
