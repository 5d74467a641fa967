import { stringifyJson } from "../../wire/json.ts";
import type { ReconcileRecord } from "../record.ts";

const RECORDS_KEPT = 10;
const MAX_BYTES = 2 * 2 ** 20;
const MAX_RECORD = 32 * 2 ** 10;
/** About what a string, and an object's entry, cost beyond their text. */
const OVERHEAD = 64;

interface Kept {
  readonly lines: string[];
  /** The newest record that wrote or had an effect, which polling must not push out. */
  acted?: string;
}

/** The last reconciles of each object, as JSON. When it is full, the objects left alone longest are forgotten. */
export class History {
  readonly #objects = new Map<string, Kept>();
  readonly #limit: number;
  #bytes = 0;

  constructor(limit: number = MAX_BYTES) {
    this.#limit = limit;
  }

  add(key: string, record: ReconcileRecord): void {
    const line = bounded(record);
    const kept = this.#objects.get(key) ?? { lines: [] };
    if (!this.#objects.delete(key)) this.#bytes += sizeOf(key);
    this.#objects.set(key, kept);
    kept.lines.push(line);
    this.#bytes += sizeOf(line);
    if (record.writes.length + record.effects.length > 0) kept.acted = line;
    if (kept.lines.length > RECORDS_KEPT) {
      const [dropped = ""] = kept.lines.splice(kept.lines[0] === kept.acted ? 1 : 0, 1);
      this.#bytes -= sizeOf(dropped);
    }
    if (this.#bytes > this.#limit) this.#makeRoom();
  }

  /** Oldest first. */
  linesOf(key: string): readonly string[] {
    return this.#objects.get(key)?.lines ?? [];
  }

  // In batches, since each new iterator steps over all the entries deleted before.
  #makeRoom(): void {
    for (const [key, { lines }] of this.#objects) {
      if (this.#bytes <= this.#limit * 0.9) return;
      this.#objects.delete(key);
      this.#bytes -= lines.reduce((sum, line) => sum + sizeOf(line), sizeOf(key));
    }
  }
}

/** One character beyond Latin-1 makes a whole string take two bytes for each. */
function sizeOf(text: string): number {
  return OVERHEAD + text.length * (Buffer.byteLength(text) > text.length ? 2 : 1);
}

function bounded(whole: ReconcileRecord): string {
  let record = whole;
  let line = stringifyJson(record);
  for (let most = 32; line.length > MAX_RECORD && most >= 1; most /= 2) {
    const { reads, writes, effects, omitted = 0 } = record;
    record = {
      ...record,
      reads: reads.slice(0, most),
      effects: effects.slice(0, most),
      writes: writes
        .slice(0, most * 4)
        .map((write) =>
          (write.diff?.length ?? 0) > most
            ? { ...write, diff: write.diff?.slice(0, most), truncated: true }
            : write,
        ),
      omitted: omitted + beyond(reads, most) + beyond(effects, most) + beyond(writes, most * 4) || undefined,
    };
    line = stringifyJson(record);
  }
  return line;
}

function beyond(list: readonly unknown[], most: number): number {
  return Math.max(0, list.length - most);
}
