import type { Client } from "../../../client/api.ts";
import { isApiError } from "../../../client/errors.ts";
import { pointerTo } from "../../../runtime/seeing/diff.ts";
import type { Stored, UnknownObject } from "../../../wire/object.ts";
import { ignore } from "../../crds.ts";
import type { Address } from "../world/observer.ts";

const REPLACER = "setpoint-verify-replace";

/** Applies one of the scenario's objects, so that a field which it had in the `earlier` step is removed. */
export async function applyAsUser(
  client: Client,
  address: Address,
  object: UnknownObject,
  earlier?: UnknownObject,
): Promise<Stored> {
  const stored = await applyOrReplace(client, address, object);
  // The server records no owner for an empty list with keys, so no apply takes it away again.
  const left = leftovers(earlier?.spec, object.spec, (stored as UnknownObject).spec, ["spec"]);
  if (left.length === 0) return stored;
  const patch = left.map((path) => ({ op: "remove", path: pointerTo(path) }));
  return client.patch(address.kind, address.name, patch, { namespace: address.namespace });
}

/** The paths of what was dropped and is still stored, though it holds nothing. */
function leftovers(
  earlier: unknown,
  now: unknown,
  stored: unknown,
  path: readonly string[],
): (readonly string[])[] {
  if (!isNested(earlier) || !isNested(stored)) return [];
  if (now === undefined) return isHollow(stored) ? [path] : [];
  if (!isNested(now)) return [];
  // An item of a list is known by its place only while the list still has one there.
  const keys = Object.keys(Array.isArray(now) ? now : earlier);
  return keys.flatMap((key) => leftovers(earlier[key], now[key], stored[key], [...path, key]));
}

function isNested(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === "object" && value !== null;
}

function isHollow(value: unknown): boolean {
  return Array.isArray(value) ? value.length === 0 : isNested(value) && Object.values(value).every(isHollow);
}

async function applyOrReplace(
  client: Client,
  { kind, namespace, name }: Address,
  object: UnknownObject,
): Promise<Stored> {
  // An object that was saved from a cluster carries marks that belong to that one.
  const { uid: _uid, resourceVersion: _version, managedFields: _fields, ...metadata } = object.metadata ?? {};
  const apply = (): Promise<Stored> =>
    client.apply(kind, { ...object, metadata: { ...metadata, name, namespace } });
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
