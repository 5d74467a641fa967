import { closeSync, openSync, readSync } from "node:fs";

/** What the headers of a Linux program or library say. */
export interface Elf {
  /** As an image's platform spells it. */
  readonly architecture: string;
  /** The dynamic loader. A static program has none. */
  readonly loader: string | undefined;
  /** The libraries that it names itself. */
  readonly needed: readonly string[];
}

type Read = (offset: number, length: number) => Buffer;

/** The magic number, then "64-bit" and "little-endian". */
const SIGNATURE = "7f454c460201";
const MACHINES: Readonly<Record<number, string>> = {
  21: "ppc64le",
  62: "amd64",
  183: "arm64",
  243: "riscv64",
};
const SEGMENT = { bytes: 56, load: 1, dynamic: 2, loader: 3 } as const;
const TAG = { bytes: 16, end: 0, needed: 1, strings: 5 } as const;
const MAX_TABLE = 65_536;

/** Reads a 64-bit little-endian ELF file. Anything else gives undefined. */
export function readElf(path: string): Elf | undefined {
  const file = openSync(path, "r");
  try {
    return parse((offset, length) => {
      if (!Number.isSafeInteger(offset + length) || offset < 0) return Buffer.alloc(0);
      const bytes = Buffer.alloc(Math.min(length, MAX_TABLE));
      return bytes.subarray(0, readSync(file, bytes, 0, bytes.length, offset));
    });
  } finally {
    closeSync(file);
  }
}

function parse(read: Read): Elf | undefined {
  const header = read(0, 64);
  if (header.length < 64 || header.toString("hex", 0, 6) !== SIGNATURE) return undefined;
  const table = read(wordAt(header, 32), header.readUInt16LE(56) * SEGMENT.bytes);
  const segments = rows(table, SEGMENT.bytes).map((row) => ({
    type: row.readUInt32LE(0),
    offset: wordAt(row, 8),
    address: wordAt(row, 16),
    size: wordAt(row, 32),
  }));
  const textAt = (offset: number): string => read(offset, 4096).toString().split("\0", 1)[0] ?? "";
  const loader = segments.find(({ type }) => type === SEGMENT.loader);
  const dynamic = segments.find(({ type }) => type === SEGMENT.dynamic);
  const tags = (dynamic ? rows(read(dynamic.offset, dynamic.size), TAG.bytes) : []).map((row) => ({
    tag: wordAt(row, 0),
    value: wordAt(row, 8),
  }));
  const end = tags.findIndex(({ tag }) => tag === TAG.end);
  const strings = tags.find(({ tag }) => tag === TAG.strings)?.value ?? -1;
  const holder = segments.find(
    ({ type, address, size }) => type === SEGMENT.load && address <= strings && strings < address + size,
  );
  const needed = tags.slice(0, Math.max(end, 0)).filter(({ tag }) => tag === TAG.needed);
  return {
    architecture: MACHINES[header.readUInt16LE(18)] ?? "unknown",
    loader: loader && textAt(loader.offset),
    needed: holder ? needed.map(({ value }) => textAt(holder.offset + strings - holder.address + value)) : [],
  };
}

function wordAt(bytes: Buffer, offset: number): number {
  return Number(bytes.readBigUInt64LE(offset));
}

function rows(table: Buffer, size: number): Buffer[] {
  return Array.from({ length: Math.floor(table.length / size) }, (_, at) => table.subarray(at * size));
}
