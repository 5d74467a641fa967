import { SetpointError } from "../../../wire/errors.ts";
import type { Outgoing } from "../connection.ts";
import { HeaderTable, STATIC_FIELDS, sizeOf, TABLE_SIZE } from "./header-table.ts";

const NAME = /^[a-z\d!#$%&'*+.^_`|~-]+$/;
const NOT_IN_A_VALUE = /[^\t -~\x80-\xff]/;
const NAME_INDEXES = new Map(STATIC_FIELDS.map(([name], at) => [name, at + 1]));
/** These differ from one request to the next, and would push the others out of the table. */
const FLEETING = new Set([":path", "content-length", "traceparent"]);

/** Writes the header blocks of one connection. A header that it has sent before, such as a token, costs a byte. */
export class HeaderEncoder {
  readonly #table = new HeaderTable();
  readonly #authority: string;
  /** The server's limit, if it has shrunk and the server has not yet been told that we know. */
  #shrunkTo: number | undefined;

  constructor(authority: string) {
    this.#authority = authority;
  }

  limit(capacity: number): void {
    if (capacity >= Math.min(this.#table.capacity, TABLE_SIZE)) return;
    this.#table.resize(capacity);
    this.#shrunkTo = capacity;
  }

  /** One character for each byte. The block must be sent, unless this throws, which changes nothing. */
  encode({ method, path, headers }: Outgoing): string {
    const fields = [":method", method, ":scheme", "https", ":authority", this.#authority, ":path", path];
    for (const name in headers) {
      const value = headers[name];
      if (!NAME.test(name)) throw new SetpointError(`${JSON.stringify(name)} cannot name a header.`);
      if (Array.isArray(value)) for (const each of value) fields.push(name, each);
      else if (value !== undefined) fields.push(name, String(value));
    }
    for (let at = 0; at < fields.length; at += 2) this.#check(fields[at] as string, fields[at + 1] as string);
    let block = this.#shrunkTo === undefined ? "" : integer(0x20, 0x1f, this.#shrunkTo);
    this.#shrunkTo = undefined;
    for (let at = 0; at < fields.length; at += 2)
      block += this.#field(fields[at] as string, fields[at + 1] as string);
    return block;
  }

  #check(name: string, value: string): void {
    // The value is not shown, since it may be a token.
    if (this.#indexOf(name, value) === 0 && NOT_IN_A_VALUE.test(value))
      throw new SetpointError(
        `The header ${name} holds a line break, or another character that HTTP forbids.`,
      );
  }

  #indexOf(name: string, value: string): number {
    const { fields } = this.#table;
    for (let at = 0; at < fields.length; at++) {
      const field = fields[at];
      if (field?.[0] === name && field[1] === value) return STATIC_FIELDS.length + 1 + at;
    }
    return 0;
  }

  #field(name: string, value: string): string {
    const known = this.#indexOf(name, value);
    if (known) return integer(0x80, 0x7f, known);
    const remembered = !FLEETING.has(name) && sizeOf(name, value) <= this.#table.capacity * 0.75;
    const named = NAME_INDEXES.get(name) ?? 0;
    if (remembered) this.#table.add([name, value]);
    const head = remembered ? integer(0x40, 0x3f, named) : integer(0, 0x0f, named);
    return head + (named ? "" : text(name)) + text(value);
  }
}

function integer(pattern: number, mask: number, value: number): string {
  if (value < mask) return String.fromCharCode(pattern | value);
  let bytes = String.fromCharCode(pattern | mask);
  let rest = value - mask;
  for (; rest >= 0x80; rest >>= 7) bytes += String.fromCharCode(0x80 | (rest & 0x7f));
  return bytes + String.fromCharCode(rest);
}

function text(value: string): string {
  return integer(0, 0x7f, value.length) + value;
}
