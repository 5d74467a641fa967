import { type Index, keyOf } from "../../cache/store.ts";
import type { Kind } from "../../schema/kind.ts";
import { labelValue } from "../../wire/names.ts";
import type { OwnerReference, Stored } from "../../wire/object.ts";
import type { Labels } from "../../wire/selector.ts";

// These names and their formats are stored in users' clusters: see docs/stored-formats.md.
export const OPERATOR_LABEL = "setpoint.dev/operator";
export const PARENT_ANNOTATION = "setpoint.dev/parent";
export const INTENT_ANNOTATION = "setpoint.dev/intent";
export const ADOPT_ANNOTATION = "setpoint.dev/adopt";
export const PAUSE_ANNOTATION = "setpoint.dev/paused";

/** "applied" children are pruned; "created" ones go with the parent; "retained" ones outlive it. */
export type Policy = "applied" | "created" | "retained";

/** Who made a child, and for which parent. */
export interface Claim {
  /** "<operator>/<controller>", which is also the field manager. */
  readonly manager: string;
  readonly uid: string;
  readonly namespace?: string;
  readonly name: string;
}

/** They hold no UID, so that a restored parent can adopt a workload whose selector cannot change. */
export function parentLabels({ kind, group }: Kind, { metadata: { name, namespace } }: Stored): Labels {
  const labels: Record<string, string> = {
    "setpoint.dev/parent-kind": labelValue(group ? `${kind}.${group}` : kind),
    "setpoint.dev/parent-name": labelValue(name),
  };
  if (namespace) labels["setpoint.dev/parent-namespace"] = namespace;
  return Object.freeze(labels);
}

export function formatClaim({ manager, uid, namespace = "", name }: Claim): string {
  return `${manager}/${uid}/${namespace}/${name}`;
}

export function controllerOf({ metadata }: Stored): OwnerReference | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}

/** A controller reference overrules the annotation, which Deployments copy to their ReplicaSets. */
export function claimOf(child: Stored): Claim | undefined {
  const [operator, controller, uid, namespace, name] =
    child.metadata.annotations?.[PARENT_ANNOTATION]?.split("/") ?? [];
  if (!uid || !name || (controllerOf(child)?.uid ?? uid) !== uid) return undefined;
  return { manager: `${operator}/${controller}`, uid, namespace: namespace || undefined, name };
}

/** The key of the parent that a child belongs to, if that is one of this manager's objects of this kind. */
export function parentKeyOf(child: Stored, kind: Kind, manager: string): string | undefined {
  const claim = claimOf(child);
  if (claim) return claim.manager === manager ? keyOf(claim) : undefined;
  const owner = controllerOf(child);
  if (owner?.kind !== kind.kind) return undefined;
  return keyOf({ namespace: kind.namespaced ? child.metadata.namespace : undefined, name: owner.name });
}

export function policyOf({ metadata }: Stored): string | undefined {
  return metadata.annotations?.[INTENT_ANNOTATION]?.split(":")[0];
}

export const BY_PARENT: Index = {
  name: "parent",
  groupOf: (child) => controllerOf(child)?.uid ?? claimOf(child)?.uid,
};

/** Whether it is this parent's child, and not one that another controller made for the same parent. */
export function isChildOf(child: Stored, parentUid: string, manager: string): boolean {
  return BY_PARENT.groupOf(child) === parentUid && (claimOf(child)?.manager ?? manager) === manager;
}

/** A copy that someone made of a child carries its marks, but none of our writes. */
export function wasWrittenBy({ metadata }: Stored, manager: string): boolean {
  return metadata.managedFields?.some((entry) => entry.manager === manager) ?? false;
}
