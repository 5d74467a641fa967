import type { Change } from "../cache/mirror.ts";
import { keyOf } from "../cache/store.ts";
import { type Kind, resourceName } from "../schema/kind.ts";
import type { Stored } from "../wire/object.ts";
import { formatRequirements, type Requirement, satisfies } from "../wire/selector.ts";

/** One read, however many readers made it. Most have a single reader, which then needs no Set. */
interface Read {
  readonly desk: Desk;
  readonly id: string;
  readonly selector: readonly Requirement[];
  /** For a list: where it is filed. Every object that it matches carries one of these. */
  readonly anchors: readonly string[] | undefined;
  readers: string | Set<string>;
}

/** The reads of one resource, whole or projected. */
interface Desk {
  readonly objects: Map<string, Read>;
  readonly lists: Map<string, Read>;
  readonly anchored: Map<string, Set<Read>>;
}

const ANY: readonly Requirement[] = [];

/** Who read what. A change costs a few lookups, however many readers and selectors there are. */
export class Subscriptions {
  readonly #desks = { whole: new Map<string, Desk>(), projected: new Map<string, Desk>() };
  readonly #reads = new Map<string, Read[]>();

  /** A read that is `projected` hears only of the changes that are passed on as such. */
  toObject(
    reader: string,
    kind: Kind,
    name: { readonly namespace?: string; readonly name: string },
    projected = false,
  ): void {
    const desk = this.#desk(kind, projected);
    const id = keyOf(name);
    const known = desk.objects.get(id);
    if (known) return this.#join(reader, known);
    desk.objects.set(
      id,
      this.#note(reader, { desk, id, selector: ANY, anchors: undefined, readers: reader }),
    );
  }

  /** No namespace means all of them. */
  toList(
    reader: string,
    kind: Kind,
    namespace: string | undefined,
    selector: readonly Requirement[],
    projected = false,
  ): void {
    const desk = this.#desk(kind, projected);
    const id = `${namespace ?? ""} ${formatRequirements(selector)}`;
    const known = desk.lists.get(id);
    if (known) return this.#join(reader, known);
    const anchors = quietestAnchors(desk, namespace ?? "", selector);
    // The author may go on to change the lists in the selector.
    const copy = selector.map(({ key, operator, values }) => ({ key, operator, values: values?.slice() }));
    const read = this.#note(reader, { desk, id, selector: copy, anchors, readers: reader });
    desk.lists.set(id, read);
    for (const anchor of anchors)
      desk.anchored.set(anchor, (desk.anchored.get(anchor) ?? new Set()).add(read));
  }

  clear(reader: string): void {
    for (const read of this.#reads.get(reader) ?? []) {
      const { desk, id, anchors, readers } = read;
      if (typeof readers === "object" && readers.delete(reader) && readers.size > 0) continue;
      (anchors ? desk.lists : desk.objects).delete(id);
      for (const anchor of anchors ?? []) {
        const reads = desk.anchored.get(anchor);
        if (reads?.delete(read) && reads.size === 0) desk.anchored.delete(anchor);
      }
    }
    this.#reads.delete(reader);
  }

  /**
   * Those who read the object, or a list that it is in or has just left.
   * Those who read a projection are among them if `shows` says that the change shows in it.
   */
  readersOf(kind: Kind, change: Change, shows?: (change: Change) => boolean): Set<string> {
    const resource = resourceName(kind);
    const reads = touched(this.#desks.whole.get(resource), change);
    const projected = touched(this.#desks.projected.get(resource), change);
    if (projected.size > 0 && (shows?.(change) ?? true)) for (const read of projected) reads.add(read);
    const found = new Set<string>();
    for (const { readers } of reads) {
      if (typeof readers === "string") found.add(readers);
      else for (const reader of readers) found.add(reader);
    }
    return found;
  }

  #desk(kind: Kind, projected: boolean): Desk {
    const desks = projected ? this.#desks.projected : this.#desks.whole;
    const resource = resourceName(kind);
    const desk = desks.get(resource) ?? { objects: new Map(), lists: new Map(), anchored: new Map() };
    desks.set(resource, desk);
    return desk;
  }

  #join(reader: string, read: Read): void {
    if (read.readers === reader) return;
    if (typeof read.readers === "string") read.readers = new Set([read.readers]);
    if (read.readers.has(reader)) return;
    read.readers.add(reader);
    this.#note(reader, read);
  }

  #note(reader: string, read: Read): Read {
    const reads = this.#reads.get(reader) ?? [];
    // A list that grows by pushing gets room for 17 at once, and there is one for every object.
    if (reads.length < 8) this.#reads.set(reader, reads.concat(read));
    else reads.push(read);
    return read;
  }
}

/**
 * Any one requirement can anchor a list. Taking the least used keeps those that share a broad label and differ
 * in a narrow one from piling up under the broad one.
 */
function quietestAnchors({ anchored }: Desk, place: string, selector: readonly Requirement[]): string[] {
  const choices = selector.flatMap(({ key, operator, values = [] }) => {
    if (operator === "In") return [values.map((value) => `${place} ${key}=${value}`)];
    return operator === "Exists" ? [[`${place} ${key}`]] : [];
  });
  const crowd = (anchors: readonly string[]): number =>
    anchors.reduce((most, anchor) => Math.max(most, anchored.get(anchor)?.size ?? 0), 0);
  return choices.sort((a, b) => crowd(a) - crowd(b))[0] ?? [`${place} `];
}

function touched(desk: Desk | undefined, { object, previous }: Change): Set<Read> {
  const reads = new Set<Read>();
  const named = desk?.objects.get(keyOf(object.metadata));
  if (named) reads.add(named);
  if (!desk?.lists.size) return reads;
  for (const state of previous ? [object, previous] : [object]) {
    for (const anchor of anchorsOf(state)) {
      for (const read of desk.anchored.get(anchor) ?? []) {
        if (!reads.has(read) && satisfies(state.metadata.labels, read.selector)) reads.add(read);
      }
    }
  }
  return reads;
}

function anchorsOf({ metadata: { namespace, labels } }: Stored): string[] {
  const anchors: string[] = [];
  for (const place of namespace ? ["", namespace] : [""]) {
    anchors.push(`${place} `);
    for (const key in labels) anchors.push(`${place} ${key}`, `${place} ${key}=${labels[key]}`);
  }
  return anchors;
}
