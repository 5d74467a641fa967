import { pause } from "../wire/time.ts";
import type { ListWatchOptions } from "./list-watch.ts";
import { keyOf } from "./store.ts";
import { hasReached, isOrdered } from "./version.ts";

/** A watch that is further behind than this may be stuck, and a list is the quicker way. */
const PATIENCE = 250;

/**
 * Waits for a watch to deliver all that happened before the call, and resolves to whether it has.
 * A quiet watch never reaches the collection's own version, so this compares with a list of metadata.
 */
export async function untilCaughtUp(
  { client, kind, select, mirror }: ListWatchOptions,
  signal: AbortSignal,
): Promise<boolean> {
  const before = mirror.version;
  const listed = await client.list(kind, { ...select, metadataOnly: true, signal }).catch(() => undefined);
  // A server that is behind the mirror has had its etcd restored.
  if (!listed || !isOrdered(before) || !hasReached(listed.resourceVersion, before)) return false;
  const versions = new Map(listed.items.map(({ metadata }) => [keyOf(metadata), metadata.resourceVersion]));
  let behind = [...new Set([...versions.keys(), ...mirror.store.keys()])];
  for (const deadline = performance.now() + PATIENCE; ; await pause(10, signal)) {
    if (hasReached(mirror.version, listed.resourceVersion)) return true;
    behind = behind.filter((key) => mirror.store.get(key)?.metadata.resourceVersion !== versions.get(key));
    if (behind.length === 0) return true;
    if (signal.aborted || performance.now() > deadline) return false;
  }
}
