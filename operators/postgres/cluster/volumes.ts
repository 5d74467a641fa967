// Every instance holds the same data, so all volumes are kept at one size, which follows the fullest.
import type { PersistentVolumeClaimSpec } from "setpoint/kinds";
import { bytesOf, grownSize, growVolumes, quantityOf } from "setpoint/stateful";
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

export function tendVolumes(cluster: PostgresCluster, sight: Sight, ctx: Ctx): Promise<void> {
  const wanted = wantedSize(cluster, sight);
  return growVolumes(
    ctx,
    volumesOf(sight).map(({ claim, used }) => ({ claim, wanted, used })),
  );
}
