// Every instance holds the same data, so all volumes are kept at one size, which follows the fullest.
import type { PersistentVolumeClaimSpec } from "setpoint/kinds";
import { bytesOf, growClaim, grownSize, isAlmostFull, quantityOf } from "setpoint/stateful";
import { isStaying } from "../decide/facts.ts";
import type { PostgresCluster } from "../kinds/cluster.ts";
import { CLASS_ANNOTATION } from "../names.ts";
import type { Ctx } from "./context.ts";
import type { Sight } from "./observe.ts";

export interface Volume {
  readonly name: string;
  readonly claim: Sight["claims"][number];
  readonly capacity: number;
  readonly used: number;
}

export function volumesOf({ state, claims }: Sight): Volume[] {
  return state.members.filter(isStaying).flatMap(({ name, report }) => {
    const claim = claims.find(({ metadata }) => metadata.name === name);
    const capacity = bytesOf(claim?.status?.capacity?.storage ?? 0);
    const { disk, usage } = report ?? {};
    // A volume that is a folder of a larger file system shows that one's figures.
    const used = disk && disk.size <= 1.25 * capacity ? disk.used : (usage?.bytes ?? 0);
    return claim && capacity > 0 ? { name, claim, capacity, used } : [];
  });
}

function wantedSize({ spec }: PostgresCluster, sight: Sight): number {
  const sizes = volumesOf(sight).map(({ capacity, used }) => grownSize(spec.storage, capacity, used));
  // A store may grant more than it was asked for, which is no reason for the others to grow.
  const most = Math.max(bytesOf(spec.storage.size), bytesOf(spec.storage.maxSize ?? 0));
  return Math.min(Math.max(bytesOf(spec.storage.size), ...sizes), most);
}

export function claimSpecOf(cluster: PostgresCluster, sight: Sight): PersistentVolumeClaimSpec {
  return {
    accessModes: ["ReadWriteOnce"],
    storageClassName: cluster.spec.storage.className,
    resources: { requests: { storage: quantityOf(wantedSize(cluster, sight)) } },
  };
}

export function isUnfit({ metadata, spec }: Volume["claim"], cluster: PostgresCluster): boolean {
  const { className = "" } = cluster.spec.storage;
  return !spec?.volumeName && (metadata.annotations?.[CLASS_ANNOTATION] ?? className) !== className;
}

/** Grows each volume in place. A refusal is reported, and holds up nothing else. */
export async function tendVolumes(cluster: PostgresCluster, sight: Sight, ctx: Ctx): Promise<void> {
  const [size, volumes] = [wantedSize(cluster, sight), volumesOf(sight)];
  const notes: Record<"GrowthRefused" | "AlmostFull" | "Growing", string[]> = {
    GrowthRefused: [],
    AlmostFull: [],
    Growing: [],
  };
  for (const { name, claim, capacity, used } of volumes) {
    const refusal = await growClaim(ctx.client, claim, size);
    if (refusal) notes.GrowthRefused.push(`${name} cannot grow to ${quantityOf(size)}: ${refusal}`);
    else if (capacity < size) notes.Growing.push(`${name} is growing to ${quantityOf(size)}.`);
    else if (isAlmostFull(capacity, used))
      notes.AlmostFull.push(`${name} is over 70% full: raise storage.size or storage.maxSize.`);
  }
  const [reason, messages = []] = Object.entries(notes).find(([, each]) => each.length > 0) ?? [];
  const room = reason
    ? { status: reason === "Growing", reason, message: messages.join(" ") }
    : { status: true, reason: "HasRoom" };
  ctx.condition("StorageAvailable", volumes.length > 0 ? room : null);
  ctx.status({
    volumeSize: volumes.length > 0 ? quantityOf(Math.max(...volumes.map(({ capacity }) => capacity))) : null,
  });
}
