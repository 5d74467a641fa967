/**
 * A Map for entries that come and go all the time. V8's own leaves its entries in each table that it outgrows,
 * and one such table in the old generation keeps all later ones, and their values, until a full collection.
 */
export class BusyMap<Key, Value> {
  readonly #boxes = new Map<Key, { value: Value | undefined }>();

  get size(): number {
    return this.#boxes.size;
  }

  has(key: Key): boolean {
    return this.#boxes.has(key);
  }

  get(key: Key): Value | undefined {
    return this.#boxes.get(key)?.value;
  }

  set(key: Key, value: Value): void {
    const box = this.#boxes.get(key);
    if (box) box.value = value;
    else this.#boxes.set(key, { value });
  }

  delete(key: Key): boolean {
    const box = this.#boxes.get(key);
    if (box) box.value = undefined;
    return box !== undefined && this.#boxes.delete(key);
  }

  keys(): Iterable<Key> {
    return this.#boxes.keys();
  }

  *values(): Iterable<Value> {
    for (const { value } of this.#boxes.values()) yield value as Value;
  }

  *[Symbol.iterator](): Iterator<[Key, Value]> {
    for (const [key, { value }] of this.#boxes) yield [key, value as Value];
  }
}
