import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const POLL_INTERVAL = 150;

/**
 * Files and folders, as they were when noted. They are polled: unlike the system's notifications, that
 * survives a save by rename and a replaced folder, and works on mounted drives.
 */
export class Snapshot {
  readonly #stamps = new Map<string, string>();

  /** Call it before reading the path, so that a save in between counts as a change. */
  note(path: string): void {
    if (!this.#stamps.has(path)) this.#stamps.set(path, stampOf(path));
  }

  paths(): string[] {
    return [...this.#stamps.keys()];
  }

  changed(): boolean {
    return [...this.#stamps].some(([path, stamp]) => stampOf(path) !== stamp);
  }
}

function stampOf(path: string): string {
  try {
    const { ino, size, mtimeMs, ctimeMs } = statSync(path);
    return `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
  } catch {
    return "absent";
  }
}

/** Resolves once the condition holds, or the signal aborts. */
export async function until(condition: () => boolean, signal: AbortSignal): Promise<void> {
  let held = false;
  // One more interval after it holds lets an editor finish a save that takes several steps.
  while (!held && !signal.aborted) {
    held = condition();
    await sleep(POLL_INTERVAL, undefined, { signal }).catch(() => {});
  }
}
