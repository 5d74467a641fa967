import type { Client } from "../../../client/api.ts";
import { isApiError } from "../../../client/errors.ts";
import type { Rendered } from "../../../packaging/olm/placement.ts";
import { renderBundle } from "../../../packaging/olm/render.ts";
import { hasIntent, isHook, marked, ownerName, ownerOf, refOf } from "../apply/marks.ts";
import { findObject } from "../apply/objects.ts";
import { storedBundle } from "../record/bundles.ts";
import type { InstallRecord } from "../record/record.ts";
import { gainsOf } from "./gains.ts";

/**
 * What `after`, or a return to the recorded revisions, would newly allow. The install namespace can write the
 * record, so of what that says is installed, only the roles and webhooks that are really there count as held.
 */
export async function newPermissionsOf(
  client: Client,
  record: InstallRecord,
  after: readonly Rendered[],
): Promise<string[]> {
  const { namespace } = record;
  const recorded: Rendered[][] = [];
  for (const revision of [record.pending?.revision ?? [], record.current ?? []].flat()) {
    const { targets, env } = revision;
    recorded.push(renderBundle(await storedBundle(client, record, revision), { namespace, targets, env }));
  }
  const held: Rendered[] = [];
  for (const each of recorded[0] ?? []) if (await isInForce(client, record, each)) held.push(each);
  return [...new Set([after, ...recorded].flatMap((objects) => gainsOf(held, objects, namespace)))];
}

async function isInForce(client: Client, record: InstallRecord, { object }: Rendered): Promise<boolean> {
  if (!isHook(object) && !/Role(Binding)?$/.test(object.kind)) return true;
  const live = await findObject(client, refOf(object)).catch((error: unknown) =>
    isApiError(error, 403) ? undefined : Promise.reject(error),
  );
  // A webhook's hash covers its certificate, which a plan does not have.
  return (
    !!live && (isHook(object) ? ownerOf(live) === ownerName(record) : hasIntent(live, marked(record, object)))
  );
}
