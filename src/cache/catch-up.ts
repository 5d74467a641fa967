import type { ListConsumer } from "../client/api.ts";
import type { Stored } from "../wire/object.ts";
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
  const versions = new Map<string, string>();
  const consumer: ListConsumer<Stored> = {
    item: ({ metadata }) => versions.set(keyOf(metadata), metadata.resourceVersion),
    restart: () => versions.clear(),
  };
  const listed = await client
    .listEach(kind, { ...select, metadataOnly: true, signal }, consumer)
    .catch(() => undefined);
  // A server that is behind the mirror has had its etcd restored.
  if (listed === undefined || !isOrdered(before) || !hasReached(listed, before)) return false;
  let behind = [...new Set([...versions.keys(), ...mirror.store.keys()])];
  for (const deadline = performance.now() + PATIENCE; ; await pause(10, signal)) {
    if (hasReached(mirror.version, listed)) return true;
    behind = behind.filter((key) => mirror.store.head(key)?.metadata.resourceVersion !== versions.get(key));
    if (behind.length === 0) return true;
    if (signal.aborted || performance.now() > deadline) return false;
  }
}
