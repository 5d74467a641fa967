import { isRecord } from "../../wire/object.ts";
import * as format from "./format.ts";

const { ACTIONS, ADD, CHANGE, DROP, END, NO_FIELDS, NO_MEMBERS } = format;

/** Rebuilds what an `Encoder` wrote. The result is frozen, and shares each unchanged part with the frozen base. */
export class Decoder {
  #bytes: Buffer = Buffer.alloc(0);
  #at = 0;

  /** With `lastKey`, the fields of a record that come after that one may be left out. */
  decode(bytes: Buffer, offset: number, base: unknown, lastKey?: string): unknown {
    this.#bytes = bytes;
    this.#at = offset;
    return this.#value(base, lastKey);
  }

  #value(base: unknown, lastKey?: string): unknown {
    const tag = this.#count();
    switch (tag) {
      case format.SAME:
        return base;
      case format.RECORD:
        return Object.freeze(this.#record(isRecord(base) ? base : NO_FIELDS, lastKey));
      case format.LIST:
        return Object.freeze(this.#list(Array.isArray(base) ? base : NO_MEMBERS));
      case format.UTF8:
      case format.UTF16:
        return this.#text(typeof base === "string" ? base : "", tag === format.UTF8 ? "utf8" : "utf16le");
      case format.COUNT:
        return this.#count();
      case format.DOUBLE:
        this.#at += 8;
        return this.#bytes.readDoubleLE(this.#at - 8);
      case format.BIGINT:
        return BigInt(this.#value("") as string);
      case format.NULL:
        return null;
      default:
        return tag === format.UNDEFINED ? undefined : tag === format.TRUE;
    }
  }

  #list(others: readonly unknown[]): unknown[] {
    const items: unknown[] = [];
    for (;;) {
      const step = this.#count();
      const action = step % ACTIONS;
      for (let kept = (step - action) / ACTIONS; kept > 0; kept--) items.push(others[items.length]);
      // A list that grew by pushing has room for 17 items.
      if (action === END) return items.slice();
      items.push(this.#value(action === ADD ? items.at(-1) : others[items.length]));
    }
  }

  #record(others: Readonly<Record<string, unknown>>, lastKey: string | undefined): object {
    const keys = Object.keys(others);
    const fields: Record<string, unknown> = {};
    for (let next = 0; ; ) {
      const step = this.#count();
      const action = step % ACTIONS;
      for (let kept = (step - action) / ACTIONS; kept > 0; kept--) {
        const key = keys[next++] as string;
        put(fields, key, others[key]);
      }
      if (action === END || (lastKey !== undefined && lastKey in fields)) return fields;
      const other = action === ADD ? undefined : keys[next++];
      if (action === DROP) continue;
      const key = (action === CHANGE ? other : this.#value(other)) as string;
      put(fields, key, this.#value(other === undefined ? undefined : others[other]));
    }
  }

  #text(base: string, encoding: BufferEncoding): string {
    const start = this.#count();
    const end = this.#count();
    const size = this.#count();
    this.#at += size;
    const middle = this.#bytes.toString(encoding, this.#at - size, this.#at);
    return start + end === 0 ? middle : base.slice(0, start) + middle + base.slice(base.length - end);
  }

  #count(): number {
    let count = 0;
    for (let shift = 0; ; shift += 7) {
      const byte = this.#bytes[this.#at++] as number;
      count |= (byte & 0x7f) << shift;
      if (byte < 0x80) return count;
    }
  }
}

function put(fields: Record<string, unknown>, key: string, value: unknown): void {
  // A key that objects inherit would call a setter, as "__proto__" does, or fail under frozen intrinsics.
  if (key in Object.prototype) Object.defineProperty(fields, key, { value, enumerable: true });
  else fields[key] = value;
}
