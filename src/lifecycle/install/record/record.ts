import type { Client } from "../../../client/api.ts";
import { isApiError } from "../../../client/errors.ts";
import { kind, type ObjectOf } from "../../../schema/kind.ts";
import { SetpointError } from "../../../wire/errors.ts";
import { stringifyJson } from "../../../wire/json.ts";
import { childName } from "../../../wire/names.ts";
import { isRecord } from "../../../wire/object.ts";
import type { Release } from "../../catalog/model.ts";
import { ifServed, serve } from "../own-kinds.ts";

/** What names an installation: a package is installed at most once in a namespace. */
export interface Site {
  readonly namespace: string;
  readonly package: string;
}

/** A bundle, with the settings that it runs under. */
export interface Revision {
  readonly release: Release;
  /** The digest under which the bundle is stored. */
  readonly bundle: string;
  /** Where it came from, for people. */
  readonly source: string;
  /** The Catalog resource that it came from, which its upgrades must come from too. */
  readonly catalog?: string | undefined;
  /** The channel that a command took it from, and that a later one goes on with. */
  readonly channel?: string | undefined;
  /** The digest by which an Installation named it, in place of a catalog. */
  readonly pin?: string | undefined;
  /** The namespaces that it watches; none means all. */
  readonly targets: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  /** Objects that it uses, and that are someone else's to write. */
  readonly shared: readonly string[];
}

export type Action = "install" | "upgrade" | "reconfigure" | "rollback";

/** A change that has begun and is not yet healthy. */
export interface Change {
  readonly action: Action;
  readonly revision: Revision;
  /** Objects to take over, each with the owner that it had when that was planned. */
  readonly adopted: Readonly<Record<string, string>>;
  /** Milliseconds that it has to become healthy, and must then stay so. */
  readonly timeout: number;
  readonly settle: number;
  /** Tells this try from another of the same revision. */
  readonly attempt: number;
  /** When its time began to run: at the first try, and again once every object had been sent. */
  readonly sentAt?: string | undefined;
  readonly isSent?: boolean | undefined;
  readonly healthyAt?: string | undefined;
  /** Why it failed, if it could not be undone. */
  readonly failure?: string | undefined;
  /** Set on a rollback that nobody asked for. */
  readonly automatic?: boolean | undefined;
}

/** A change that did not become healthy. */
export interface Failure {
  /** From `attemptKey`. */
  readonly key: string;
  readonly version: string;
  readonly message: string;
}

export interface ObjectRef {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly namespace?: string | undefined };
}

/** All that is known of one installation. Each step is written here before it is taken. */
export interface InstallRecord extends Site {
  /** Absent until the record is stored. */
  readonly resourceVersion?: string | undefined;
  /** The Installation that manages it. */
  readonly manager?: string | undefined;
  /** The last revision that became healthy, and the last one of another version before it. */
  readonly current?: Revision | undefined;
  readonly previous?: Revision | undefined;
  readonly pending?: Change | undefined;
  /** What the manager would change to, if it were allowed. */
  readonly proposed?: Revision | undefined;
  /** Those since `current`, the latest last. */
  readonly failures: readonly Failure[];
  /** Every object that may exist. */
  readonly objects: readonly ObjectRef[];
  readonly removing?: boolean | undefined;
}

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

export function emptyRecord({ namespace, package: name }: Site): InstallRecord {
  return { namespace, package: name, failures: [], objects: [] };
}

/** The revision whose objects are in the cluster, or on their way there. */
export function activeRevision(record: InstallRecord): Revision | undefined {
  return record.pending?.revision ?? record.current;
}

/** The revision that a rollback goes to. */
export function rollbackTarget(record: InstallRecord): Revision | undefined {
  return record.pending ? record.current : record.previous;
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
