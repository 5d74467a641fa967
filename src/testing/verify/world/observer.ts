import type { Client } from "../../../client/api.ts";
import { type Kind, resourceName } from "../../../schema/kind.ts";
import type { Stored, UnknownObject } from "../../../wire/object.ts";
import { pause } from "../../../wire/time.ts";

export type Live = Stored<UnknownObject>;

/** Where an object is, whether or not it exists. */
export interface Address {
  readonly kind: Kind;
  readonly namespace?: string;
  readonly name: string;
}

export interface Change {
  readonly address: Address;
  readonly object: Live;
  readonly gone: boolean;
}

interface Followed {
  readonly objects: Map<string, Live>;
  version: string;
  synced?: Promise<void>;
}

export function idOf({ kind, namespace, name }: Address): string {
  return `${resourceName(kind)}/${(kind.namespaced && namespace) || ""}/${name}`;
}

export function addressOf(kind: Kind, { metadata: { namespace, name } }: Stored): Address {
  return { kind, namespace, name };
}

/** An administrator's view of some kinds in all namespaces, which no fault touches. */
export class Observer {
  readonly #client: Client;
  readonly #signal: AbortSignal;
  readonly #kinds = new Map<string, Followed>();
  readonly #listeners = new Set<(change: Change) => void>();

  constructor(client: Client, signal: AbortSignal) {
    this.#client = client.derive({ signal });
    this.#signal = signal;
  }

  /** Resolves once the kind has been listed. */
  follow(kind: Kind): Promise<void> {
    const followed: Followed = this.#kinds.get(resourceName(kind)) ?? { objects: new Map(), version: "0" };
    this.#kinds.set(resourceName(kind), followed);
    followed.synced ??= this.#list(kind, followed).then(() => void this.#watch(kind, followed));
    return followed.synced;
  }

  /** Returns the way to stop listening. */
  listen(listener: (change: Change) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  get(address: Address): Live | undefined {
    return this.#kinds.get(resourceName(address.kind))?.objects.get(idOf(address));
  }

  all(kind: Kind): Live[] {
    return [...(this.#kinds.get(resourceName(kind))?.objects.values() ?? [])];
  }

  /** Whether the watch has passed a version that a write returned. */
  hasSeen(kind: Kind, version: string): boolean {
    return !(Number(this.#kinds.get(resourceName(kind))?.version) < Number(version));
  }

  async #list(kind: Kind, followed: Followed): Promise<void> {
    const { items, resourceVersion } = await this.#client.list(kind, { allNamespaces: true });
    const uids = new Set(items.map(({ metadata }) => metadata.uid));
    for (const old of followed.objects.values()) {
      if (!uids.has(old.metadata.uid)) this.#take(kind, followed, old, true);
    }
    for (const item of items) {
      const known = followed.objects.get(idOf(addressOf(kind, item)));
      if (known?.metadata.resourceVersion !== item.metadata.resourceVersion)
        this.#take(kind, followed, item, false);
    }
    followed.version = resourceVersion;
  }

  async #watch(kind: Kind, followed: Followed): Promise<void> {
    for (let lost = false; !this.#signal.aborted; await pause(lost ? 200 : 0, this.#signal)) {
      try {
        if (lost) await this.#list(kind, followed);
        lost = false;
        await this.#client.watch(
          kind,
          { allNamespaces: true, resourceVersion: followed.version },
          (event) => {
            if (event.type === "BOOKMARK") return;
            followed.version = event.object.metadata.resourceVersion;
            this.#take(kind, followed, event.object, event.type === "DELETED");
          },
        );
      } catch {
        // Whatever broke the watch, a list finds what was missed.
        lost = true;
      }
    }
  }

  #take(kind: Kind, { objects }: Followed, stored: Stored, gone: boolean): void {
    const [address, object] = [addressOf(kind, stored), stored as Live];
    if (gone) objects.delete(idOf(address));
    else objects.set(idOf(address), object);
    for (const listener of this.#listeners) listener({ address, object, gone });
  }
}
