// The server numbers a new timeline after the last history file that it finds. Left to itself, it could
// repeat the number of a promotion that it never heard of, so the numbers between are filled with blanks.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { historyName, timelineOf } from "../positions.ts";

const BLANK = "# This number was skipped.\n";

/** So that the next promotion gives `wanted`. The blanks stay, since standbys ask for every number. */
export function reserveTimeline(data: string, current: number, wanted: number): void {
  for (let skipped = current + 1; skipped < wanted; skipped++) {
    const path = join(data, "pg_wal", historyName(skipped));
    if (!existsSync(path)) writeFileSync(path, BLANK, { flush: true });
  }
}

/** Before a start as a standby, which would take a blank at the end for the timeline to follow. */
export function dropTrailingBlanks(data: string): void {
  const histories = walFiles(data).filter((name) => name.endsWith(".history"));
  for (const name of histories.reverse()) {
    if (readFileSync(join(data, "pg_wal", name), "utf8") !== BLANK) return;
    remove(data, name);
  }
}

/** What a promotion left that was cut short before it took a write. */
export function dropTimeline(data: string, timeline: number): void {
  for (const name of walFiles(data)) if (timelineOf(name) === timeline) remove(data, name);
}

function walFiles(data: string): string[] {
  return readdirSync(join(data, "pg_wal"))
    .filter((name) => /^[0-9A-F]{8}/.test(name))
    .sort();
}

function remove(data: string, name: string): void {
  for (const each of [name, `archive_status/${name}.ready`, `archive_status/${name}.done`])
    rmSync(join(data, "pg_wal", each), { force: true });
}
