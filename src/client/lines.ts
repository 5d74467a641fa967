const NEWLINE = 0x0a;

/** Cuts bytes into lines. A line is decoded only when whole, so a character may span chunks. */
export class LineBuffer {
  #pending: Buffer[] = [];
  #size = 0;

  /** The bytes of the unfinished line. */
  get size(): number {
    return this.#size;
  }

  /** The lines that this chunk finishes. */
  push(chunk: Buffer): string[] {
    const lines: string[] = [];
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      if (this.#size === 0) {
        lines.push(chunk.toString("utf8", start, end));
      } else {
        lines.push(Buffer.concat([...this.#pending, chunk.subarray(start, end)]).toString());
        this.#pending = [];
        this.#size = 0;
      }
      start = end + 1;
    }
    if (start < chunk.length) {
      this.#pending.push(chunk.subarray(start));
      this.#size += chunk.length - start;
    }
    return lines;
  }
}
