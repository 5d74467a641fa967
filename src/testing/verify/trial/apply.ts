import type { Client } from "../../../client/api.ts";
import { isApiError } from "../../../client/errors.ts";
import type { Stored, UnknownObject } from "../../../wire/object.ts";
import { ignore } from "../../crds.ts";
import type { Address } from "../world/observer.ts";

const REPLACER = "setpoint-verify-replace";

/** Applies one of the scenario's objects, so that a field which it no longer has is removed. */
export async function applyAsUser(
  client: Client,
  { kind, namespace, name }: Address,
  object: UnknownObject,
): Promise<Stored> {
  // An object that was saved from a cluster carries marks that belong to that one.
  const { uid: _uid, resourceVersion: _version, managedFields: _fields, ...metadata } = object.metadata ?? {};
  const apply = (): Promise<Stored> =>
    client.apply(kind, { ...object, metadata: { ...metadata, namespace } });
  try {
    return await apply();
  } catch (error) {
    // When an apply takes the last field from an object, the server makes it null and then refuses that.
    const emptied = isApiError(error, 422) && error.message.includes('must be of type object: "null"');
    if (!emptied || !object.spec || !(await client.find(kind, name, { namespace }))) throw error;
    const patch = [{ op: "replace", path: "/spec", value: object.spec }];
    await client.patch(kind, name, patch, { namespace, fieldManager: REPLACER });
    return withoutReplacer(client, { kind, namespace, name }, await apply());
  }
}

/** A field that it still shared would not go when a later step drops it. */
async function withoutReplacer(client: Client, address: Address, stored: Stored): Promise<Stored> {
  const { kind, namespace, name } = address;
  const { resourceVersion, managedFields: all = [] } = stored.metadata;
  const managedFields = all.filter(({ manager }) => manager !== REPLACER);
  const patched = await client
    .patch(kind, name, { metadata: { resourceVersion, managedFields } }, { namespace })
    .catch(ignore(409));
  return patched ?? withoutReplacer(client, address, await client.get(kind, name, { namespace }));
}
