import type { Stored } from "../wire/object.ts";
import { Records, type Usage } from "./compact/records.ts";

/** A way to group objects by their metadata. Indexes with the same name must group alike. */
export interface Index {
  readonly name: string;
  groupOf(object: Stored): string | undefined;
}

/** Something that a store keeps up to date. It may read only what `head` gives. */
export interface Follower {
  update(key: string, before: Stored | undefined, after: Stored | undefined): void;
}

export function keyOf({ namespace, name }: { readonly namespace?: string; readonly name: string }): string {
  // Joined, it is one string. Concatenated, it would keep its parts alive, at twice the size.
  return namespace ? [namespace, name].join("/") : name;
}

export function nameOf(key: string): { namespace?: string; name: string } {
  const slash = key.indexOf("/");
  return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

/** Where cached objects live. What it returns is frozen, and need not be the same instance each time. */
export class Store {
  readonly #records: Records;
  readonly #origin: Store | undefined;
  readonly #ids = new Map<string, number>();
  readonly #followers = new Map<string, Follower>();

  /**
   * A store made from another starts empty, and is for gathering that one's next state: an object that both
   * hold is kept once. `clear` it afterwards, since the collector cannot free its records.
   */
  constructor(origin?: Store) {
    this.#origin = origin;
    this.#records = origin ? origin.#records : new Records();
  }

  get size(): number {
    return this.#ids.size;
  }

  get usage(): Usage {
    return this.#records.usage;
  }

  has(key: string): boolean {
    return this.#ids.has(key);
  }

  keys(): Iterable<string> {
    return this.#ids.keys();
  }

  get(key: string): Stored | undefined {
    const id = this.#ids.get(key);
    return id === undefined ? undefined : this.#records.read(id);
  }

  /** Like `get`, for the cache's own bookkeeping, which is no sign that the object will be read again. */
  peek(key: string): Stored | undefined {
    const id = this.#ids.get(key);
    return id === undefined ? undefined : this.#records.peek(id);
  }

  /** Like `peek`, but only `metadata` is sure to be there, and without `managedFields`. */
  head(key: string): Stored | undefined {
    const id = this.#ids.get(key);
    return id === undefined ? undefined : this.#records.head(id);
  }

  set(key: string, object: Stored): void {
    const known = this.#origin && this.#origin.#ids.get(key);
    const same = known !== undefined && this.#records.holds(known, object);
    if (same) this.#records.retain(known);
    this.#put(key, same ? known : this.#records.add(object), object);
  }

  delete(key: string): void {
    this.#put(key, undefined);
  }

  clear(): void {
    for (const key of this.#ids.keys()) this.delete(key);
  }

  /** Whether a related store holds the very same record under the key, or lacks it too. */
  shares(key: string, other: Store): boolean {
    return this.#ids.get(key) === other.#ids.get(key);
  }

  /** Holds under the key whatever a related store does, without decoding it. */
  copy(key: string, other: Store): void {
    const id = other.#ids.get(key);
    if (id !== undefined) this.#records.retain(id);
    this.#put(key, id);
  }

  /** The follower of this name. It is made on first use, shown every object, and kept up to date from then on. */
  follower<T extends Follower>(name: string, make: () => T): T {
    let follower = this.#followers.get(name);
    if (!follower) {
      follower = make();
      for (const [key, id] of this.#ids) follower.update(key, undefined, this.#records.head(id));
      this.#followers.set(name, follower);
    }
    return follower as T;
  }

  isFollowedBy(name: string): boolean {
    return this.#followers.has(name);
  }

  get followerCount(): number {
    return this.#followers.size;
  }

  #put(key: string, id: number | undefined, object?: Stored): void {
    const previous = this.#ids.get(key);
    if (this.#followers.size > 0) {
      const before = this.head(key);
      const after = id === undefined ? undefined : (object ?? this.#records.head(id));
      for (const follower of this.#followers.values()) follower.update(key, before, after);
    }
    if (id === undefined) this.#ids.delete(key);
    else this.#ids.set(key, id);
    if (previous !== undefined) this.#records.release(previous);
  }
}
