import type { Client } from "../../../client/api.ts";
import { isApiError } from "../../../client/errors.ts";
import { Namespace } from "../../../kinds/index.ts";
import type { Bundle } from "../../../packaging/olm/bundle.ts";
import { isAddOn } from "../../../packaging/olm/kinds.ts";
import { identityOf, renderBundle } from "../../../packaging/olm/render.ts";
import { withMetadata } from "../../../runtime/children/intent.ts";
import { messageOf } from "../../../wire/errors.ts";
import type { UnknownObject } from "../../../wire/object.ts";
import { oneLine } from "../../../wire/text.ts";
import { inWebhooks } from "../plan/gains.ts";
import { activeRevision, type InstallRecord, type ObjectRef, type Revision } from "../record/record.ts";
import { certificatesFor } from "./certificates.ts";
import { ensureCondition } from "./condition.ts";
import { ailmentOf } from "./health.ts";
import { isCrd, isHook, marked, ownerName, ownerOf, refOf, wasWrittenBy } from "./marks.ts";
import { findObject, isInStep, put } from "./objects.ts";

export interface Synced {
  /** The objects that had to be written. */
  readonly written: readonly string[];
  /** Why an object could not be. Those after it were not tried, unless this is a repair. */
  readonly refusal?: string | undefined;
  /** Why a webhook on other people's kinds has to wait. */
  readonly deferral?: string | undefined;
}

/** Brings the cluster's objects in step with the record's active revision. If they are, it writes nothing. */
export async function sync(
  client: Client,
  record: InstallRecord,
  bundle: Bundle,
  now: number,
): Promise<Synced> {
  const { namespace, pending } = record;
  const { targets, env, shared } = activeRevision(record) as Revision;
  const certificates = await certificatesFor(client, namespace, bundle, now);
  const { uid } = (await client.get(Namespace, namespace)).metadata;
  const all = renderBundle(bundle, { namespace, targets, env, certificates: certificates.bySecret }).map(
    ({ object }) => object,
  );
  const crds = all.filter(isCrd);
  const written: string[] = [];
  let deferral: string | undefined;

  const step = async (object: UnknownObject): Promise<string | undefined> => {
    const id = identityOf(object);
    const live = await findObject(client, refOf(object));
    const owner = live && ownerOf(live);
    if (live && owner !== ownerName(record)) {
      if (shared.includes(id)) return undefined;
      const mayTake = pending?.adopted[id] === (owner ?? "") || (!owner && wasWrittenBy(record, live));
      if (!mayTake)
        return `${id} belongs to ${owner ? `the installation ${oneLine(owner)}` : "someone else"}`;
    }
    if (live?.metadata.deletionTimestamp) return `${id} is being deleted`;
    // Deleting the namespace must not leave webhooks and rights behind. CRDs hold data, so they stay.
    const outside = object.metadata?.namespace !== namespace && !isCrd(object);
    const ownerReferences = outside
      ? [{ apiVersion: "v1", kind: "Namespace", name: namespace, uid }]
      : undefined;
    const intent = withMetadata(marked(record, object), { ownerReferences });
    if (live && isInStep(record, intent, live)) return undefined;
    // With no Pod to answer, it would block other people's writes, and our own rollback.
    const mustWait =
      (!live || (pending && !certificates.renewing)) && inWebhooks([object, ...crds]).length > 0;
    if (mustWait) deferral ??= (await ailmentOf(client, all.map(refOf), ["Deployment"]))?.message;
    if (mustWait && deferral) return undefined;
    try {
      await put(client, record, intent, live);
      written.push(id);
    } catch (error) {
      // This is how the server reports a webhook that is down, and a value of the wrong type.
      if (isApiError(error, 500) && !isBlockedByOwn(error, all)) return refused(object, error);
      if (!isApiError(error, "KindNotFound") || !isAddOn(object.kind)) throw error;
    }
    return undefined;
  };

  await ensureCondition(client, record, bundle.name);
  let refusal: string | undefined;
  for (const object of certificates.renewing ? trustFirst(all) : all) {
    const problem = await step(object).catch((error: unknown) => {
      if (!isApiError(error, 400, 403, 404, 413, 422)) throw error;
      return refused(object, error);
    });
    refusal ??= problem;
    // In a change, what follows relies on it. In a renewal, no Pod may get a certificate that is not trusted.
    if (refusal && (pending || certificates.renewing)) break;
  }
  return { written, refusal, deferral };
}

function refused(object: UnknownObject, error: unknown): string {
  return `the cluster refuses ${identityOf(object)}: ${oneLine(messageOf(error), 600)}`;
}

/** Whether a request failed because the server could not call one of these webhook configurations. */
export function isBlockedByOwn(
  error: unknown,
  objects: readonly ObjectRef[] | readonly UnknownObject[],
): boolean {
  const webhook = isApiError(error, 500) && /failed calling webhook "([^"]+)"/.exec(error.message)?.[1];
  return objects.some((object) => isHook(object) && object.metadata?.name?.replace(/-\w+$/, "") === webhook);
}

function trustFirst(objects: readonly UnknownObject[]): UnknownObject[] {
  const trusts = (object: UnknownObject): boolean => isCrd(object) || isHook(object);
  return [...objects.filter(trusts), ...objects.filter((object) => !trusts(object))];
}
