import type { Family } from "../children/family.ts";
import type { Hook } from "../declaration.ts";
import type { Live, Setup } from "../setup.ts";
import { shownParent } from "../status.ts";
import type { Group } from "./related.ts";

/** The body of a call to the sync or the finalize hook. */
export function syncRequest(
  setup: Setup,
  hook: Hook,
  parent: Live,
  family: Family,
  related: readonly Group[],
): object {
  const shown = [...family.values()].filter(({ tie }) => tie !== "stray");
  const children = setup.children.map((rule) => ({
    kind: rule.kind,
    objects: shown.filter((member) => member.rule === rule).map(({ live }) => live),
  }));
  const [parentKey, childrenKey] =
    setup.type === "composite" ? ["parent", "children"] : ["object", "attachments"];
  return {
    controller: setup.source.value,
    [parentKey]: shownParent(setup, parent),
    [childrenKey]: grouped(hook, parent, children),
    related: grouped(hook, parent, related),
    finalizing: hook.name === "finalize",
  };
}

/** By "Kind.apiVersion", and then by name. Version 1 leaves out a namespace that is the parent's. */
function grouped({ version }: Hook, parent: Live, groups: readonly Group[]): object {
  const keyOf = ({ metadata: { namespace, name } }: Live): string =>
    !namespace || (version === "v1" && namespace === parent.metadata.namespace)
      ? name
      : `${namespace}/${name}`;
  return Object.fromEntries(
    groups.map(({ kind, objects }) => [
      `${kind.kind}.${kind.apiVersion}`,
      Object.fromEntries(objects.map((object) => [keyOf(object), object])),
    ]),
  );
}
