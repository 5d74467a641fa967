import { MAX_DEPTH } from "../../wire/yaml-limits.ts";

/** One document of a stream. */
export interface Part {
  /** Missing if it is over the limit. Valid only until the next part is asked for. */
  readonly bytes: Buffer | undefined;
  readonly line: number;
  /** It has the outline of a JSON object of modest depth. */
  readonly json: boolean;
}

const [TAB, NEWLINE, RETURN, SPACE, QUOTE, HASH, COMMA, DASH, COLON] = [9, 10, 13, 32, 34, 35, 44, 45, 58];
const [OPEN_LIST, BACKSLASH, CLOSE_LIST, OPEN, CLOSE] = [91, 92, 93, 123, 125];

/**
 * Cuts a stream of JSON objects or YAML documents into its documents, without parsing them. So a catalog is never
 * in memory as a whole, and a fault in one document does not hide the next.
 */
export class Splitter {
  readonly #maxBytes: number;
  /** "debris" is a line of something else among JSON objects, which ends with the line. */
  #mode: "between" | "json" | "yaml" | "debris" = "between";
  #held: Buffer[] = [];
  #size = 0;
  #line = 1;
  #firstLine = 1;
  #depth = 0;
  #deepest = 0;
  #inString = false;
  #escaped = false;
  #atLineStart = false;
  /** The last byte outside a string that is not blank. */
  #previous = 0;
  /** How many dashes the line begins with, 4 in a separator's comment, or -1 in any other line. */
  #dashes = -1;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  *push(piece: Buffer): Generator<Part> {
    for (let start = 0; start < piece.length; ) {
      if (this.#mode === "between") {
        start = this.#begin(piece, start);
        continue;
      }
      const end = this.#endOfPart(piece, start);
      const bytes = piece.subarray(start, end);
      this.#size += bytes.length;
      if (this.#size > this.#maxBytes) this.#held = [];
      else this.#held.push(end === undefined ? Buffer.from(bytes) : bytes);
      if (end === undefined) return;
      yield this.#take();
      start = end;
    }
  }

  *end(): Generator<Part> {
    if (this.#size > 0) yield this.#take();
  }

  #take(): Part {
    const whole = this.#held.length === 1 ? this.#held[0] : Buffer.concat(this.#held);
    const part = {
      bytes: this.#size > this.#maxBytes ? undefined : whole,
      line: this.#firstLine,
      json: this.#mode === "json" && this.#deepest <= MAX_DEPTH,
    };
    [this.#held, this.#size, this.#firstLine] = [[], 0, this.#line];
    if (this.#mode !== "yaml") this.#mode = "between";
    return part;
  }

  /** Passes over blank lines, and sees which kind of document follows. */
  #begin(piece: Buffer, start: number): number {
    let at = start;
    let lineStart = start;
    for (; at < piece.length && (isBlank(piece[at]) || this.#isMark(piece[at])); at++) {
      if (piece[at] !== NEWLINE) continue;
      this.#line++;
      [lineStart, this.#held] = [at + 1, []];
    }
    // In YAML the first line's indentation counts.
    if (piece[at] !== OPEN) this.#held.push(Buffer.from(piece.subarray(lineStart, at)));
    else this.#held = [];
    if (at === piece.length) return at;
    const isDebris = this.#previous !== 0 && piece[at] !== DASH;
    this.#mode = piece[at] === OPEN ? "json" : isDebris ? "debris" : "yaml";
    [this.#firstLine, this.#depth, this.#deepest, this.#atLineStart] = [this.#line, 0, 0, false];
    return at;
  }

  /** JSON files that were joined with `cat` may each begin with a byte order mark. */
  #isMark(byte: number | undefined): boolean {
    return this.#previous !== 0 && (byte === 0xef || byte === 0xbb || byte === 0xbf);
  }

  #endOfPart(piece: Buffer, start: number): number | undefined {
    if (this.#mode === "json") return this.#endOfJson(piece, start);
    if (this.#mode === "yaml") return this.#endOfYaml(piece, start);
    const end = piece.indexOf(NEWLINE, start);
    return end < 0 ? undefined : end;
  }

  #endOfJson(piece: Buffer, start: number): number | undefined {
    for (let at = start; at < piece.length; at++) {
      if (this.#inString) {
        at = this.#endOfString(piece, at);
        continue;
      }
      const byte = piece[at] as number;
      if (byte === NEWLINE) this.#line++;
      // Where no value may start, this is the next document, and the one before it was cut short.
      const mayHoldValue =
        this.#previous === COMMA || this.#previous === COLON || this.#previous === OPEN_LIST;
      if (byte === OPEN && this.#atLineStart && !mayHoldValue) return at;
      this.#atLineStart = byte === NEWLINE;
      if (byte <= SPACE) continue;
      this.#previous = byte;
      if (byte === QUOTE) this.#inString = true;
      else if (byte === OPEN || byte === OPEN_LIST) this.#deepest = Math.max(this.#deepest, ++this.#depth);
      else if ((byte === CLOSE || byte === CLOSE_LIST) && --this.#depth === 0) return at + 1;
    }
    return undefined;
  }

  /** The index of the string's last byte in this piece. No JSON string goes past the end of its line. */
  #endOfString(piece: Buffer, start: number): number {
    let escaped = this.#escaped;
    for (let at = start; at < piece.length; at++) {
      const byte = piece[at];
      if (byte === NEWLINE || (byte === QUOTE && !escaped)) {
        this.#inString = false;
        this.#escaped = false;
        return byte === QUOTE ? at : at - 1;
      }
      escaped = byte === BACKSLASH && !escaped;
    }
    this.#escaped = escaped;
    return piece.length;
  }

  /** A part ends after a line of three dashes, which a comment may follow. */
  #endOfYaml(piece: Buffer, start: number): number | undefined {
    for (let at = start; at < piece.length; at++) {
      if (this.#dashes < 0) at = piece.indexOf(NEWLINE, at);
      if (at < 0) break;
      const byte = piece[at];
      if (byte === NEWLINE) {
        const separates = this.#dashes >= 3;
        this.#line++;
        this.#dashes = 0;
        if (separates) return at + 1;
      } else if (byte === DASH && this.#dashes < 3) this.#dashes++;
      else if (this.#dashes === 3 && byte === HASH) this.#dashes = 4;
      else if (this.#dashes < 3 || (this.#dashes === 3 && !isBlank(byte))) this.#dashes = -1;
    }
    return undefined;
  }
}

function isBlank(byte: number | undefined): boolean {
  return byte === SPACE || byte === NEWLINE || byte === RETURN || byte === TAB;
}
