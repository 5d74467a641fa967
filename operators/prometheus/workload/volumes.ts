import { PersistentVolumeClaim } from "setpoint/kinds";
import { bytesOf, grownSize, growVolumes, type VolumeNeed } from "setpoint/stateful";
import { claimName, STORAGE_ANNOTATION } from "../names.ts";
import type { Ctx } from "./access.ts";
import type { Server } from "./observe.ts";
import { remove, storageMark } from "./stateful-set.ts";
import type { Parent } from "./workload.ts";

export async function tendVolumes(parent: Parent, servers: readonly Server[], ctx: Ctx): Promise<void> {
  const volumes: VolumeNeed[] = [];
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
    volumes.push({ claim, used, wanted: grownSize(parent.spec.storage, capacity, used) });
  }
  await growVolumes(ctx, volumes);
}
