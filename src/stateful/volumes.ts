import type { Client } from "../client/api.ts";
import { isApiError } from "../client/errors.ts";
import { PersistentVolumeClaim } from "../kinds/index.ts";
import type { Context } from "../runtime/context.ts";
import { bytesOf, quantityOf } from "./quantities.ts";

/** Databases write a new copy before they delete the old, so the rest is no waste. */
const FULL = 0.7;
const STEP = 1.5;
const MI = 1024 ** 2;

function isAlmostFull(capacity: number, used: number): boolean {
  return used > capacity * FULL;
}

/**
 * The bytes that a volume should have: at least `size`, and half as much again once it is 70% full, up to
 * `maxSize`. It goes by what the volume was granted, so a request that is under way is not raised again.
 */
export function grownSize(
  { size, maxSize = size }: { readonly size: string; readonly maxSize?: string },
  capacity: number,
  used: number,
): number {
  const grown = isAlmostFull(capacity, used) ? Math.ceil((capacity * STEP) / MI) * MI : 0;
  return Math.max(capacity, bytesOf(size), Math.min(grown, bytesOf(maxSize)));
}

/** A volume claim, the bytes that it should have and, if it is known, the bytes that it holds. */
export interface VolumeNeed {
  readonly claim: PersistentVolumeClaim;
  readonly wanted: number;
  readonly used?: number;
}

const MOST_TOLD = 3;

/**
 * Grows each bound volume in place, and sets `status.volumeSize` and the condition `StorageAvailable`.
 * A refusal is reported there, and holds up nothing else.
 */
export async function growVolumes(
  ctx: Pick<Context, "client" | "condition"> & { status(fields: { volumeSize: string | null }): void },
  volumes: readonly VolumeNeed[],
): Promise<void> {
  const notes = { GrowthRefused: [] as string[], AlmostFull: [] as string[], Growing: [] as string[] };
  let largest = 0;
  for (const { claim, wanted, used = 0 } of volumes) {
    const name = claim.metadata?.name;
    const capacity = bytesOf(claim.status?.capacity?.storage ?? 0);
    if (capacity === 0) continue;
    largest = Math.max(largest, capacity);
    if (wanted > capacity) {
      const refusal = await growClaim(ctx.client, claim, wanted);
      if (refusal) notes.GrowthRefused.push(`${name} cannot grow to ${quantityOf(wanted)}: ${refusal}`);
      else notes.Growing.push(`${name} is growing to ${quantityOf(wanted)}.`);
    } else if (isAlmostFull(capacity, used)) {
      // No exact share, which would rewrite the status as the volume fills.
      notes.AlmostFull.push(
        `${name} holds over 70% of ${quantityOf(capacity)}: raise storage.size or storage.maxSize.`,
      );
    }
  }
  const [reason, messages = []] = Object.entries(notes).find(([, each]) => each.length > 0) ?? [];
  const room = reason
    ? { status: reason === "Growing", reason, message: messages.slice(0, MOST_TOLD).join(" ") }
    : { status: true, reason: "HasRoom" };
  ctx.condition("StorageAvailable", largest > 0 ? room : null);
  ctx.status({ volumeSize: largest > 0 ? quantityOf(largest) : null });
}

/** Resolves to the server's reason if it refuses. */
async function growClaim(
  client: Pick<Client, "patch">,
  { metadata, spec, status }: PersistentVolumeClaim,
  bytes: number,
): Promise<string | undefined> {
  const { name = "", namespace, resourceVersion, deletionTimestamp } = metadata ?? {};
  const sizes = [spec?.resources?.requests?.storage, status?.capacity?.storage];
  if (status?.phase !== "Bound" || deletionTimestamp || sizes.some((size) => bytesOf(size ?? 0) >= bytes))
    return undefined;
  const grown = {
    metadata: { resourceVersion },
    spec: { resources: { requests: { storage: quantityOf(bytes) } } },
  };
  try {
    await client.patch(PersistentVolumeClaim, name, grown, { namespace });
  } catch (error) {
    if (isApiError(error, 403, 422)) return error.status.message ?? error.message;
    // The change that conflicts wakes the reconcile again.
    if (!isApiError(error, 404, 409)) throw error;
  }
  return undefined;
}
