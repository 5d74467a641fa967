import { PersistentVolumeClaim } from "setpoint/kinds";
import { bytesOf, growClaim, grownSize, isAlmostFull, quantityOf } from "setpoint/stateful";
import { claimName, STORAGE_ANNOTATION } from "../names.ts";
import type { Ctx } from "./access.ts";
import type { Server } from "./observe.ts";
import { remove, storageMark } from "./stateful-set.ts";
import type { Parent } from "./workload.ts";

/** Grows each volume in place. A refusal is reported, and holds up nothing else. */
export async function tendVolumes(parent: Parent, servers: readonly Server[], ctx: Ctx): Promise<void> {
  const notes: Record<"GrowthRefused" | "AlmostFull" | "Growing", string[]> = {
    GrowthRefused: [],
    AlmostFull: [],
    Growing: [],
  };
  const capacities: number[] = [];
  for (const server of servers) {
    const name = claimName(server.name);
    const claim = await ctx.get(PersistentVolumeClaim, name);
    if (!claim || claim.metadata.deletionTimestamp) continue;
    if (claim.status?.phase !== "Bound") {
      // One that never got a volume holds nothing. The StatefulSet makes it again, from the mended spec.
      const mark = claim.metadata.annotations?.[STORAGE_ANNOTATION];
      if (server.isSetCurrent && !claim.spec?.volumeName && mark && mark !== storageMark(parent))
        await remove(ctx.client, PersistentVolumeClaim, claim.metadata);
      continue;
    }
    const capacity = bytesOf(claim.status.capacity?.storage ?? 0);
    const used = server.report?.usedBytes ?? 0;
    const wanted = grownSize(parent.spec.storage, capacity, used);
    capacities.push(capacity);
    if (wanted > capacity) {
      const refusal = await growClaim(ctx.client, claim, wanted);
      if (refusal) notes.GrowthRefused.push(`${name} cannot grow to ${quantityOf(wanted)}: ${refusal}`);
      else notes.Growing.push(`${name} is growing to ${quantityOf(wanted)}.`);
    } else if (isAlmostFull(capacity, used)) {
      const share = `${Math.round((100 * used) / capacity)}% of ${quantityOf(capacity)}`;
      notes.AlmostFull.push(`${name} holds ${share}: raise storage.maxSize, or keep less.`);
    }
  }
  const [reason, messages] = Object.entries(notes).find(([, each]) => each.length > 0) ?? [];
  const state = reason
    ? { status: reason === "Growing", reason, message: messages?.slice(0, 3).join(" ") }
    : { status: true, reason: "HasRoom" };
  ctx.condition("StorageAvailable", capacities.length > 0 ? state : null);
  ctx.status({ volumeSize: capacities.length > 0 ? quantityOf(Math.max(...capacities)) : null });
}
