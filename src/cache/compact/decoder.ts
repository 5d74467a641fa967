import { isRecord, setField } from "../../wire/object.ts";
import * as format from "./format.ts";

const { ADD, CODES, DROP, END, NO_FIELDS, NO_MEMBERS, RENAME } = format;

/** How much of a value is wanted: all of it, only its `metadata`, or all but its `managedFields`. */
type Part = "all" | "head" | "metadata";

/** Rebuilds what an `Encoder` wrote. The result is frozen, and shares each unchanged part with the frozen base. */
export class Decoder {
  readonly #letters = Buffer.alloc(256);
  #bytes: Buffer = this.#letters;
  #at = 0;

  /** Only the wanted part is sure to be there. */
  decode(bytes: Buffer, offset: number, base: unknown, part: "all" | "head" = "all"): unknown {
    this.#bytes = bytes;
    this.#at = offset;
    return this.#value(this.#count(), base, part);
  }

  #value(code: number, base: unknown, part: Part): unknown {
    if (code >= format.UTF8) return this.#text(code, typeof base === "string" ? base : "");
    switch (code) {
      case format.SAME:
        return base;
      case format.RECORD:
        return Object.freeze(this.#record(isRecord(base) ? base : NO_FIELDS, part));
      case format.LIST:
        return Object.freeze(this.#list(Array.isArray(base) ? base : NO_MEMBERS));
      case format.COUNT:
        return this.#count();
      case format.DOUBLE:
        this.#at += 8;
        return this.#bytes.readDoubleLE(this.#at - 8);
      case format.BIGINT:
        return BigInt(this.#text(this.#count(), ""));
      case format.NULL:
        return null;
      default:
        return code === format.UNDEFINED ? undefined : code === format.TRUE;
    }
  }

  #list(others: readonly unknown[]): unknown[] {
    const items: unknown[] = [];
    for (;;) {
      const step = this.#count();
      const code = step % CODES;
      for (let kept = (step - code) / CODES; kept > 0; kept--) items.push(others[items.length]);
      // A list that grew by pushing has room for 17 items.
      if (code === END) return items.slice();
      items.push(
        this.#value(code, items.length < others.length ? others[items.length] : items.at(-1), "all"),
      );
    }
  }

  #record(others: Readonly<Record<string, unknown>>, part: Part): object {
    const keys = Object.keys(others);
    const fields: Record<string, unknown> = {};
    for (let next = 0; ; ) {
      const step = this.#count();
      let code = step % CODES;
      for (let kept = (step - code) / CODES; kept > 0; kept--) {
        const key = keys[next++] as string;
        setField(fields, key, others[key]);
      }
      if (code === END || (part === "head" && fields.metadata)) return fields;
      const other = code === ADD ? undefined : keys[next++];
      if (code === DROP) continue;
      let key = other as string;
      if (code === ADD || code === RENAME) {
        key = this.#text(this.#count(), other ?? "");
        code = this.#count();
      }
      const base = other === undefined ? undefined : others[other];
      if (part === "head" ? key !== "metadata" : part === "metadata" && key === "managedFields")
        this.#skip(code);
      else setField(fields, key, this.#value(code, base, part === "head" ? "metadata" : "all"));
    }
  }

  #text(code: number, base: string): string {
    const sides = this.#count();
    const start = sides >>> 1;
    const end = sides & 1 ? this.#count() : 0;
    const size = this.#count();
    const from = this.#at;
    this.#at += code < format.PACKED ? size : (size + 1) >>> 1;
    const middle =
      code < format.PACKED
        ? this.#bytes.toString(code === format.UTF8 ? "utf8" : "utf16le", from, this.#at)
        : this.#unpack(format.ALPHABETS[code - format.PACKED] as string, from, size);
    return sides === 0 ? middle : base.slice(0, start) + middle + base.slice(base.length - end);
  }

  #unpack(alphabet: string, from: number, size: number): string {
    for (let index = 0; index < size; index++) {
      const pair = this.#bytes[from + (index >>> 1)] as number;
      this.#letters[index] = alphabet.charCodeAt(index & 1 ? pair >>> 4 : pair & 0xf);
    }
    return this.#letters.toString("latin1", 0, size);
  }

  /** Passes over what follows a code. A key and its value are passed over as two steps of their own. */
  #skip(code: number): void {
    if (code === format.LIST || code === format.RECORD) {
      for (let inner = this.#count() % CODES; inner !== END; inner = this.#count() % CODES) this.#skip(inner);
    } else if (code >= format.UTF8 && code < END) {
      if (this.#count() & 1) this.#count();
      const size = this.#count();
      this.#at += code < format.PACKED ? size : (size + 1) >>> 1;
    } else if (code === format.COUNT) this.#count();
    else if (code === format.DOUBLE) this.#at += 8;
    else if (code === format.BIGINT) this.#skip(this.#count());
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
