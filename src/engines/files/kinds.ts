// Finds kinds with no cluster to ask.
import * as builtIn from "../../kinds/index.ts";
import { type Kind, kind, resourceName, type Writable } from "../../schema/kind.ts";
import type { UnknownObject } from "../../wire/object.ts";
import type { Source } from "./source.ts";

/** An object whose fields are known only when the operator loads. */
export interface EngineObject extends UnknownObject {
  readonly spec?: Readonly<Record<string, unknown>>;
  readonly status?: Readonly<Record<string, unknown>>;
}

export type EngineKind = Kind<EngineObject, Writable<EngineObject>>;

/** A kind by its name or by its plural. */
export type KindReference =
  | { readonly apiVersion: string; readonly kind: string }
  | { readonly apiVersion: string; readonly resource: string };

/** One of each resource, in the order given. */
export function distinctKinds<K extends Kind>(kinds: Iterable<K>): K[] {
  const found = new Map<string, K>();
  for (const each of kinds) if (!found.has(resourceName(each))) found.set(resourceName(each), each);
  return [...found.values()];
}

export function apiVersionOf({ group, version }: { group: string; version: string }): string {
  return group ? `${group}/${version}` : version;
}

export function engineKind(where: Parameters<typeof kind>[0]): EngineKind {
  return kind<EngineObject>(where);
}

/** The built-in kinds and those that were added. Of two with one name, the earlier is found. */
export class KindIndex {
  readonly #kinds: EngineKind[] = Object.values(builtIn) as Kind[] as EngineKind[];

  add(...kinds: readonly EngineKind[]): void {
    this.#kinds.push(...kinds);
  }

  find(reference: KindReference): EngineKind | undefined {
    return this.#named(reference).find(({ apiVersion }) => apiVersion === reference.apiVersion);
  }

  /** A name alone, such as "Deployment", will do if only one group has it. */
  require(reference: KindReference | string, at: Source): EngineKind {
    if (typeof reference === "string") return this.#byName(reference, at);
    const found = this.find(reference);
    if (found) return found;
    const name = "kind" in reference ? reference.kind : reference.resource;
    const others = [...new Set(this.#named(reference).map(({ apiVersion }) => apiVersion))];
    const known = others.length > 0 ? ` (it is known in ${others.join(" and ")})` : "";
    return at.refuse(
      `names ${name} of ${reference.apiVersion}, which is not a known kind${known}: ${REMEDY}`,
    );
  }

  #named(reference: KindReference): EngineKind[] {
    return this.#kinds.filter((each) =>
      "kind" in reference ? each.kind === reference.kind : each.plural === reference.resource,
    );
  }

  #byName(name: string, at: Source): EngineKind {
    const all = distinctKinds(this.#kinds.filter((each) => each.kind === name));
    const [first] = all;
    if (!first) return at.refuse(`names ${JSON.stringify(name)}, which is not a known kind: ${REMEDY}`);
    if (all.length === 1) return first;
    const versions = all.map(({ apiVersion }) => apiVersion).join(" and ");
    return at.refuse(`names ${name}, which is in ${versions}: write { apiVersion: …, kind: ${name} }`);
  }
}

const REMEDY =
  'check the name, put its CRD in config/crd/bases, or describe it under "kinds" in setpoint.yaml';
