import type { Client } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import { installOrder } from "../../packaging/olm/kinds.ts";
import { identityOf } from "../../packaging/olm/render.ts";
import type { Kind } from "../../schema/kind.ts";
import type { AnyCrd } from "../../schema/openapi.ts";
import type { Stored } from "../../wire/object.ts";
import { sweepConditions } from "./apply/condition.ts";
import { isCrd, ownerName, ownerOf } from "./apply/marks.ts";
import { findObject, type Live, removeHooks, removeOwned } from "./apply/objects.ts";
import { servedKind } from "./plan/crds.ts";
import { lists } from "./plan/ownership.ts";
import { sweepBundles } from "./record/bundles.ts";
import { activeRevision, emptyRecord } from "./record/record.ts";
import { deleteRecord, writeRecord } from "./record/store.ts";
import type { Situation } from "./situation.ts";

/** How far an uninstall has come. */
export type Removal = { readonly waiting: string } | { readonly warnings: readonly string[] };

/**
 * Takes the next step of an uninstall. With `deleteData`, the objects of the operator's kinds go first, while it
 * still runs and can finalize them, and then their CRDs. It never waits, and may be cut off anywhere.
 */
export async function uninstall(client: Client, situation: Situation, deleteData: boolean): Promise<Removal> {
  let { record } = situation;
  if (!record.resourceVersion) return { warnings: [] };
  const crds: Live[] = [];
  for (const ref of record.objects.filter(isCrd))
    crds.push(...[(await findObject(client, ref)) ?? []].flat());
  const ours = crds.filter((crd) => ownerOf(crd) === ownerName(record));
  const { shared: ids = [], targets } = activeRevision(record) ?? {};
  // The record alone proves nothing: only another installation of this package can share, and never everywhere.
  const isKin = (crd: Live): boolean => !!targets?.length && !!ownerOf(crd)?.endsWith(`/${record.package}`);
  const shared = crds.filter((crd) => ids.includes(identityOf(crd)) && isKin(crd) && kindOf(crd).namespaced);
  if (deleteData) {
    const waiting = await deleteObjects(client, [...ours, ...shared], targets);
    if (waiting) return { waiting };
  }
  // First, since they may cover the record, and go before the Pods that answer them.
  await removeHooks(client, record, record.objects);
  if (!record.removing) record = await writeRecord(client, { ...record, removing: true });

  const warnings: string[] = [];
  for (const crd of ours) {
    const { name } = crd.metadata;
    const inUse = async (): Promise<boolean> =>
      situation.others.some((other) => lists(other, identityOf(crd))) ||
      (await objectsOf(client, crd, [])).length > 0;
    if (deleteData && !(await inUse())) await removeOwned(client, record, crd);
    else if (deleteData) warnings.push(`The CRD ${name} stays, since it is in use beyond this installation.`);
    else if ((crd as unknown as AnyCrd).spec.conversion?.strategy === "Webhook")
      warnings.push(
        `Until the operator is back, ${name} can be read only in the version that they are stored in.`,
      );
  }
  const parts = record.objects
    .filter((ref) => !isCrd(ref))
    .sort((a, b) => installOrder(b.kind) - installOrder(a.kind));
  for (const ref of parts) await removeOwned(client, record, ref);
  await sweepConditions(client, record);
  await sweepBundles(client, emptyRecord(record));
  await deleteRecord(client, record);
  return { warnings };
}

/** Deletes the objects in the operator's reach, and names what is still there. */
async function deleteObjects(
  client: Client,
  crds: readonly Live[],
  targets: readonly string[] | undefined,
): Promise<string | undefined> {
  const left: string[] = [];
  for (const crd of targets ? crds : []) {
    for (const object of await objectsOf(client, crd, targets ?? [])) {
      const { name, namespace, uid, deletionTimestamp } = object.metadata;
      const held =
        deletionTimestamp ||
        (await client
          .delete(kindOf(crd), name, { namespace, preconditions: { uid } })
          .catch((error: unknown) => {
            if (!isApiError(error, 404)) throw error;
          }));
      if (held) left.push(identityOf(object));
    }
  }
  if (left.length === 0) return undefined;
  return `${left[0]}${left.length > 1 ? ` and ${left.length - 1} more are` : " is"} being finalized`;
}

function kindOf(crd: Live): Kind {
  return servedKind(crd as unknown as AnyCrd);
}

async function objectsOf(client: Client, crd: Live, targets: readonly string[]): Promise<Stored[]> {
  const kind = kindOf(crd);
  const places =
    kind.namespaced && targets.length > 0
      ? targets.map((namespace) => ({ namespace }))
      : [{ allNamespaces: true }];
  try {
    const found = await Promise.all(
      places.map((place) => client.list(kind, { ...place, metadataOnly: true })),
    );
    return found.flatMap(({ items }) => items);
  } catch (error) {
    if (isApiError(error, "KindNotFound")) return [];
    throw error;
  }
}
