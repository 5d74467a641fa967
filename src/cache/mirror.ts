import type { Stored } from "../wire/object.ts";
import { keyOf, ObjectStore, type Store } from "./store.ts";
import { hasReached, isOrdered } from "./version.ts";

/** Something that happened to a cached object. */
export interface Change {
  /** Under a selector, "created" and "deleted" also mean entering and leaving it. */
  readonly type: "created" | "changed" | "deleted";
  readonly object: Stored;
  readonly previous?: Stored;
  /** A change found by a "list" may stand for several, and its deleted object may be out of date. */
  readonly via: "watch" | "list";
}

/** A version that the store holds before the watch has delivered it. */
interface Lead {
  readonly version: string;
  readonly moment: number;
  /** What the watch last said about the key. */
  watched: Stored | undefined;
}

interface Tombstone {
  readonly moment: number;
  readonly object: Stored | undefined;
}

/** A deletion whose event came before its reply leaves a tombstone that no event will clear. */
const MAX_TOMBSTONES = 4096;

/**
 * The state of one list-and-watch, overlaid with what replies have revealed ahead of it.
 * Only the watch and lists report changes, so each is reported in the server's order.
 */
export class Mirror {
  readonly store: Store = new ObjectStore();
  readonly #leads = new Map<string, Lead>();
  readonly #tombstones = new Map<string, Tombstone>();
  readonly #report: (change: Change) => void;
  #version = "";
  #moment = 0;

  constructor(report: (change: Change) => void) {
    this.#report = report;
  }

  /** The version up to which the watch has delivered everything. */
  get version(): string {
    return this.#version;
  }

  /** Call just before a list is sent, and pass the result to `replace`. */
  now(): number {
    return ++this.#moment;
  }

  /** Takes one watch event. */
  event(type: "ADDED" | "MODIFIED" | "DELETED", object: Stored): void {
    const key = keyOf(object.metadata);
    const lead = this.#leads.get(key);
    const previous = lead ? lead.watched : this.store.get(key);
    const next = type === "DELETED" ? undefined : object;
    this.#version = object.metadata.resourceVersion;
    if (!next) this.#tombstones.delete(object.metadata.uid);
    if (lead && !hasReached(this.#version, lead.version)) lead.watched = next;
    else this.#settle(key, next);
    const happened = type === "ADDED" ? "created" : next ? "changed" : "deleted";
    this.#report({ type: happened, object, previous, via: "watch" });
  }

  /** Takes an event about an object that is not to be kept. If it was kept before, it has left. */
  skip(object: Stored): void {
    const key = keyOf(object.metadata);
    if (this.#leads.has(key) || this.store.get(key)) return this.event("DELETED", object);
    this.#version = object.metadata.resourceVersion;
  }

  /** Drops the objects that are no longer to be kept, and reports nothing. */
  evict(keeps: (object: Stored) => boolean): void {
    for (const key of this.store.keys()) {
      if (!keeps(this.store.get(key) as Stored)) this.#settle(key, undefined);
    }
  }

  /** Takes a bookmark, and drops the leads that no event will end. */
  advance(version: string): void {
    this.#version = version;
    for (const [key, lead] of this.#leads) {
      if (isOrdered(lead.version) && !hasReached(version, lead.version)) continue;
      const shown = this.store.get(key);
      this.#settle(key, lead.watched);
      this.#reportDifference(shown, lead.watched);
    }
  }

  /**
   * Takes a whole list. It overrides all that was learned before it was sent, even later versions,
   * since restoring etcd can rewind them.
   */
  replace(listed: ReadonlyMap<string, Stored>, version: string, sentAt: number): void {
    this.#version = version;
    const differences: [before: Stored | undefined, after: Stored | undefined][] = [];
    for (const [uid, { moment, object }] of this.#tombstones) {
      if (moment < sentAt) this.#tombstones.delete(uid);
      if (object && listed.get(keyOf(object.metadata))?.metadata.uid !== uid)
        differences.push([object, undefined]);
    }
    for (const key of new Set([...this.store.keys(), ...this.#leads.keys(), ...listed.keys()])) {
      const lead = this.#leads.get(key);
      const next = listed.get(key);
      if (lead) differences.push([lead.watched, next]);
      if (lead && lead.moment > sentAt && !hasReached(version, lead.version)) {
        lead.watched = next;
      } else {
        differences.push([this.store.get(key), next]);
        this.#settle(key, next);
      }
    }
    for (const [before, after] of differences) this.#reportDifference(before, after);
  }

  /** Shows an object from a reply until the watch has passed it, or hides it if it no longer belongs here. */
  learn(object: Stored, belongs: boolean): void {
    const key = keyOf(object.metadata);
    const { resourceVersion: version, uid } = object.metadata;
    const lead = this.#leads.get(key);
    const shown = this.store.get(key);
    if (hasReached(this.#version, version)) return;
    if (hasReached(lead?.version ?? shown?.metadata.resourceVersion ?? "", version)) return;
    this.#leads.set(key, { version, moment: this.now(), watched: lead ? lead.watched : shown });
    if (belongs && !this.#tombstones.has(uid)) this.store.set(key, object);
    else this.store.delete(key);
  }

  /** Hides an object that a reply has shown to be gone. */
  forget(key: string, uid: string): void {
    if (this.#tombstones.has(uid)) return;
    const shown = this.store.get(key);
    const object = shown?.metadata.uid === uid ? shown : undefined;
    if (object) this.store.delete(key);
    this.#tombstones.set(uid, { moment: this.now(), object });
    if (this.#tombstones.size % MAX_TOMBSTONES > 0) return;
    for (const [old, { object }] of this.#tombstones)
      if (!object && old !== uid) this.#tombstones.delete(old);
  }

  #settle(key: string, object: Stored | undefined): void {
    this.#leads.delete(key);
    if (object && !this.#tombstones.has(object.metadata.uid)) this.store.set(key, object);
    else this.store.delete(key);
  }

  #reportDifference(before: Stored | undefined, after: Stored | undefined): void {
    if (before && after && before.metadata.uid === after.metadata.uid) {
      if (before.metadata.resourceVersion === after.metadata.resourceVersion) return;
      this.#report({ type: "changed", object: after, previous: before, via: "list" });
      return;
    }
    if (before) this.#report({ type: "deleted", object: before, previous: before, via: "list" });
    if (after) this.#report({ type: "created", object: after, via: "list" });
  }
}
