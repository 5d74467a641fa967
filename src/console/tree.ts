// A resource's children and theirs, by owner references and by the labels of retained children. Pure.
import { parentLabels } from "../runtime/children/marks.ts";
import type { Kind } from "../schema/kind.ts";
import type { Stored } from "../wire/object.ts";
import type { Labels } from "../wire/selector.ts";
import type { Branch } from "./model.ts";

export interface Parentage {
  /** What its children would know it by. */
  readonly names: readonly string[];
  readonly parents: readonly string[];
}

export interface Relative extends Parentage {
  readonly summary: Omit<Branch, "children">;
}

const MOST = 500;

function nameIn(labels: Labels = {}): string[] {
  const parts = ["kind", "namespace", "name"].map((part) => labels[`setpoint.dev/parent-${part}`]);
  return parts[0] ? [parts.join(" ")] : [];
}

export function parentageOf(kind: Kind, object: Stored): Parentage {
  const { uid, labels, ownerReferences = [] } = object.metadata;
  const owners = ownerReferences.map((each) => each.uid);
  return {
    names: [uid, ...nameIn(parentLabels(kind, object))],
    parents: owners.length > 0 ? owners : nameIn(labels),
  };
}

export function treeOf(root: Parentage, all: readonly Relative[]): { children: Branch[]; uids: Set<string> } {
  const byParent = new Map<string, Relative[]>();
  for (const each of all)
    for (const parent of each.parents) if (!byParent.get(parent)?.push(each)) byParent.set(parent, [each]);
  // Owners can form a ring.
  const uids = new Set(root.names.slice(0, 1));
  const below = ({ names }: Parentage): Branch[] =>
    names
      .flatMap((name) => byParent.get(name) ?? [])
      .filter(({ names: [uid = ""] }) => uids.size <= MOST && !uids.has(uid) && uids.add(uid))
      .map((each) => ({ ...each.summary, children: below(each) }))
      .sort((a, b) => `${a.kind} ${a.name}`.localeCompare(`${b.kind} ${b.name}`, "en", { numeric: true }));
  return { children: below(root), uids };
}
