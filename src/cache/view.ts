import type { Kind } from "../schema/kind.ts";
import type { Stored } from "../wire/object.ts";
import { anchorOf, labelOf, type Requirement, satisfies } from "../wire/selector.ts";
import type { Informer } from "./informer.ts";
import type { Change } from "./mirror.ts";
import { type Index, keyOf } from "./store.ts";

const BY_NAMESPACE: Index = { name: "namespace", groupOf: ({ metadata }) => metadata.namespace };

/** Selectors can come from users' objects, and each index costs memory and time on every event. */
const MAX_LABEL_INDEXES = 32;

/** One kind's cached objects, across the namespaces in which it is watched. */
export class View {
  readonly kind: Kind;
  readonly informers: readonly Informer[];
  readonly #labelIndexes = new Map<string, Index>();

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

  /** The objects in one group of an index, or all of them, sorted by namespace and name. */
  group(index?: Index, group = ""): Stored[] {
    return this.informers.flatMap(({ mirror: { store } }) =>
      [...(index ? store.group(index, group) : store.keys())].sort().map((key) => store.get(key) as Stored),
    );
  }

  /** The objects that match, in one namespace or in all. */
  select(namespace: string | undefined, selector: readonly Requirement[]): Stored[] {
    const anchor = anchorOf(selector);
    const index = anchor && this.#labelIndex(anchor[0], namespace !== undefined);
    const candidates = index
      ? this.group(index, `${namespace ?? ""}/${anchor[1]}`)
      : this.group(namespace === undefined ? undefined : BY_NAMESPACE, namespace);
    return candidates.filter(({ metadata }) => satisfies(metadata.labels, selector));
  }

  #labelIndex(label: string, perNamespace: boolean): Index | undefined {
    const name = `${perNamespace ? "namespace and label" : "label"} ${label}`;
    if (!this.#labelIndexes.has(name) && this.#labelIndexes.size < MAX_LABEL_INDEXES) {
      const groupOf = ({ metadata }: Stored): string | undefined => {
        const value = labelOf(metadata.labels, label);
        return value === undefined ? undefined : `${perNamespace ? metadata.namespace : ""}/${value}`;
      };
      this.#labelIndexes.set(name, { name, groupOf });
    }
    return this.#labelIndexes.get(name);
  }
}
