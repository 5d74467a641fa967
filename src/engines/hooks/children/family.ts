// Which objects are a parent's children.
import { keyOf } from "../../../cache/store.ts";
import { claimOf, controllerOf } from "../../../runtime/children/marks.ts";
import { TerminalError } from "../../../runtime/outcome.ts";
import { type Kind, resourceName } from "../../../schema/kind.ts";
import { isRecord } from "../../../wire/object.ts";
import { type Requirement, requirementsOf, satisfies } from "../../../wire/selector.ts";
import { labelSelector } from "../../files/index.ts";
import type { ChildRule } from "../declaration.ts";
import { type Live, type Round, reaches, type Setup } from "../setup.ts";
import { DECORATOR_ANNOTATION, MEMBERS_ANNOTATION, UID_LABEL } from "./marks.ts";

export interface Member {
  readonly rule: ChildRule;
  readonly live: Live;
  /** An orphan matches the selector and has no controller. A stray is owned, but not the hook's to see. */
  readonly tie: "child" | "orphan" | "stray";
}

/** By `identify`. */
export type Family = ReadonlyMap<string, Member>;

export function identify(
  kind: Kind,
  metadata: { readonly name: string; readonly namespace?: string },
): string {
  return `${resourceName(kind)} ${keyOf(metadata)}`;
}

/** What a composite's children must match. A decorator's attachments need no labels. */
export function selectorOf({ type, generateSelector }: Setup, parent: Live): Requirement[] {
  if (type === "decorator") return [];
  if (generateSelector) return requirementsOf({ [UID_LABEL]: parent.metadata.uid });
  const { data } = labelSelector.safeParse(isRecord(parent.spec) ? parent.spec.selector : undefined);
  const requirements = data ? requirementsOf(data) : [];
  if (requirements.length > 0) return requirements;
  throw new TerminalError(
    "InvalidSelector",
    "spec.selector must be a label selector with matchLabels or matchExpressions, unless the controller has generateSelector: true.",
  );
}

/** Writes nothing: an orphan is adopted only once the hook has answered well. */
export async function observe(round: Round, finalizing: boolean): Promise<Family> {
  const { setup, parent, ctx } = round;
  const selector = selectorIfAny(round, finalizing);
  const family = new Map<string, Member>();
  for (const rule of setup.children) {
    const { kind } = rule;
    for (const live of await ctx.children(kind)) {
      const { labels, annotations = {}, namespace } = live.metadata;
      if (MEMBERS_ANNOTATION in annotations) continue;
      // The runtime prunes only after a reconcile that does not wait, and a hook's children go when it says so.
      ctx.keep(kind, live);
      if (!reaches(round, namespace)) continue;
      const ours =
        setup.type === "composite"
          ? satisfies(labels, selector)
          : claimOf(live) !== undefined || annotations[DECORATOR_ANNOTATION] === setup.name;
      family.set(identify(kind, live.metadata), { rule, live, tie: ours ? "child" : "stray" });
    }
    // An owner reference cannot lead from a cluster-scoped object to a namespaced one.
    if (setup.type === "decorator" || finalizing || (parent.metadata.namespace && !kind.namespaced)) continue;
    for (const live of await ctx.list(kind, { labels: { matchExpressions: selector } })) {
      const id = identify(kind, live.metadata);
      if (!family.has(id) && (await isOrphan(round, live))) family.set(id, { rule, live, tie: "orphan" });
    }
  }
  return family;
}

/** A parent whose selector was never valid must still be able to go. */
export function selectorIfAny(
  { setup, parent }: Pick<Round, "setup" | "parent">,
  finalizing: boolean,
): Requirement[] {
  try {
    return selectorOf(setup, parent);
  } catch (error) {
    if (finalizing) return [];
    throw error;
  }
}

async function isOrphan(round: Round, live: Live): Promise<boolean> {
  const { ctx, kind, parent } = round;
  const { uid, namespace, labels, deletionTimestamp } = live.metadata;
  if (controllerOf(live) || deletionTimestamp || uid === parent.metadata.uid || !reaches(round, namespace))
    return false;
  const claim = claimOf(live);
  if (!claim) return true;
  // A retained or distant child has a parent but no owner reference.
  const kindLabel = "setpoint.dev/parent-kind";
  if (labels?.[kindLabel] !== ctx.labels[kindLabel] || claim.namespace !== parent.metadata.namespace)
    return false;
  return (await ctx.client.find(kind, claim.name, { metadataOnly: true }))?.metadata.uid !== claim.uid;
}
