const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const OPEN_RECORD = 0x7b;
const CLOSE_RECORD = 0x7d;
/** An item opens inside the reply and its list. */
const ITEM_DEPTH = 2;
const ITEMS_KEY = /"items"\s*:\s*$/;

/** Cuts the items out of a list's JSON as its bytes come, so that the whole is never held. It checks no syntax. */
export class ItemSplitter {
  /** One character a byte, since a chunk can end within a character. */
  #rest = "";
  #item: Buffer[] = [];
  #itemSize = 0;
  #depth = 0;
  #inItems = false;
  #inText = false;
  #escaped = false;

  /** The bytes that it holds. */
  get size(): number {
    return this.#rest.length + this.#itemSize;
  }

  /** All that was not an item. Each item has left a 0 in its place, so this is JSON if the whole was. */
  get rest(): string {
    return Buffer.from(this.#rest, "latin1").toString();
  }

  /** The items that this chunk finishes. */
  push(chunk: Buffer): string[] {
    const items: string[] = [];
    if (chunk.length === 0) return items;
    let start = 0;
    for (let at = this.#nextBracket(chunk, 0); at < chunk.length; at = this.#nextBracket(chunk, at + 1)) {
      const byte = chunk[at];
      const opens = byte === OPEN_LIST || byte === OPEN_RECORD;
      const depth = opens ? this.#depth++ : --this.#depth;
      if (depth === ITEM_DEPTH - 1) {
        this.#keep(chunk, start, at);
        start = at;
        this.#inItems = byte === OPEN_LIST && ITEMS_KEY.test(this.#rest.slice(-64));
      } else if (depth === ITEM_DEPTH && this.#inItems) {
        if (opens) this.#keep(chunk, start, at);
        else items.push(this.#finishItem(chunk.subarray(start, at + 1)));
        start = opens ? at : at + 1;
      }
    }
    if (this.#inItems && this.#depth > ITEM_DEPTH) {
      this.#item.push(chunk.subarray(start));
      this.#itemSize += chunk.length - start;
    } else {
      this.#keep(chunk, start, chunk.length);
    }
    return items;
  }

  /** The place of the next bracket that is not in a string and not deep in an item, or the chunk's length. */
  #nextBracket(chunk: Buffer, from: number): number {
    const { length } = chunk;
    let at = this.#escaped ? from + 1 : from;
    let depth = this.#depth;
    let inText = this.#inText;
    for (; at < length; at++) {
      if (inText) {
        while (at < length && chunk[at] !== QUOTE) at += chunk[at] === BACKSLASH ? 2 : 1;
        if (at >= length) break;
      }
      const byte = chunk[at];
      if (byte === QUOTE) inText = !inText;
      else if (byte === OPEN_LIST || byte === OPEN_RECORD) {
        if (depth <= ITEM_DEPTH) break;
        depth++;
      } else if (byte === CLOSE_LIST || byte === CLOSE_RECORD) {
        if (depth <= ITEM_DEPTH + 1) break;
        depth--;
      }
    }
    [this.#depth, this.#inText, this.#escaped] = [depth, inText, at > length];
    return at;
  }

  #finishItem(end: Buffer): string {
    const text = (this.#item.length > 0 ? Buffer.concat([...this.#item, end]) : end).toString();
    this.#itemSize = 0;
    this.#item = [];
    this.#rest += "0";
    return text;
  }

  #keep(chunk: Buffer, from: number, to: number): void {
    this.#rest += chunk.toString("latin1", from, to);
  }
}
