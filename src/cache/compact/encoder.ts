import { isRecord } from "../../wire/object.ts";
import * as format from "./format.ts";

const { ADD, CODES, DROP, END, RENAME, NO_FIELDS, NO_MEMBERS } = format;

const MAX_DEPTH = 200;
/** How far ahead in the base to look for a key. Without a limit, reordered keys would take quadratic time. */
const LOOK_AHEAD = 16;
const USUAL_SIZE = 8192;
/** Up to this length, a loop is quicker than a call into Node. */
const SHORT_TEXT = 96;
/** A shorter start or end in common is not worth joining strings for. */
const MIN_SHARED = 4;

/** For each alphabet: by ASCII code, the character's place in it, or -1. */
const PLACES = format.ALPHABETS.map((alphabet) =>
  Int8Array.from({ length: 128 }, (_, code) => alphabet.indexOf(String.fromCharCode(code))),
);

/** Writes a value as its difference from a base, into a buffer that the next call uses again. */
export class Encoder {
  bytes: Buffer = Buffer.allocUnsafeSlow(USUAL_SIZE);
  length = 0;
  #tooDeep = false;

  /** Returns false for a value that is nested too deeply to be written, or read, by recursion. */
  encode(value: unknown, base: unknown): boolean {
    if (this.bytes.length > 8 * Math.max(USUAL_SIZE, this.length))
      this.bytes = Buffer.allocUnsafeSlow(USUAL_SIZE);
    this.length = 0;
    this.#tooDeep = false;
    this.#valueOrSame(value, base, 0);
    return !this.#tooDeep;
  }

  #valueOrSame(value: unknown, base: unknown, depth: number, kept = 0): void {
    if (!this.#change(value, base, depth, kept)) this.#count(kept * CODES + format.SAME);
  }

  /** Writes the value, unless it equals the base. Returns whether it wrote. */
  #change(value: unknown, base: unknown, depth: number, kept: number): boolean {
    if (typeof value === "string") {
      if (value === base) return false;
      this.#text(value, typeof base === "string" ? base : "", kept);
    } else if (typeof value !== "object" || value === null) {
      if (Object.is(value, base)) return false;
      this.#scalar(value, kept * CODES);
    } else if (depth > MAX_DEPTH) {
      this.#tooDeep = true;
    } else {
      const start = this.length;
      const isList = Array.isArray(value);
      this.#count(kept * CODES + (isList ? format.LIST : format.RECORD));
      if (isList ? this.#list(value, base, depth + 1) : this.#record(value, base, depth + 1)) return true;
      this.length = start;
      return false;
    }
    return true;
  }

  #list(items: readonly unknown[], base: unknown, depth: number): boolean {
    const others: readonly unknown[] = Array.isArray(base) ? base : NO_MEMBERS;
    let kept = 0;
    for (let at = 0; at < items.length; at++) {
      if (at < others.length) {
        kept = this.#change(items[at], others[at], depth, kept) ? 0 : kept + 1;
      } else {
        this.#valueOrSame(items[at], at > 0 ? items[at - 1] : undefined, depth, kept);
        kept = 0;
      }
    }
    if (others === base && kept === items.length && kept === others.length) return false;
    this.#count(kept * CODES + END);
    return true;
  }

  #record(fields: object, base: unknown, depth: number): boolean {
    const others = isRecord(base) ? base : NO_FIELDS;
    const keys = Object.keys(others);
    const start = this.length;
    let kept = 0;
    let next = 0;
    for (const key in fields) {
      const value: unknown = fields[key as keyof object];
      for (let gap = keys[next] === key ? 0 : distanceTo(key, keys, next); gap > 0; gap--, next++) {
        this.#count(kept * CODES + DROP);
        kept = 0;
      }
      const other = keys[next];
      if (other === key) {
        kept = this.#change(value, others[key], depth, kept) ? 0 : kept + 1;
        next++;
        continue;
      }
      // Keys in managedFields hold values, such as an address, so they differ where their contents do not.
      const renamed = other !== undefined && !Object.hasOwn(fields, other);
      this.#count(kept * CODES + (renamed ? RENAME : ADD));
      this.#text(key, renamed ? other : "", 0);
      this.#valueOrSame(value, renamed ? others[other] : undefined, depth);
      if (renamed) next++;
      kept = 0;
    }
    if (others === base && this.length === start && kept === keys.length) return false;
    this.#count(kept * CODES + END);
    return true;
  }

  #text(text: string, base: string, kept: number): void {
    const most = Math.min(text.length, base.length);
    let start = 0;
    while (start < most && text.charCodeAt(start) === base.charCodeAt(start)) start++;
    if (start < MIN_SHARED) start = 0;
    let end = 0;
    while (
      end < most - start &&
      text.charCodeAt(text.length - 1 - end) === base.charCodeAt(base.length - 1 - end)
    )
      end++;
    if (end < MIN_SHARED) end = 0;
    const to = text.length - end;
    const short = to - start <= SHORT_TEXT ? shortCode(text, start, to) : undefined;
    const middle = short === undefined ? text.slice(start, to) : "";
    const code = short ?? (middle.isWellFormed() ? format.UTF8 : format.UTF16);
    this.#count(kept * CODES + code);
    this.#count(2 * start + Math.sign(end));
    if (end > 0) this.#count(end);
    if (short !== undefined)
      return this.#short(text, start, to, short < format.PACKED ? undefined : PLACES[short - format.PACKED]);
    const encoding = code === format.UTF8 ? "utf8" : "utf16le";
    const size = Buffer.byteLength(middle, encoding);
    this.#count(size);
    this.#reserve(size);
    this.length += this.bytes.write(middle, this.length, size, encoding);
  }

  #short(text: string, from: number, to: number, places: Int8Array | undefined): void {
    this.#count(to - from);
    this.#reserve(to - from);
    for (let index = from; index < to; index++) {
      let byte = text.charCodeAt(index);
      if (places) {
        byte = places[byte] as number;
        if (++index < to) byte |= (places[text.charCodeAt(index)] as number) << 4;
      }
      this.bytes[this.length++] = byte;
    }
  }

  #scalar(value: unknown, step: number): void {
    if (typeof value === "bigint") {
      this.#count(step + format.BIGINT);
      this.#text(String(value), "", 0);
    } else if (typeof value === "boolean") {
      this.#count(step + (value ? format.TRUE : format.FALSE));
    } else if (typeof value !== "number") {
      this.#count(step + (value === null ? format.NULL : format.UNDEFINED));
    } else if (Object.is(value, value & 0x3fffffff)) {
      this.#count(step + format.COUNT);
      this.#count(value);
    } else {
      this.#count(step + format.DOUBLE);
      this.#reserve(8);
      this.length = this.bytes.writeDoubleLE(value, this.length);
    }
  }

  #count(count: number): void {
    this.#reserve(5);
    let rest = count;
    for (; rest > 0x7f; rest >>>= 7) this.bytes[this.length++] = rest | 0x80;
    this.bytes[this.length++] = rest;
  }

  #reserve(size: number): void {
    if (this.length + size <= this.bytes.length) return;
    const larger = Buffer.allocUnsafeSlow(2 * (this.length + size));
    this.bytes.copy(larger, 0, 0, this.length);
    this.bytes = larger;
  }
}

/** The code of the tightest way to write this part of the text, if it is all ASCII. */
function shortCode(text: string, from: number, to: number): number | undefined {
  for (let alphabet = 0; alphabet < PLACES.length; alphabet++) {
    const places = PLACES[alphabet] as Int8Array;
    let index = from;
    while (index < to && (places[text.charCodeAt(index)] ?? -1) >= 0) index++;
    if (index === to) return format.PACKED + alphabet;
  }
  for (let index = from; index < to; index++) if (text.charCodeAt(index) > 0x7f) return undefined;
  return format.UTF8;
}

/** How many keys lie before this one, or 0 if it is not near. */
function distanceTo(key: string, keys: readonly string[], from: number): number {
  const end = Math.min(keys.length, from + LOOK_AHEAD);
  for (let at = from; at < end; at++) if (keys[at] === key) return at - from;
  return 0;
}
