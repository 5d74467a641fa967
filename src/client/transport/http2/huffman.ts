import { ProtocolError } from "./frames.ts";

/** The length of each byte's code, and last that of "end of string", from "A" for 5 bits on (RFC 7541, B). */
const LENGTHS =
  "ISXXXXXXXTZXXZXXXXXXXXZXXXXXXXXXBFFHIBDGFFDGDBBBAAABBBBBBBCDKBHFIBCCCCCCCCCCCCCCCCCCCC" +
  "CCDCDIOIJBKABABABBBACCBBBABCBAABCCCCCKGJIXPRPPRRRSRSSSSSTSTTRSTSSSSQRSRSSTRQPRRSSQSRRT" +
  "QRSSQQRQSRSSPRRRSRRSVVPORSRUVVVWWVTUOQVWWVWTQQVVXWWWPTPQRQQSRRUUTTVSVWVVWWWWWXWWWWWVZ";
const LONGEST = 30;
const END = 256;

/** The code is canonical: the codes of one length count up in the order of their symbols. */
const SYMBOLS = Array.from(LENGTHS, (_, symbol) => symbol).sort((a, b) => lengthOf(a) - lengthOf(b));
const COUNTS = Array.from(
  { length: LONGEST + 1 },
  (_, length) => SYMBOLS.filter((symbol) => lengthOf(symbol) === length).length,
);

function lengthOf(symbol: number): number {
  return LENGTHS.charCodeAt(symbol) - 65 + 5;
}

/** The text of a header's name or value, one character for each byte. */
export function decodeHuffman(bytes: Buffer, start: number, end: number): string {
  const text = Buffer.allocUnsafe(Math.floor(((end - start) * 8) / 5));
  let size = 0;
  // The code so far, counted from the first code of its length, and how many symbols have shorter ones.
  let [rank, shorter, length, ones] = [0, 0, 0, 1];
  for (let at = start; at < end; at++) {
    for (let shift = 7, byte = bytes[at] as number; shift >= 0; shift--) {
      const bit = (byte >> shift) & 1;
      const count = COUNTS[++length] as number;
      ones &= bit;
      rank = rank * 2 + bit;
      if (rank >= count) {
        rank -= count;
        shorter += count;
        continue;
      }
      const symbol = SYMBOLS[shorter + rank] as number;
      if (symbol === END) throw new ProtocolError("a header holds the end-of-string code");
      text[size++] = symbol;
      rank = shorter = length = 0;
      ones = 1;
    }
  }
  if (length > 7 || !ones) throw new ProtocolError("a header is badly padded");
  return text.toString("latin1", 0, size);
}
