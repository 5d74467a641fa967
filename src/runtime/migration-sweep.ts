import { createHash } from "node:crypto";
import type { Client } from "../client/api.ts";
import { isApiError } from "../client/errors.ts";
import { collectionPath, groupVersionPath } from "../client/paths.ts";
import type { Kind } from "../schema/kind.ts";
import { messageOf } from "../wire/errors.ts";
import type { ManagedFieldsEntry, StoredMeta } from "../wire/object.ts";

/** What a sweep does to each object. */
export interface Target {
  /** The kind, in the version to make requests in. */
  readonly kind: Kind;
  /** The `apiVersion` of each version that clients can use. */
  readonly served: readonly string[];
  /** Whether objects may still be stored in another version. */
  readonly rewrite: boolean;
}

interface Page {
  readonly metadata: { readonly continue?: string };
  readonly items: readonly { readonly metadata: StoredMeta }[] | null;
}

const METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
const AT_ONCE = 4;
const MOST_CONFLICTS = 5;
const MOST_NAMED = 3;

/**
 * The entries with none that names a retired version, or `undefined` if none does.
 * Once that version leaves the CRD, such an entry makes every server-side apply of the object fail.
 */
function relabelled(
  entries: readonly ManagedFieldsEntry[],
  target: Target,
): ManagedFieldsEntry[] | undefined {
  const isServed = ({ apiVersion = "" }: ManagedFieldsEntry): boolean => target.served.includes(apiVersion);
  if (entries.every(isServed)) return undefined;
  const { apiVersion } = target.kind;
  const moved = entries.filter((entry) => !isServed(entry)).map((entry) => ({ ...entry, apiVersion }));
  // Where a manager has written in both versions, its later entry stands.
  const byManager = [...moved, ...entries.filter(isServed)].map(
    (entry) =>
      [JSON.stringify([entry.manager, entry.operation, entry.subresource, entry.apiVersion]), entry] as const,
  );
  return [...new Map(byManager).values()];
}

/** Visits every object of a kind. A later run passes over those that have not changed since they were done. */
export class Sweep {
  readonly #client: Client;
  readonly #target: Target;
  readonly #scope: readonly string[] | undefined;
  readonly #pageSize: number;
  /** The resourceVersion that each object had once done, by UID. */
  readonly #done = new Map<string, string>();

  constructor(client: Client, target: Target, scope: readonly string[] | undefined, pageSize: number) {
    this.#client = client;
    this.#target = target;
    this.#scope = scope;
    this.#pageSize = pageSize;
  }

  get count(): number {
    return this.#done.size;
  }

  /** A server that still stores the old version would accept each write, and change nothing. */
  async requireStorage(version: string): Promise<void> {
    const { kind } = this.#target;
    const { resources } = await this.#client.request<{
      resources: { name: string; storageVersionHash?: string }[];
    }>({ path: groupVersionPath(kind) });
    const reported = resources.find(({ name }) => name === kind.plural)?.storageVersionHash;
    const hash = createHash("sha256").update(`${kind.group}/${version}/${kind.kind}`).digest();
    if (reported && reported !== hash.toString("base64", 0, 8))
      throw new Error(`The API server does not store ${version} yet.`);
  }

  /** Rejects unless every object was done. One that the server refuses does not hold up the others. */
  async run(): Promise<void> {
    const refused = new Map<string, string>();
    for (const namespace of this.#scope ?? [undefined]) {
      for await (const page of this.#pages(namespace)) {
        const queue = page.filter((each) => this.#done.get(each.uid) !== each.resourceVersion).values();
        const workers = await Promise.allSettled(
          Array.from({ length: AT_ONCE }, () => this.#work(queue, refused)),
        );
        for (const worker of workers) if (worker.status === "rejected") throw worker.reason;
      }
    }
    if (refused.size === 0) return;
    const named = [...refused].slice(0, MOST_NAMED).map(([name, reason]) => `${name} (${reason})`);
    throw new Error(
      `The server refused to rewrite ${refused.size}; mend or delete them: ${named.join(", ")}`,
    );
  }

  async *#pages(namespace: string | undefined): AsyncGenerator<StoredMeta[]> {
    let token: string | undefined;
    do {
      const page = await this.#client
        .request<Page>({
          path: collectionPath(this.#target.kind, namespace),
          query: { limit: String(this.#pageSize), continue: token },
          headers: { accept: METADATA_ONLY },
        })
        .catch((error: unknown): Page => {
          // With an expired token comes one that goes on from the same name, in the newest state.
          const { metadata } = (isApiError(error, 410) ? error.status : {}) as Partial<Page>;
          if (!metadata?.continue) throw error;
          return { metadata, items: [] };
        });
      yield (page.items ?? []).map(({ metadata }) => metadata);
      token = page.metadata.continue;
    } while (token);
  }

  async #work(queue: Iterable<StoredMeta>, refused: Map<string, string>): Promise<void> {
    for (const metadata of queue) {
      try {
        await this.#rewrite(metadata);
      } catch (error) {
        if (!isApiError(error)) throw error;
        // An admission webhook may refuse with any code, so an object is gone only if the server names it.
        if (error.code === 404 && error.status.details?.name === metadata.name) continue;
        refused.set([metadata.namespace, metadata.name].filter(Boolean).join("/"), messageOf(error));
      }
    }
  }

  async #rewrite(listed: StoredMeta): Promise<void> {
    const { kind, rewrite } = this.#target;
    const { name, namespace } = listed;
    for (let metadata = listed, conflicts = 0; ; conflicts++) {
      const managedFields = relabelled(metadata.managedFields ?? [], this.#target);
      if (!managedFields && !rewrite) return;
      // An empty patch cannot undo an edit. The server stores the result only if its encoding differs.
      const patch = managedFields
        ? { metadata: { resourceVersion: metadata.resourceVersion, managedFields } }
        : {};
      try {
        const written = await this.#client.patch(kind, name, patch, { namespace });
        return void this.#done.set(written.metadata.uid, written.metadata.resourceVersion);
      } catch (error) {
        if (!isApiError(error, 409) || conflicts >= MOST_CONFLICTS) throw error;
        ({ metadata } = await this.#client.get(kind, name, { namespace, metadataOnly: true }));
      }
    }
  }
}
