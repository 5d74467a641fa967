import type { Stored } from "../wire/object.ts";
import { labelOf, type Requirement } from "../wire/selector.ts";
import type { Follower, Index, Store } from "./store.ts";

const BY_NAMESPACE: Index = { name: "namespace", groupOf: ({ metadata }) => metadata.namespace };

/** Selectors can come from users' objects. Past this many indexes, one index of all labels serves the rest. */
const MAX_INDEXES = 16;
/** So few candidates are not worth another label's index. */
const FEW = 4;
/** Stands for the value of a label that an object lacks. No label can have it. */
const ABSENT = " ";

/** Keys, by group. Many groups have a single key, which then needs no Set. */
class Groups {
  readonly #groups = new Map<string, string | Set<string>>();
  /** The keys in all groups. */
  size = 0;

  names(): Iterable<string> {
    return this.#groups.keys();
  }

  keysIn(group: string): Iterable<string> {
    const keys = this.#groups.get(group) ?? [];
    return typeof keys === "string" ? [keys] : keys;
  }

  sizeOf(group: string): number {
    const keys = this.#groups.get(group);
    return typeof keys === "string" ? 1 : (keys?.size ?? 0);
  }

  has(group: string, key: string): boolean {
    const keys = this.#groups.get(group);
    return typeof keys === "object" ? keys.has(key) : keys === key;
  }

  move(key: string, from: string | undefined, to: string | undefined): void {
    if (from === to) return;
    if (from !== undefined) {
      const keys = this.#groups.get(from);
      if (typeof keys === "object" && keys.size > 1) keys.delete(key);
      else this.#groups.delete(from);
      this.size--;
    }
    if (to !== undefined) {
      const keys = this.#groups.get(to);
      if (typeof keys === "object") keys.add(key);
      else this.#groups.set(to, keys === undefined ? key : new Set([keys, key]));
      this.size++;
    }
  }
}

class GroupIndex extends Groups implements Follower {
  readonly #index: Index;

  constructor(index: Index) {
    super();
    this.#index = index;
  }

  update(key: string, before: Stored | undefined, after: Stored | undefined): void {
    this.move(key, before && this.#index.groupOf(before), after && this.#index.groupOf(after));
  }
}

/** Keys by the value of one label, those that lack it included, or by the value of each label that they have. */
class LabelIndex implements Follower {
  readonly #shelves = new Map<string, Groups>();
  readonly #label: string | undefined;
  readonly #perNamespace: boolean;

  constructor(label: string | undefined, perNamespace: boolean) {
    this.#label = label;
    this.#perNamespace = perNamespace;
  }

  valuesOf(label: string, namespace = ""): Groups {
    return this.#shelves.get(`${namespace} ${label}`) ?? new Groups();
  }

  update(key: string, before: Stored | undefined, after: Stored | undefined): void {
    const namespace = (this.#perNamespace && (after ?? before)?.metadata.namespace) || "";
    const [had, has] = [before?.metadata.labels, after?.metadata.labels];
    const absent = this.#label === undefined ? undefined : ABSENT;
    for (const label of this.#label === undefined ? Object.keys({ ...had, ...has }) : [this.#label]) {
      const from = before && (labelOf(had, label) ?? absent);
      const to = after && (labelOf(has, label) ?? absent);
      if (from === to) continue;
      const values = this.valuesOf(label, namespace);
      values.move(key, from, to);
      if (values.size > 0) this.#shelves.set(`${namespace} ${label}`, values);
      else this.#shelves.delete(`${namespace} ${label}`);
    }
  }
}

export function keysInGroup(store: Store, index: Index, group: string): Iterable<string> {
  return store.follower(index.name, () => new GroupIndex(index)).keysIn(group);
}

/** The keys that meet one requirement: those with one of the listed values, or with none of them. */
interface Matches {
  readonly values: Groups;
  readonly listed: readonly string[];
  readonly among: boolean;
  readonly size: number;
}

/** Keys among which are all that match. Finding them costs about as much as the narrowest requirement has matches. */
export function candidatesFor(
  store: Store,
  namespace: string | undefined,
  selector: readonly Requirement[],
): string[] {
  const each: Matches[] = [];
  for (const requirement of selector) {
    const matches = matchesOf(store, namespace, requirement);
    if (matches) each.push(matches);
    if (matches && matches.size <= FEW) break;
  }
  const [narrowest, ...others] = each.sort((a, b) => a.size - b.size);
  if (!narrowest)
    return [...(namespace === undefined ? store.keys() : keysInGroup(store, BY_NAMESPACE, namespace))];
  const keys: string[] = [];
  for (const value of narrowest.among ? narrowest.listed : narrowest.values.names()) {
    if (!narrowest.among && narrowest.listed.includes(value)) continue;
    for (const key of narrowest.values.keysIn(value)) {
      if (others.every(({ values, listed, among }) => listed.some((one) => values.has(one, key)) === among))
        keys.push(key);
    }
  }
  return keys;
}

function matchesOf(
  store: Store,
  namespace: string | undefined,
  { key, operator, values: given }: Requirement,
): Matches | undefined {
  const perNamespace = namespace !== undefined;
  const every = perNamespace ? "labels in namespaces" : "labels";
  const alone = store.isFollowedBy(`${every}: ${key}`) || store.followerCount < MAX_INDEXES;
  // The index of all labels does not know who lacks one.
  if (!alone && (operator === "NotIn" || operator === "DoesNotExist")) return undefined;
  const values = store
    .follower(alone ? `${every}: ${key}` : every, () => new LabelIndex(alone ? key : undefined, perNamespace))
    .valuesOf(key, namespace);
  const listed = operator === "In" || operator === "NotIn" ? [...new Set(given)] : [ABSENT];
  const among = operator === "In" || operator === "DoesNotExist";
  const size = listed.reduce((sum, value) => sum + values.sizeOf(value), 0);
  return { values, listed, among, size: among ? size : values.size - size };
}
