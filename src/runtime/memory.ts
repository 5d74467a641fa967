import type { Kind } from "../schema/kind.ts";
import type { Stored, StoredMeta } from "../wire/object.ts";
import type { Held } from "./held.ts";
import type { Redactor } from "./redactor.ts";
import type { GaugeHolder } from "./seeing/own-metrics.ts";

/** What a controller remembers about one object between reconciles. Losing it costs only requests. */
export interface Memory extends GaugeHolder {
  readonly uid: string;
  /** Failed and waiting reconciles in a row. */
  failures: number;
  waits: number;
  lastFailure?: string;
  /** The versions that the last reconciles wrote, whose events need not wake this object. */
  echoes: string[];
  /** Writes that the server stored differently from how they were sent, and need not be sent again. */
  settled?: Map<string, string>;
  /** Children that left a filtered cache: either deleted, or stripped of their labels. */
  departed?: { readonly kind: Kind; readonly metadata: StoredMeta }[];
  redactor?: Redactor;
  held?: Held;
}

const MAX_ECHOES = 256;

export function freshMemory(uid: string): Memory {
  return { uid, failures: 0, waits: 0, echoes: [] };
}

function versionOf({ metadata }: Stored): string {
  return `${metadata.uid}/${metadata.resourceVersion}`;
}

/** Call only for a write that is known to have made this very version. */
export function expectEcho(memory: Memory, written: Stored): void {
  if (memory.echoes.push(versionOf(written)) > MAX_ECHOES) memory.echoes.shift();
}

/** Whether an event is the echo of a write, which is then no longer expected. */
export function takeEcho(memory: Memory, object: Stored): boolean {
  const at = memory.echoes.indexOf(versionOf(object));
  if (at >= 0) memory.echoes.splice(at, 1);
  return at >= 0;
}
