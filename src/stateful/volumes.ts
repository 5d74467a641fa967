import type { Client } from "../client/api.ts";
import { isApiError } from "../client/errors.ts";
import { PersistentVolumeClaim } from "../kinds/index.ts";
import { SetpointError } from "../wire/errors.ts";

const BINARY = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const QUANTITY = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:([KMGTPE]i)|[eE]([+-]?\d+)|([numkMGTPE]))?$/;

/** A quantity such as "1.5Gi" in bytes, rounded up. */
export function bytesOf(quantity: string | number): number {
  return scaled(quantity, 0);
}

/** A quantity such as "0.5" or "250m" in thousandths, rounded up. */
export function millisOf(quantity: string | number): number {
  return scaled(quantity, 3);
}

function scaled(quantity: string | number, places: number): number {
  const [, amount, binary = "", exponent = 0, decimal = ""] = QUANTITY.exec(String(quantity)) ?? [];
  if (!amount) throw new SetpointError(`${JSON.stringify(quantity)} is not a quantity such as "8Gi".`);
  const power = places + Number(exponent) + 3 * (DECIMAL.indexOf(decimal) - DECIMAL.indexOf(""));
  return Math.ceil(Number(`${amount}e${power}`) * 1024 ** BINARY.indexOf(binary));
}

/** Bytes as an exact quantity, in the largest binary unit that divides them. */
export function quantityOf(bytes: number): string {
  const unit = bytes === 0 ? 0 : BINARY.findLastIndex((_, power) => bytes % 1024 ** power === 0);
  return `${bytes / 1024 ** unit}${BINARY[unit]}`;
}

/** Databases write a new copy before they delete the old, so the rest is no waste. */
const FULL = 0.7;
const STEP = 1.5;
const MI = 1024 ** 2;

/** Whether a volume is over 70% full, at which `grownSize` grows it. */
export function isAlmostFull(capacity: number, used: number): boolean {
  return used > capacity * FULL;
}

/**
 * The bytes that a volume should have: at least `size`, and half as much again once it is almost full, up to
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

/** Grows a bound claim to at least this size. Resolves to the server's reason if it refuses. */
export async function growClaim(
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
