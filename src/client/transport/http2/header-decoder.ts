import { ProtocolError } from "./frames.ts";
import { type Field, HeaderTable, STATIC_FIELDS, sizeOf, TABLE_SIZE } from "./header-table.ts";
import { decodeHuffman } from "./huffman.ts";

/** One byte can stand for a whole table, so the size of a block does not bound this. */
const MAX_DECODED = 2 ** 20;

/** Reads the header blocks of one connection. It must see every one, in order. */
export class HeaderDecoder {
  readonly #table = new HeaderTable();
  #block: Buffer = Buffer.alloc(0);
  #at = 0;

  /** The values of a repeated header are joined by commas. */
  decode(block: Buffer): Record<string, string> {
    const headers: Record<string, string> = {};
    this.#block = block;
    this.#at = 0;
    for (let size = 0; this.#at < block.length; ) {
      const field = this.#field(block[this.#at] as number);
      if (!field) continue;
      const name = field[0];
      size += sizeOf(name, field[1]);
      if (size > MAX_DECODED) throw new ProtocolError("headers are over 1 MiB");
      headers[name] = Object.hasOwn(headers, name) ? `${headers[name]}, ${field[1]}` : field[1];
    }
    return headers;
  }

  #field(first: number): Field | undefined {
    if (first & 0x80) return this.#lookUp(this.#integer(0x7f));
    const remembered = (first & 0x40) !== 0;
    if (!remembered && first & 0x20) {
      const capacity = this.#integer(0x1f);
      if (capacity > TABLE_SIZE) throw new ProtocolError("the header table is larger than was allowed");
      this.#table.resize(capacity);
      return undefined;
    }
    const index = this.#integer(remembered ? 0x3f : 0x0f);
    const field: Field = [index ? this.#lookUp(index)[0] : this.#text(), this.#text()];
    if (remembered) this.#table.add(field);
    return field;
  }

  #lookUp(index: number): Field {
    const fixed = STATIC_FIELDS.length;
    const field = index <= fixed ? STATIC_FIELDS[index - 1] : this.#table.fields[index - fixed - 1];
    if (field) return field;
    throw new ProtocolError("a header names an entry that the table lacks");
  }

  #byte(): number {
    if (this.#at >= this.#block.length) throw new ProtocolError("a header is cut short");
    return this.#block[this.#at++] as number;
  }

  #integer(mask: number): number {
    let value = this.#byte() & mask;
    if (value < mask) return value;
    for (let shift = 0; shift <= 21; shift += 7) {
      const byte = this.#byte();
      value += (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw new ProtocolError("a header holds too large a number");
  }

  #text(): string {
    const block = this.#block;
    const huffman = (block[this.#at] ?? 0) & 0x80;
    const length = this.#integer(0x7f);
    const start = this.#at;
    this.#at += length;
    if (this.#at > block.length) throw new ProtocolError("a header is cut short");
    return huffman ? decodeHuffman(block, start, this.#at) : block.toString("latin1", start, this.#at);
  }
}
