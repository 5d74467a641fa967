import type { Stored } from "../../wire/object.ts";
import { Arena } from "./arena.ts";
import { Decoder } from "./decoder.ts";
import { Encoder } from "./encoder.ts";
import { type Family, type Template, Templates } from "./templates.ts";

// What comes before a record's encoded object.
const HOLDERS = 0;
const READS = 1;
const TEMPLATE = 2;
const HEADER = 4;

/** A new template must make a record this much smaller. Neighbours in time always share a few timestamps. */
const MIN_SAVING = 128;
const MAX_SHARE = 0.7;
/** A reconcile reads its object and each child twice. Keeping those would only make old garbage of them. */
const READS_TO_WARM = 4;
/** Half of the hot set, in estimated bytes of heap. */
const HOT_GENERATION = 4 * 2 ** 20;

/** What the records cost, and how often one had to be decoded. */
export interface Usage {
  readonly arenaBytes: number;
  readonly templateBytes: number;
  readonly hotObjects: number;
  readonly decodes: number;
}

/** Unchanging objects, each kept off the heap as its difference from a template, and known by an id. */
export class Records {
  readonly #arena = new Arena();
  readonly #templates = new Templates();
  readonly #encoder = new Encoder();
  readonly #decoder = new Decoder();
  /** The objects that are nested too deeply to encode. */
  readonly #unpacked = new Map<number, Stored>();
  #hot = new Map<number, Stored>();
  #cooling = new Map<number, Stored>();
  #hotBytes = 0;
  /** One event or reconcile asks for the same object several times in a row. */
  #lastId = -1;
  #last: Stored | undefined;
  #decodes = 0;

  get usage(): Usage {
    return {
      arenaBytes: this.#arena.size,
      templateBytes: this.#templates.weight,
      hotObjects: this.#hot.size + this.#cooling.size,
      decodes: this.#decodes,
    };
  }

  /** Keeps no part of the object itself, which can therefore die young. */
  add(object: Stored): number {
    const templates = this.#templates;
    const own = templates.familyOf(object.metadata);
    let template = own.template ?? templates.common.template;
    if (!this.#encoder.encode(object, template?.object)) return this.#addUnpacked(object);
    if (templates.takeTrial(own)) template = this.#trial(object, own, template);
    else if (!own.template && templates.takeTrial(templates.common))
      template = this.#trial(object, templates.common, template);
    const { length } = this.#encoder;
    const id = this.#write(template, length);
    for (const family of own.template ? [own] : [own, templates.common]) {
      family.latest = id;
      family.spent += length;
    }
    return id;
  }

  /** Whether the record holds exactly this object. */
  holds(id: number, object: Stored): boolean {
    const encoder = this.#encoder;
    if (!encoder.encode(object, this.#templateOf(id)?.object)) return false;
    const start = this.#arena.offsetOf(id);
    const end = start + this.#arena.sizeOf(id);
    return encoder.bytes.compare(this.#arena.bytesOf(id), start + HEADER, end, 0, encoder.length) === 0;
  }

  /** Adds a holder. The one who added the record is its first. */
  retain(id: number): void {
    this.#countHolders(id, 1);
  }

  release(id: number): void {
    if (this.#countHolders(id, -1) > 0) return;
    const template = this.#templateOf(id);
    if (template) this.#templates.release(template);
    this.#arena.free(id);
    this.#unpacked.delete(id);
    this.#hot.delete(id);
    this.#cooling.delete(id);
    if (this.#lastId === id) this.#lastId = -1;
  }

  read(id: number): Stored {
    const hot = this.#hot.get(id);
    if (hot) return hot;
    const object = this.peek(id);
    const bytes = this.#arena.bytesOf(id);
    const at = this.#arena.offsetOf(id) + READS;
    bytes[at] = ((bytes[at] as number) + 1) % READS_TO_WARM;
    if (bytes[at] === 0 || this.#cooling.has(id)) this.#warm(id, object);
    return object;
  }

  /** Reads without making the object hot. */
  peek(id: number): Stored {
    if (this.#lastId !== id) {
      this.#last = this.#hot.get(id) ?? this.#cooling.get(id) ?? this.#decode(id);
      this.#lastId = id;
    }
    return this.#last as Stored;
  }

  /** The object, or as little of it as holds its metadata, but for `managedFields`. */
  head(id: number): Stored {
    return this.#lastId === id ? this.peek(id) : this.#decode(id, "head");
  }

  #decode(id: number, part?: "head"): Stored {
    this.#decodes++;
    const [bytes, start] = [this.#arena.bytesOf(id), this.#arena.offsetOf(id) + HEADER];
    return (
      this.#unpacked.get(id) ??
      (this.#decoder.decode(bytes, start, this.#templateOf(id)?.object, part) as Stored)
    );
  }

  #warm(id: number, object: Stored): void {
    // Each part that differs from the template costs a string and a copy of the objects above it.
    const size = this.#arena.sizeOf(id);
    const weight = 256 + size + 6 * Math.min(size, 4096);
    if (weight > HOT_GENERATION) return;
    this.#cooling.delete(id);
    if (this.#hotBytes + weight > HOT_GENERATION) {
      this.#cooling = this.#hot;
      this.#hot = new Map();
      this.#hotBytes = 0;
    }
    this.#hot.set(id, object);
    this.#hotBytes += weight;
  }

  /** Tries the family's latest member as its template. Leaves the object encoded against the one returned. */
  #trial(object: Stored, family: Family, present: Template | undefined): Template | undefined {
    const encoder = this.#encoder;
    const { latest } = family;
    if (!this.#arena.has(latest) || this.#unpacked.has(latest)) return present;
    const candidate = this.#decode(latest);
    // An object's own last state is the best template for it, and for no other.
    if (candidate.metadata.uid === object.metadata.uid) return present;
    const limit = Math.min(encoder.length * MAX_SHARE, encoder.length - MIN_SAVING);
    encoder.encode(object, candidate);
    let chosen = present;
    if (encoder.length <= limit) {
      encoder.encode(candidate, undefined);
      chosen = this.#templates.adopt(family, candidate, encoder.length) ?? present;
    }
    encoder.encode(object, chosen?.object);
    return chosen;
  }

  #write(template: Template | undefined, length: number): number {
    const id = this.#arena.allocate(HEADER + length);
    const [bytes, start] = [this.#arena.bytesOf(id), this.#arena.offsetOf(id)];
    bytes[start + HOLDERS] = 1;
    bytes[start + READS] = 0;
    bytes.writeUInt16LE(template?.number ?? 0, start + TEMPLATE);
    this.#encoder.bytes.copy(bytes, start + HEADER, 0, length);
    if (template) template.users++;
    return id;
  }

  #addUnpacked(object: Stored): number {
    // Not `deepFreeze`, which recurses.
    for (const pending: unknown[] = [object]; pending.length > 0; ) {
      const value = pending.pop();
      if (typeof value !== "object" || value === null) continue;
      for (const member of Object.values(Object.freeze(value))) pending.push(member);
    }
    const id = this.#write(undefined, 0);
    this.#unpacked.set(id, object);
    return id;
  }

  #templateOf(id: number): Template | undefined {
    return this.#templates.at(this.#arena.bytesOf(id).readUInt16LE(this.#arena.offsetOf(id) + TEMPLATE));
  }

  #countHolders(id: number, change: number): number {
    const [bytes, at] = [this.#arena.bytesOf(id), this.#arena.offsetOf(id) + HOLDERS];
    bytes[at] = (bytes[at] as number) + change;
    return bytes[at];
  }
}
