// Helm forgets the objects of hooks. These make them go with their resource, and never block a retry.
import { isApiError } from "../../../client/errors.ts";
import type { Kind } from "../../../schema/kind.ts";
import type { ObjectMeta, Stored, UnknownObject } from "../../../wire/object.ts";
import { pause } from "../../../wire/time.ts";
import type { GatewayRequest } from "../../gateway/index.ts";
import { HOOK } from "../../programs/chart.ts";
import type { Site } from "./site.ts";

/** Whether an object is meant to outlive its release. */
export function isKept(metadata: ObjectMeta | undefined): boolean {
  return metadata?.annotations?.["helm.sh/resource-policy"]?.trim().toLowerCase() === "keep";
}

/** Helm never deletes a hook's object, so the data in these stays. */
function outlivesRelease({ plural }: Kind, metadata: ObjectMeta | undefined): boolean {
  return (
    isKept(metadata) || /^(persistentvolume(claim)?s|namespaces|customresourcedefinitions)$/.test(plural)
  );
}

/** A hook's object as it is to be made. */
export async function prepareHook(
  site: Site,
  request: GatewayRequest,
  hook: UnknownObject,
): Promise<UnknownObject> {
  const { kind, namespace } = request;
  const metadata = { ...hook.metadata, labels: { ...hook.metadata?.labels, ...site.ctx.labels } };
  if (outlivesRelease(kind, metadata)) return { ...hook, metadata };
  const policy = metadata.annotations?.["helm.sh/hook-delete-policy"];
  if (policy !== undefined && !policy.includes("before-hook-creation")) await clearWay(site, request);
  const { apiVersion, kind: parentKind, metadata: parent } = site.parent;
  // While its owner is deleted in the foreground, a dependent is collected before it has run.
  if (namespace !== site.namespace || parent.finalizers?.includes("foregroundDeletion"))
    return { ...hook, metadata };
  const owner = { apiVersion, kind: parentKind, name: parent.name, uid: parent.uid };
  return {
    ...hook,
    metadata: { ...metadata, ownerReferences: [...(metadata.ownerReferences ?? []), owner] },
  };
}

/** Removes what a failed or interrupted run left under the hook's name. */
async function clearWay(site: Site, { kind, name, namespace }: GatewayRequest): Promise<void> {
  if (!name) return;
  const find = (): Promise<Stored | undefined> =>
    site.ctx.client.find(kind, name, { namespace, metadataOnly: true });
  const left = await find();
  if (!left || !site.isLabelled(left.metadata) || !left.metadata.annotations?.[HOOK]) return;
  await remove(site, kind, left);
  const deadline = performance.now() + site.blueprint.timeout;
  while ((await find()) && performance.now() < deadline) await pause(250, site.ctx.signal);
}

/** Removes the hooks' objects that the garbage collector may not reach. */
export async function removeHooks(site: Site): Promise<void> {
  const { blueprint, ctx } = site;
  const { otherNamespaces: others } = blueprint;
  const near = site.parent.metadata.finalizers?.includes("foregroundDeletion") ? [site.namespace] : [];
  for (const kind of blueprint.kinds.filter((each) => ctx.serves(each))) {
    const places = !kind.namespaced || others === "all" ? [undefined] : [...near, ...others];
    for (const namespace of places) {
      const where = { namespace, allNamespaces: !namespace, labels: ctx.labels, metadataOnly: true };
      // An operator that is kept to some namespaces may not list in all.
      const found = await ctx.client.list(kind, where).catch((error: unknown) => {
        if (!isApiError(error, 403)) throw error;
      });
      for (const each of found?.items ?? [])
        if (each.metadata.annotations?.[HOOK] && !outlivesRelease(kind, each.metadata))
          await remove(site, kind, each);
    }
  }
}

/** Deletes that very object, if it is still there. */
export async function remove(
  { ctx }: Site,
  kind: Kind,
  { metadata }: Pick<Stored, "metadata">,
): Promise<void> {
  const { name, namespace, uid } = metadata;
  await ctx.client.delete(kind, name, { namespace, preconditions: { uid } }).catch((error: unknown) => {
    if (!isApiError(error, 404)) throw error;
  });
}
