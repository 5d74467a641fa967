import { isRecord } from "../../wire/object.ts";
import * as format from "./format.ts";

const { ACTIONS, ADD, CHANGE, DROP, END, RENAME, NO_FIELDS, NO_MEMBERS } = format;

const MAX_DEPTH = 200;
/** How far ahead in the base to look for a key. Without a limit, reordered keys would take quadratic time. */
const LOOK_AHEAD = 16;
const USUAL_SIZE = 8192;
/** Up to this length, a loop is quicker than a call into Node. */
const SHORT_TEXT = 96;
/** A shorter start or end in common is not worth joining strings for. */
const MIN_SHARED = 4;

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

  #valueOrSame(value: unknown, base: unknown, depth: number): void {
    const start = this.length;
    if (this.#differs(value, base, depth)) return;
    this.length = start;
    this.#count(format.SAME);
  }

  /** Writes the value. If it turns out to equal the base, the caller takes back what was written. */
  #differs(value: unknown, base: unknown, depth: number): boolean {
    if (Object.is(value, base)) return false;
    if (typeof value === "string") this.#text(value, typeof base === "string" ? base : "");
    else if (typeof value !== "object" || value === null) this.#scalar(value);
    else if (depth > MAX_DEPTH) this.#tooDeep = true;
    else if (Array.isArray(value)) return this.#list(value, base, depth + 1);
    else return this.#record(value as Record<string, unknown>, base, depth + 1);
    return true;
  }

  #list(items: readonly unknown[], base: unknown, depth: number): boolean {
    const others: readonly unknown[] = Array.isArray(base) ? base : NO_MEMBERS;
    let differs = others !== base || others.length !== items.length;
    let kept = 0;
    this.#count(format.LIST);
    for (let at = 0; at < items.length; at++) {
      const start = this.length;
      if (at >= others.length) {
        // An item past the base's end most resembles the one before it.
        this.#count(kept * ACTIONS + ADD);
        this.#valueOrSame(items[at], at > 0 ? items[at - 1] : undefined, depth);
      } else {
        this.#count(kept * ACTIONS + CHANGE);
        if (!this.#differs(items[at], others[at], depth)) {
          this.length = start;
          kept++;
          continue;
        }
      }
      kept = 0;
      differs = true;
    }
    this.#count(kept * ACTIONS + END);
    return differs;
  }

  #record(fields: Readonly<Record<string, unknown>>, base: unknown, depth: number): boolean {
    const others = isRecord(base) ? base : NO_FIELDS;
    const keys = Object.keys(others);
    let differs = others !== base;
    let kept = 0;
    let next = 0;
    this.#count(format.RECORD);
    for (const key in fields) {
      const value = fields[key];
      for (let gap = keys[next] === key ? 0 : distanceTo(key, keys, next); gap > 0; gap--, next++) {
        this.#count(kept * ACTIONS + DROP);
        kept = 0;
        differs = true;
      }
      const other = keys[next];
      if (other === key) {
        const start = this.length;
        next++;
        this.#count(kept * ACTIONS + CHANGE);
        if (!this.#differs(value, others[key], depth)) {
          this.length = start;
          kept++;
          continue;
        }
      } else {
        // Keys in managedFields hold values, such as an address, so they differ where their contents do not.
        const renamed = other !== undefined && !Object.hasOwn(fields, other);
        this.#count(kept * ACTIONS + (renamed ? RENAME : ADD));
        this.#text(key, renamed ? other : "");
        this.#valueOrSame(value, renamed ? others[other] : undefined, depth);
        if (renamed) next++;
      }
      kept = 0;
      differs = true;
    }
    this.#count(kept * ACTIONS + END);
    return differs || next < keys.length;
  }

  #text(text: string, base: string): void {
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
    const tagAt = this.length;
    this.#count(format.UTF8);
    this.#count(start);
    this.#count(end);
    if (this.#shortAscii(text, start, text.length - end)) return;
    const middle = text.slice(start, text.length - end);
    const encoding = middle.isWellFormed() ? "utf8" : "utf16le";
    if (encoding === "utf16le") this.bytes[tagAt] = format.UTF16;
    const size = Buffer.byteLength(middle, encoding);
    this.#count(size);
    this.#reserve(size);
    this.length += this.bytes.write(middle, this.length, size, encoding);
  }

  #shortAscii(text: string, from: number, to: number): boolean {
    if (to - from > SHORT_TEXT) return false;
    this.#reserve(SHORT_TEXT + 1);
    const { bytes } = this;
    let at = this.length;
    bytes[at++] = to - from;
    for (let index = from; index < to; index++) {
      const code = text.charCodeAt(index);
      if (code > 0x7f) return false;
      bytes[at++] = code;
    }
    this.length = at;
    return true;
  }

  #scalar(value: unknown): void {
    if (typeof value === "bigint") {
      this.#count(format.BIGINT);
      this.#text(String(value), "");
    } else if (typeof value === "boolean") {
      this.#count(value ? format.TRUE : format.FALSE);
    } else if (typeof value !== "number") {
      this.#count(value === null ? format.NULL : format.UNDEFINED);
    } else if (Object.is(value, value & 0x3fffffff)) {
      this.#count(format.COUNT);
      this.#count(value);
    } else {
      this.#count(format.DOUBLE);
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

/** How many keys lie before this one, or 0 if it is not near. */
function distanceTo(key: string, keys: readonly string[], from: number): number {
  const end = Math.min(keys.length, from + LOOK_AHEAD);
  for (let at = from; at < end; at++) if (keys[at] === key) return at - from;
  return 0;
}
