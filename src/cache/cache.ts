import type { Call, Client } from "../client/api.ts";
import { type Kind, resourceName } from "../schema/kind.ts";
import { deepFreeze, isRecord, type Stored } from "../wire/object.ts";
import { formatRequirements, type Requirement } from "../wire/selector.ts";
import { type Filter, Informer } from "./informer.ts";
import { FetchedSecrets, isSecret } from "./secrets.ts";
import { keyOf } from "./store.ts";
import { View } from "./view.ts";

/** An operator's informers: one for each kind, namespace and selector, however many views share it. */
export class Cache {
  /** Every reply that this client gets shows in the views before its caller sees it. */
  readonly client: Client;
  readonly #informers = new Map<string, Informer[]>();
  readonly #secrets = new FetchedSecrets();

  constructor(client: Client) {
    this.client = client.derive({ afterAttempt: (call, { reply }) => this.#takeReply(call, reply) });
  }

  get informers(): Informer[] {
    return [...this.#informers.values()].flat();
  }

  /**
   * Ask for every view before `start`. No namespaces means all of them. A view may hold more than
   * `needs` picks, if it shares an informer with a view that needs more.
   */
  view(
    kind: Kind,
    namespaces: readonly string[] | undefined,
    selector: readonly Requirement[] = [],
    needs?: Filter,
  ): View {
    const each = kind.namespaced && namespaces ? [...new Set(namespaces)].sort() : [undefined];
    const informers = each.map((namespace) => this.#informer(kind, namespace, selector));
    for (const informer of informers) informer.serve(kind, needs);
    return new View(kind, informers);
  }

  /** Resolves once every informer has listed. */
  async start(client: Client, signal: AbortSignal, onError: (error: unknown) => void): Promise<void> {
    await Promise.all(this.informers.map((informer) => informer.start(client, signal, onError)));
  }

  /** Resolves once the views show all that happened before the call, under the filters as they now are. */
  async catchUp(signal: AbortSignal): Promise<void> {
    await Promise.all(this.informers.map((informer) => informer.catchUp(signal)));
  }

  /** Drops the objects that the filters no longer pick, and reports nothing. */
  evict(): void {
    for (const informer of this.informers) informer.evict();
  }

  /** The whole of a cached object. A Secret is fetched by name, and may turn out to be newer or gone. */
  async whole(kind: Kind, cached: Stored, client: Client): Promise<Stored | undefined> {
    if (!isSecret(kind)) return cached;
    return this.#secrets.get(cached.metadata) ?? this.refresh(kind, cached.metadata, client);
  }

  /** Asks the server for an object, so that the views show its newest state, or stop showing `uid`. */
  async refresh(
    kind: Kind,
    { namespace, name, uid }: { readonly namespace?: string; readonly name: string; readonly uid?: string },
    client: Client,
  ): Promise<Stored | undefined> {
    const live = await client.find(kind, name, { namespace });
    if (uid && live?.metadata.uid !== uid) this.forget(kind, { namespace, name, uid });
    return deepFreeze(live);
  }

  forget(
    kind: Kind,
    gone: { readonly namespace?: string; readonly name: string; readonly uid: string },
  ): void {
    this.#secrets.delete(gone.uid);
    for (const informer of this.#informers.get(resourceName(kind)) ?? []) {
      if (informer.spans(gone.namespace)) informer.mirror.forget(keyOf(gone), gone.uid);
    }
  }

  #informer(kind: Kind, namespace: string | undefined, selector: readonly Requirement[]): Informer {
    const siblings = this.#informers.get(resourceName(kind)) ?? [];
    const shared = siblings.find(
      ({ coverage }) =>
        coverage.kind.version === kind.version &&
        coverage.namespace === namespace &&
        formatRequirements(coverage.selector) === formatRequirements(selector),
    );
    if (shared) return shared;
    const informer = new Informer({ kind, namespace, selector });
    this.#informers.set(resourceName(kind), [...siblings, informer]);
    if (isSecret(kind)) {
      informer.listen(({ type, object }) => {
        if (type === "deleted") this.#secrets.delete(object.metadata.uid);
      });
    }
    return informer;
  }

  #takeReply({ kind, verb, namespace, name, dryRun, metadataOnly }: Call, reply: unknown): void {
    const informers = kind && this.#informers.get(resourceName(kind));
    if (!informers || dryRun || metadataOnly || verb === "list" || !isRecord(reply)) return;
    if (verb === "deletecollection") {
      for (const item of (reply.items ?? []) as Stored[]) this.#takeDeleted(kind, item);
    } else if (reply.kind === "Status") {
      const uid = isRecord(reply.details) ? reply.details.uid : undefined;
      if (verb === "delete" && name && typeof uid === "string") this.forget(kind, { namespace, name, uid });
    } else if (reply.kind === kind.kind && isRecord(reply.metadata) && reply.metadata.uid) {
      const object = reply as unknown as Stored;
      if (verb === "delete") this.#takeDeleted(kind, object);
      else if (verb !== "get" && isReleased(object)) this.forget(kind, object.metadata);
      else this.#learn(kind, object);
    }
  }

  /** A collection's items are as they were before the delete, so a held one has no deletionTimestamp yet. */
  #takeDeleted(kind: Kind, object: Stored): void {
    const { deletionTimestamp, finalizers } = object.metadata;
    if (deletionTimestamp ? isReleased(object) : !finalizers?.length && kind.plural !== "pods") {
      this.forget(kind, object.metadata);
    } else if (deletionTimestamp) {
      this.#learn(kind, { ...object, apiVersion: kind.apiVersion, kind: kind.kind });
    }
  }

  #learn(kind: Kind, object: Stored): void {
    if (isSecret(kind)) this.#secrets.set(object);
    for (const informer of this.#informers.get(resourceName(kind)) ?? []) {
      if (informer.coverage.kind.version === kind.version && informer.spans(object.metadata.namespace)) {
        informer.learn(object);
      }
    }
  }
}

/** Whether nothing holds a deleted object any longer. A Namespace has finalizers in its spec too. */
function isReleased(
  object: Stored & { readonly spec?: { readonly finalizers?: readonly string[] } },
): boolean {
  const { deletionTimestamp, deletionGracePeriodSeconds, finalizers } = object.metadata;
  const held = finalizers?.length || (object.kind === "Namespace" && object.spec?.finalizers?.length);
  return deletionTimestamp !== undefined && !deletionGracePeriodSeconds && !held;
}
