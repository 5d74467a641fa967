import { deepFreeze, type Stored } from "../wire/object.ts";

/** A way to group objects. Indexes with the same name must group alike. */
export interface Index {
  readonly name: string;
  groupOf(object: Stored): string | undefined;
}

/** Where cached objects live. What it returns is frozen, and need not be the same instance each time. */
export interface Store {
  readonly size: number;
  get(key: string): Stored | undefined;
  set(key: string, object: Stored): void;
  delete(key: string): void;
  keys(): Iterable<string>;
  /** The keys in one group. An index is built on first use, and kept up to date from then on. */
  group(index: Index, group: string): Iterable<string>;
}

export function keyOf({ namespace, name }: { readonly namespace?: string; readonly name: string }): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function nameOf(key: string): { namespace?: string; name: string } {
  const slash = key.indexOf("/");
  return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

interface BuiltIndex {
  readonly index: Index;
  readonly groups: Map<string, Set<string>>;
}

/** Keeps objects parsed, on the heap. */
export class ObjectStore implements Store {
  readonly #objects = new Map<string, Stored>();
  readonly #indexes = new Map<string, BuiltIndex>();

  get size(): number {
    return this.#objects.size;
  }

  get(key: string): Stored | undefined {
    return this.#objects.get(key);
  }

  set(key: string, object: Stored): void {
    const previous = this.#objects.get(key);
    this.#objects.set(key, deepFreeze(object));
    for (const built of this.#indexes.values()) regroup(built, key, previous, object);
  }

  delete(key: string): void {
    const previous = this.#objects.get(key);
    this.#objects.delete(key);
    for (const built of this.#indexes.values()) regroup(built, key, previous, undefined);
  }

  keys(): Iterable<string> {
    return this.#objects.keys();
  }

  group(index: Index, group: string): Iterable<string> {
    let built = this.#indexes.get(index.name);
    if (!built) {
      built = { index, groups: new Map() };
      this.#indexes.set(index.name, built);
      for (const [key, object] of this.#objects) regroup(built, key, undefined, object);
    }
    return built.groups.get(group) ?? [];
  }
}

function regroup({ index, groups }: BuiltIndex, key: string, before?: Stored, after?: Stored): void {
  const from = before && index.groupOf(before);
  const to = after && index.groupOf(after);
  if (from === to) return;
  if (from !== undefined) {
    const keys = groups.get(from);
    keys?.delete(key);
    if (keys?.size === 0) groups.delete(from);
  }
  if (to !== undefined) groups.set(to, (groups.get(to) ?? new Set<string>()).add(key));
}
