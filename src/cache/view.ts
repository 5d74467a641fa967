import type { Kind } from "../schema/kind.ts";
import type { Stored } from "../wire/object.ts";
import { type Requirement, satisfies } from "../wire/selector.ts";
import { candidatesFor, keysInGroup } from "./indexes.ts";
import type { Informer } from "./informer.ts";
import type { Change } from "./mirror.ts";
import { type Index, keyOf, type Store } from "./store.ts";

/** One kind's cached objects, across the namespaces in which it is watched. */
export class View {
  readonly kind: Kind;
  readonly informers: readonly Informer[];

  constructor(kind: Kind, informers: readonly Informer[]) {
    this.kind = kind;
    this.informers = informers;
  }

  listen(listener: (change: Change) => void): void {
    for (const informer of this.informers) informer.listen(listener);
  }

  /** False while the server lacks an optional kind. */
  get isServed(): boolean {
    return this.informers.every((informer) => informer.isServed);
  }

  /** Whether its objects lack fields, because no declaration needs them. */
  get isProjected(): boolean {
    return this.informers.some((informer) => informer.isProjected);
  }

  listenToServing(listener: () => void): void {
    for (const informer of this.informers) informer.listenToServing(listener);
  }

  spans(namespace: string | undefined): boolean {
    return this.informers.some((informer) => informer.spans(namespace));
  }

  get(name: { readonly namespace?: string; readonly name: string }): Stored | undefined {
    return this.informers.find((informer) => informer.spans(name.namespace))?.mirror.store.get(keyOf(name));
  }

  keys(): string[] {
    return this.informers.flatMap(({ mirror }) => [...mirror.store.keys()]);
  }

  /** The objects in one group of an index, sorted by namespace and name. It may leave out those not wanted. */
  group(index: Index, group: string, wanted: (key: string) => boolean = () => true): Stored[] {
    return this.#read((store) => [...keysInGroup(store, index, group)].filter(wanted));
  }

  /** The objects that match, in one namespace or in all, sorted by namespace and name. */
  select(namespace?: string, selector: readonly Requirement[] = []): Stored[] {
    return this.#read((store) => candidatesFor(store, namespace, selector), namespace).filter(
      ({ metadata }) => satisfies(metadata.labels, selector),
    );
  }

  #read(keysIn: (store: Store) => string[], namespace?: string): Stored[] {
    const objects: Stored[] = [];
    for (const informer of this.informers) {
      if (namespace !== undefined && !informer.spans(namespace)) continue;
      const { store } = informer.mirror;
      for (const key of keysIn(store).sort()) objects.push(store.get(key) as Stored);
    }
    return objects;
  }
}
