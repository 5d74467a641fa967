import { groupBy, textAt } from "../fields.ts";
import { containersOf, itemsOf, type Part, partOf, workloadsIn } from "../workloads.ts";
import type { Audited, Hit } from "./catalog.ts";

const DIGEST = /@sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})$/;

/** Those of containers, and those that the operator is told to run, by OLM's convention. */
function imagesOf(pod: Part): Part[] {
  return containersOf(pod).flatMap((container) => [
    partOf(container, "image"),
    ...itemsOf(container, "env")
      .filter(({ value }) => textAt(value, "name")?.startsWith("RELATED_IMAGE_"))
      .map((variable) => partOf(variable, "value")),
  ]);
}

export function checkImages({ objects }: Audited): Hit[] {
  return workloadsIn(objects).flatMap((pod) =>
    [...groupBy(imagesOf(pod), ({ value }) => textAt(value)?.trim())].flatMap(
      ([image, [{ path }]]): Hit[] => {
        if (!image || DIGEST.test(image)) return [];
        // A colon before the last slash belongs to the registry's port.
        const tag = image.slice(image.lastIndexOf("/") + 1).split(":")[1];
        const floats = !tag || /^(latest|main|master|nightly|edge|stable|dev|devel)$/.test(tag);
        const how = floats ? "follows whatever was pushed last" : "is named by a tag alone";
        const message = `The image ${image} ${how}.`;
        return [
          { rule: "unpinned-image", severity: floats ? "medium" : "low", object: pod.object, path, message },
        ];
      },
    ),
  );
}
