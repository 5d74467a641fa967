import { type Manifest, titleOf } from "../model.ts";
import type { Outcome } from "../plans/run.ts";
import { runsPods } from "../render/manifests.ts";
import type { Children } from "./children.ts";

/**
 * Deletes every object, and is complete once no Pod of theirs runs, since the next step may rewrite their volume.
 * It waits for nothing else: a claim, say, is held by a Pod that a later step may delete.
 */
export async function deleteAll(children: Children, objects: readonly Manifest[]): Promise<Outcome> {
  for (const object of objects) await children.delete(object);
  for (const object of objects.filter(runsPods)) {
    if (await children.find(object))
      return { state: "IN_PROGRESS", message: `${titleOf(object)}: It is being deleted` };
  }
  return { state: "COMPLETE" };
}
