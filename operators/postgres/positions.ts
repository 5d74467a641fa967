// Places in the write-ahead log.

/** `lsn` is as PostgreSQL prints it, such as 0/3000060. */
export interface Position {
  readonly timeline: number;
  readonly lsn: string;
}

export function offsetOf(lsn: string): bigint {
  const [high = "", low = ""] = lsn.split("/");
  return (BigInt(`0x${high}`) << 32n) + BigInt(`0x${low}`);
}

/** Negative if `a` is behind. No timeline's number is used twice, so a later one holds all that was acknowledged before it. */
export function compare(a: Position, b: Position): number {
  return a.timeline - b.timeline || Number(offsetOf(a.lsn) - offsetOf(b.lsn));
}

/** Where each earlier timeline ended, from a history file. */
export function forksIn(history: string): Position[] {
  return [...history.matchAll(/^\s*(\d+)\s+([0-9A-F]+\/[0-9A-F]+)/gm)].map(([, timeline, lsn = ""]) => ({
    timeline: Number(timeline),
    lsn,
  }));
}

/** How a copy stands to a primary: it can follow, it went on past a fork, or it has what the primary should have and lacks. */
export function standing(own: Position, primary: Position, history: string): "behind" | "diverged" | "ahead" {
  if (own.timeline >= primary.timeline) return compare(own, primary) > 0 ? "ahead" : "behind";
  const fork = forksIn(history).find(({ timeline }) => timeline === own.timeline);
  return fork && compare(own, fork) <= 0 ? "behind" : "diverged";
}

export function historyName(timeline: number): string {
  return `${timeline.toString(16).toUpperCase().padStart(8, "0")}.history`;
}

/** Of a segment's or a history file's name. */
export function timelineOf(file: string): number {
  return Number.parseInt(file.slice(0, 8), 16);
}

/** The last 16 digits of the name of the 16 MiB segment that holds this place. */
export function segmentOf(lsn: string): string {
  const offset = offsetOf(lsn);
  const digits = (part: bigint): string => part.toString(16).toUpperCase().padStart(8, "0");
  return digits(offset >> 32n) + digits((offset >> 24n) & 0xffn);
}
