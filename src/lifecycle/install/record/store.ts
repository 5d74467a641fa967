// Reads and writes records in the cluster.
import type { Client } from "../../../client/api.ts";
import { isApiError } from "../../../client/errors.ts";
import { kind, type ObjectOf } from "../../../schema/kind.ts";
import { SetpointError } from "../../../wire/errors.ts";
import { stringifyJson } from "../../../wire/json.ts";
import { childName } from "../../../wire/names.ts";
import { isRecord } from "../../../wire/object.ts";
import { ifServed, serve } from "../own-kinds.ts";
import { emptyRecord, type InstallRecord, type Revision, type Site } from "./record.ts";

/** A kind of its own, since the record steers an installer's rights, and many may write a ConfigMap. */
export const StoredRecord = kind({
  apiVersion: "lifecycle.setpoint.dev/v1",
  kind: "InstallRecord",
  plural: "installrecords",
  namespaced: true,
});

const FORMAT = 1;

/** Adds the kind that holds records, if the cluster lacks it. */
export function serveRecords(client: Client): Promise<void> {
  return serve(client, StoredRecord, [{ name: StoredRecord.version, storage: true }]);
}

/** The record of a package in a namespace, or an empty one if it is not installed. */
export async function readRecord(client: Client, site: Site): Promise<InstallRecord> {
  const name = childName(site.package);
  const stored = await ifServed(client.get(StoredRecord, name, { namespace: site.namespace }));
  if (!stored) return emptyRecord(site);
  const record = decode(stored);
  if (record) return record;
  throw new SetpointError(
    `The InstallRecord ${site.namespace}/${name} is damaged, or from a newer Setpoint: upgrade Setpoint, restore it, or delete it and install again.`,
  );
}

/** The records of one namespace, or of all. Damaged ones are left out. */
export async function listRecords(client: Client, namespace?: string): Promise<InstallRecord[]> {
  const found = await ifServed(client.list(StoredRecord, { namespace, allNamespaces: !namespace }));
  return found?.items.flatMap((stored) => decode(stored) ?? []) ?? [];
}

/** Stores the record, unless someone else has written it since it was read. */
export async function writeRecord(client: Client, record: InstallRecord): Promise<InstallRecord> {
  const { resourceVersion, namespace, ...content } = record;
  const object = {
    metadata: { name: childName(record.package), namespace, resourceVersion },
    // As text, since the server would reorder the keys.
    json: stringifyJson({ format: FORMAT, ...content }),
  };
  const create = async (): Promise<ObjectOf<typeof StoredRecord>> =>
    (await ifServed(client.create(StoredRecord, object))) ??
    serveRecords(client).then(() => client.create(StoredRecord, object));
  try {
    const { metadata } = await (resourceVersion ? client.update(StoredRecord, object) : create());
    return {
      ...(JSON.parse(stringifyJson(record)) as InstallRecord),
      resourceVersion: metadata.resourceVersion,
    };
  } catch (error) {
    if (!isApiError(error, 409)) throw error;
    throw new SetpointError(`Someone else is changing ${record.package} in ${namespace}: try again.`, {
      cause: error,
    });
  }
}

export async function deleteRecord(client: Client, record: InstallRecord): Promise<void> {
  const { namespace, resourceVersion } = record;
  await client.delete(StoredRecord, childName(record.package), {
    namespace,
    preconditions: { resourceVersion },
  });
}

/** One installer's record must not be able to break another's install. */
function decode({ metadata, json }: ObjectOf<typeof StoredRecord>): InstallRecord | undefined {
  try {
    const { format, ...content } = JSON.parse(json as string) as InstallRecord & { format: unknown };
    const { current, previous, pending, proposed, objects, failures } = content;
    const isSound =
      format === FORMAT &&
      childName(content.package) === metadata.name &&
      [current, previous, pending && (pending.revision ?? {}), proposed].every(
        (each) => !each || isRevision(each),
      ) &&
      failures.every(isRecord) &&
      objects.every((object) => typeof object.metadata.name === "string");
    const { namespace = "", resourceVersion } = metadata;
    return isSound ? { ...content, namespace, resourceVersion } : undefined;
  } catch {
    return undefined;
  }
}

function isRevision({ release, bundle, source, targets, shared, env }: Revision): boolean {
  return (
    [bundle, source, release.package, release.name, release.version, ...targets, ...shared].every(
      (text) => typeof text === "string",
    ) &&
    Array.isArray(targets) &&
    [env, ...release.provides, ...release.requires].every(isRecord)
  );
}
