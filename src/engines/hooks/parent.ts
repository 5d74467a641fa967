// Writes to the parent's metadata.
import { labelOf } from "../../wire/selector.ts";
import type { Answer, Marks } from "./protocol/answer.ts";
import type { Round } from "./setup.ts";

/** Sets the labels and annotations that a decorator's hook gave; null removes one. Resolves to whether any changed. */
export async function decorate({ ctx, kind, parent }: Round, answer: Answer): Promise<boolean> {
  const { name, uid } = parent.metadata;
  const changes = (field: "labels" | "annotations"): Marks | undefined => {
    const changed = Object.entries(answer[field]).filter(
      ([key, value]) => (labelOf(parent.metadata[field], key) ?? null) !== value,
    );
    return changed.length > 0 ? Object.fromEntries(changed) : undefined;
  };
  const [labels, annotations] = [changes("labels"), changes("annotations")];
  if (!labels && !annotations) return false;
  await ctx.client.patch(kind, name, { metadata: { uid, labels, annotations } });
  return true;
}
