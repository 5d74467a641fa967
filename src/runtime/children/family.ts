import { keyOf } from "../../cache/store.ts";
import type { View } from "../../cache/view.ts";
import { isApiError } from "../../client/errors.ts";
import { type Kind, resourceName } from "../../schema/kind.ts";
import { merged, type ObjectMeta, type Stored } from "../../wire/object.ts";
import type { RemovalOptions } from "../context.ts";
import { ReconcileError } from "../outcome.ts";
import type { Pass } from "../pass/pass.ts";
import {
  ADOPT_ANNOTATION,
  BY_PARENT,
  type Claim,
  claimOf,
  controllerOf,
  formatClaim,
  isChildOf,
  OPERATOR_LABEL,
  PARENT_ANNOTATION,
  type Policy,
} from "./marks.ts";

export function isOurs({ parent, wiring, tenancy }: Pass, object: Stored): boolean {
  return isChildOf(object, parent.metadata.uid, wiring.manager) && tenancy.reaches(object.metadata.namespace);
}

export function cachedChildren(
  pass: Pass,
  view: View,
  wanted: (key: string) => boolean = () => true,
): Stored[] {
  return view
    .group(BY_PARENT, pass.parent.metadata.uid, wanted)
    .filter((child) => wanted(keyOf(child.metadata)) && isOurs(pass, child));
}

/** The garbage collector takes a child whose owner is in another namespace for an orphan, and deletes it. */
export function isDistant({ parent }: Pass, childNamespace: string | undefined): boolean {
  return parent.metadata.namespace !== undefined && parent.metadata.namespace !== childNamespace;
}

/** The metadata with this parent's labels, claim and, where it belongs, owner reference. */
export function marked(pass: Pass, metadata: ObjectMeta, policy: Policy): ObjectMeta {
  const { operator, controller, manager } = pass.wiring;
  const { uid, namespace, name } = pass.parent.metadata;
  const { apiVersion, kind } = controller.kind;
  const owners = (metadata.ownerReferences ?? []).filter((owner) => owner.uid !== uid);
  if (policy !== "retained" && !isDistant(pass, metadata.namespace)) {
    owners.push({ apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true });
  }
  return {
    labels: merged(merged(metadata.labels, pass.labels), { [OPERATOR_LABEL]: operator.name }),
    annotations: merged(metadata.annotations, {
      [PARENT_ANNOTATION]: formatClaim({ manager, uid, namespace, name }),
    }),
    ownerReferences: owners.length > 0 ? owners : undefined,
  };
}

/** Throws unless the object may become this parent's child. */
export async function demandAdoptable(pass: Pass, kind: Kind, object: Stored, adopt: boolean): Promise<void> {
  const { name, namespace, annotations } = object.metadata;
  const parent = pass.parent.metadata;
  const owner = controllerOf(object);
  const claim = claimOf(object);
  const refuse = (why: string): never => {
    throw new ReconcileError("NotOwned", `${kind.kind} "${name}" already exists and ${why}`);
  };
  if (owner && owner.kind === pass.parent.kind && owner.name === parent.name && owner.uid !== parent.uid) {
    refuse(`belongs to an earlier ${owner.kind} of this name. Waiting for it to be deleted.`);
  }
  if (owner) refuse(`is controlled by ${owner.kind} "${owner.name}". Rename one of them.`);
  if (annotations?.[ADOPT_ANNOTATION] === parent.uid) return;
  // Of another controller's parents we cannot tell which are gone, so only a person may hand their children over.
  const held = claim && (claim.manager !== pass.wiring.manager || (await exists(pass, claim)));
  if (adopt && !held) return;
  const whose = held
    ? `was made for "${claim.name}" by ${claim.manager}`
    : claim
      ? "was kept from an earlier parent"
      : "was made by someone else";
  const command = `kubectl annotate ${resourceName(kind)} ${name}${namespace ? ` -n ${namespace}` : ""} --overwrite`;
  refuse(`${whose}. Delete it, or hand it over: ${command} ${ADOPT_ANNOTATION}=${parent.uid}`);
}

/** A parent may be missing from the cache only because it is outside the selector, or in another replica's share. */
async function exists({ wiring: { primary, controller }, client }: Pass, claim: Claim): Promise<boolean> {
  const { uid, name, namespace } = claim;
  if (primary.get(claim)?.metadata.uid === uid || !primary.spans(namespace)) return true;
  return (await client.find(controller.kind, name, { namespace, metadataOnly: true }))?.metadata.uid === uid;
}

/** Deletes that very object. Pruning spares one that has changed, for the reconcile that this causes to judge. */
export async function remove(
  pass: Pass,
  kind: Kind,
  object: Stored,
  action: "deleted" | "pruned",
  { foreground }: RemovalOptions = {},
): Promise<void> {
  const { name, namespace, uid, resourceVersion, deletionTimestamp } = object.metadata;
  if (deletionTimestamp) return;
  const preconditions = action === "pruned" ? { uid, resourceVersion } : { uid };
  const propagationPolicy = foreground ? "Foreground" : "Background";
  try {
    await pass.client.delete(kind, name, { namespace, preconditions, propagationPolicy });
    pass.wrote(action, object, false);
  } catch (error) {
    if (!isApiError(error, 404, 409)) throw error;
    if (error.code === 404) pass.wiring.cache.forget(kind, object.metadata);
    else {
      const live = (await pass.wiring.cache.refresh(kind, object.metadata, pass.client))?.metadata;
      // A conflict that no precondition explains has left the object there, and no later reconcile may come.
      if (live?.uid === uid && (action === "deleted" || live.resourceVersion === resourceVersion))
        throw error;
    }
  }
  pass.memory.settled?.delete(uid);
}

/** Sets a child's marks and nothing else. Resolves to `undefined` if it has changed or gone. */
export async function remark(
  pass: Pass,
  kind: Kind,
  child: Stored,
  marks: ObjectMeta,
): Promise<Stored | undefined> {
  const { name, namespace, resourceVersion } = child.metadata;
  try {
    const reply = await pass.client.patch(
      kind,
      name,
      { metadata: { ...marks, resourceVersion } },
      { namespace },
    );
    pass.wrote("repaired", reply, reply.metadata.resourceVersion !== resourceVersion, {
      before: child,
      sides: [{ metadata: child.metadata }, { metadata: reply.metadata }],
    });
    return reply;
  } catch (error) {
    if (isApiError(error, 404, 409)) return undefined;
    throw error;
  }
}

/** Brings back into the cache the children that left it only because someone removed our label. */
export async function recallDeparted(pass: Pass): Promise<void> {
  const { cache, operator } = pass.wiring;
  const departed = pass.memory.departed ?? [];
  for (let next = departed[0]; next; next = departed[0]) {
    const live = await cache.refresh(next.kind, next.metadata, pass.client);
    if (live && isOurs(pass, live) && live.metadata.labels?.[OPERATOR_LABEL] !== operator.name) {
      if (!(await remark(pass, next.kind, live, { labels: { [OPERATOR_LABEL]: operator.name } })))
        throw contended(next.kind, live.metadata.name);
    }
    departed.shift();
  }
}

export function contended(kind: Kind, name: string): ReconcileError {
  return new ReconcileError("Conflict", `${kind.kind} "${name}" kept changing while it was being written.`);
}
