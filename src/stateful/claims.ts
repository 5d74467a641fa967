import { PersistentVolumeClaim } from "../kinds/index.ts";
import type { Context } from "../runtime/context.ts";
import type { Stored } from "../wire/object.ts";
import type { Owning } from "./owning.ts";

/** A claim that a member should have. One that has `served` is the member's even if its labels are gone. */
export interface ExpectedClaim {
  readonly name: string;
  readonly served: boolean;
}

/**
 * This parent's volume claims, marked as `retain` says. An expected one is taken over from an earlier parent
 * of this name, and counts as absent only if the server itself says so.
 */
export async function holdClaims(
  ctx: Owning<typeof PersistentVolumeClaim> & Pick<Context, "labels">,
  expected: readonly ExpectedClaim[],
  { retain }: { readonly retain: boolean },
): Promise<Stored<PersistentVolumeClaim>[]> {
  const claims = await ctx.children(PersistentVolumeClaim);
  for (const { name, served } of expected) {
    const isCached = claims.some(({ metadata }) => metadata.name === name);
    const live = isCached ? undefined : await ctx.client.find(PersistentVolumeClaim, name);
    const isOurs = Object.entries(ctx.labels).every(([key, value]) => live?.metadata.labels?.[key] === value);
    if (live && (isOurs || served)) claims.push(live);
  }
  return Promise.all(
    claims.map(async (claim) => {
      const { name, labels, deletionTimestamp } = claim.metadata;
      // Should it vanish this instant, it must not come back bound to the volume that it had.
      const spec = { ...claim.spec, volumeName: undefined };
      return deletionTimestamp
        ? claim
        : ctx.create(PersistentVolumeClaim, { metadata: { name, labels }, spec }, { retain, adopt: true });
    }),
  );
}
