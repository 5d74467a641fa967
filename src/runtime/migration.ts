import type { Client } from "../client/api.ts";
import type { CustomResourceDefinition } from "../kinds/index.ts";
import { type Kind, kind as kindAt, resourceName } from "../schema/kind.ts";
import { messageOf } from "../wire/errors.ts";
import { oneLine } from "../wire/text.ts";
import { backoff, pause } from "../wire/time.ts";
import type { Access } from "./access.ts";
import type { Logger } from "./log.ts";
import { Sweep, type Target } from "./migration-sweep.ts";

/** What a migration works on. */
export interface Migration {
  /** The kinds whose CRDs the operator ships. */
  readonly kinds: readonly Kind[];
  /** The namespaces that the operator watches; absent for all. */
  readonly scope: readonly string[] | undefined;
  /** It refuses requests once the replica is no longer in charge. */
  readonly client: Client;
  readonly log: Logger;
  readonly signal: AbortSignal;
  readonly pace?: Pace;
}

interface Pace {
  /** How long other API servers get to learn of a new storage version, in milliseconds. */
  readonly settle: number;
  /** The first wait after a failure, in milliseconds. */
  readonly retry: number;
  readonly pageSize: number;
}

// Kubernetes itself allows its servers 5 s to learn of a new CRD.
const PACE: Pace = { settle: 10_000, retry: 5000, pageSize: 500 };
const LONGEST_RETRY = 300_000;
// Not the one in setpoint/kinds, which an operator may have no other reason to load.
const CRD = kindAt<CustomResourceDefinition>({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  plural: "customresourcedefinitions",
  namespaced: false,
});

const isVersioned = (kind: Kind): boolean => (kind.definition?.versions.length ?? 0) > 1;

/** Rewrites stored objects in their kind's storage version. Runs until done or aborted, and never rejects. */
export async function migrateStoredVersions(migration: Migration): Promise<void> {
  await Promise.all(migration.kinds.filter(isVersioned).map((kind) => migrate(migration, kind)));
}

async function migrate(migration: Migration, kind: Kind): Promise<void> {
  const { log, signal, pace = PACE } = migration;
  const attempt = attemptsFor(migration, kind);
  for (let failures = 1; !signal.aborted; failures++) {
    try {
      return await attempt();
    } catch (error) {
      if (signal.aborted) return;
      const wait = backoff(failures, pace.retry, LONGEST_RETRY);
      const fields = { kind: resourceName(kind), error: oneLine(messageOf(error), 2000), retryInMs: wait };
      log.warn("The migration of stored objects is not finished", fields);
      await pause(wait, signal);
    }
  }
}

/** One try at a kind's migration. What an earlier try did is not done again, unless the CRD has changed. */
function attemptsFor(migration: Migration, kind: Kind): () => Promise<void> {
  const { client, log, signal, pace = PACE } = migration;
  const [name, storage] = [resourceName(kind), kind.definition?.storage ?? kind.version];
  const scope = kind.namespaced ? migration.scope : undefined;
  let current: { readonly edition: string; readonly sweep: Sweep } | undefined;
  return async () => {
    const crd = await client.get(CRD, name);
    const target = targetOf(crd, kind, storage);
    if (!target.rewrite && crd.spec.versions.every(({ served }) => served)) return;
    const edition = editionOf(crd);
    if (current?.edition !== edition) {
      current = { edition, sweep: new Sweep(client, target, scope, pace.pageSize) };
      if (target.rewrite) await pause(pace.settle, signal);
    }
    const { sweep } = current;
    if (!target.rewrite) return sweep.run();

    await sweep.requireStorage(storage);
    log.info("Migrating stored objects", { kind: name, storedVersions: crd.status?.storedVersions, storage });
    await sweep.run();
    // A server that had not yet learnt of the change may have written some back in the old version.
    await sweep.run();
    if (scope) {
      const advice = "once every namespace is migrated, an administrator can trim storedVersions";
      return log.info(`Migrated the objects of this operator's namespaces; ${advice}`, {
        kind: name,
        storage,
      });
    }
    await trim(client, name, edition, storage);
    log.info("Migrated every stored object", { kind: name, storage, objects: sweep.count });
  };
}

/** It differs after any change to the CRD's spec, even one that was undone. */
function editionOf({ metadata }: CustomResourceDefinition): string {
  return `${metadata?.uid}/${metadata?.generation}`;
}

function targetOf({ spec, status }: CustomResourceDefinition, kind: Kind, storage: string): Target {
  const actual = spec.versions.find((each) => each.storage)?.name;
  if (actual !== storage) {
    throw new Error(
      `The CRD stores ${actual}, but this release of the operator stores ${storage}: apply its manifests.`,
    );
  }
  const served = spec.versions.filter((each) => each.served).map((each) => each.name);
  const version = served.includes(storage) ? storage : kind.version;
  return {
    kind: { ...kind, version, apiVersion: `${kind.group}/${version}` },
    served: served.map((each) => `${kind.group}/${each}`),
    rewrite: (status?.storedVersions ?? []).some((each) => each !== storage),
  };
}

async function trim(client: Client, name: string, edition: string, storage: string): Promise<void> {
  const crd = await client.get(CRD, name);
  if (editionOf(crd) !== edition)
    throw new Error("The CRD changed meanwhile, so the migration starts again.");
  const { resourceVersion } = crd.metadata;
  const patch = { metadata: { resourceVersion }, status: { storedVersions: [storage] } };
  await client.patch(CRD, name, patch, { subresource: "status" });
}

/** What `migrateStoredVersions` may ask of the server. */
export function migrationAccess(kinds: readonly Kind[], scope: readonly string[] | undefined): Access[] {
  return kinds.filter(isVersioned).flatMap((kind): Access[] => {
    const crd = { kind: CRD, names: [resourceName(kind)] };
    const namespaces = kind.namespaced ? scope : undefined;
    return [
      { kind, verbs: ["get", "list", "patch"], namespaces },
      { ...crd, verbs: ["get"] },
      ...(namespaces ? [] : [{ ...crd, subresource: "status", verbs: ["patch"] }]),
    ];
  });
}
