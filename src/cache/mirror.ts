import { BusyMap } from "../wire/busy-map.ts";
import type { Stored } from "../wire/object.ts";
import { keyOf, Store } from "./store.ts";
import { hasReached, isOrdered } from "./version.ts";

/** Something that happened to a cached object. */
export interface Change {
  /** Under a selector, "created" and "deleted" also mean entering and leaving it. */
  readonly type: "created" | "changed" | "deleted";
  readonly object: Stored;
  readonly previous?: Stored;
  /** A change found by a "list" may stand for several, and its deleted object may be out of date. */
  readonly via: "watch" | "list";
  /** Readers may have seen states that replies revealed, which are neither `previous` nor `object`. */
  readonly overlaid?: boolean;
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
  readonly store = new Store();
  readonly #leads = new BusyMap<string, Lead>();
  readonly #tombstones = new Map<string, Tombstone>();
  readonly #report: (change: Change) => void;
  #version = "";
  #moment = 0;
  #listed = false;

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
    const previous = lead ? lead.watched : this.store.peek(key);
    const next = type === "DELETED" ? undefined : object;
    this.#version = object.metadata.resourceVersion;
    if (!next) this.#tombstones.delete(object.metadata.uid);
    if (lead && !hasReached(this.#version, lead.version)) lead.watched = next;
    // The echo of a write: the reply has already been stored.
    else if (next && lead?.version === this.#version && this.store.has(key)) this.#leads.delete(key);
    else this.#settle(key, next);
    const happened = type === "ADDED" ? "created" : next ? "changed" : "deleted";
    this.#report({ type: happened, object, previous, via: "watch" });
  }

  /** Takes an event about an object that is not to be kept. If it was kept before, it has left. */
  skip(object: Stored): void {
    const key = keyOf(object.metadata);
    if (this.#leads.has(key) || this.store.has(key)) return this.event("DELETED", object);
    this.#version = object.metadata.resourceVersion;
  }

  /** Drops the objects that are no longer to be kept, and reports nothing. */
  evict(keeps: (object: Stored) => boolean): void {
    for (const key of this.store.keys()) {
      if (!keeps(this.store.head(key) as Stored)) this.#settle(key, undefined);
    }
  }

  /** Takes a bookmark, and drops the leads that no event will end. */
  advance(version: string): void {
    this.#version = version;
    for (const [key, lead] of this.#leads) {
      if (isOrdered(lead.version) && !hasReached(version, lead.version)) continue;
      const shown = this.store.peek(key);
      this.#settle(key, lead.watched);
      this.#reportDifference(shown, lead.watched, true);
    }
  }

  /**
   * Takes a whole list, gathered in a store made from this mirror's. It overrides all that was learned before it
   * was sent, even later versions, since restoring etcd can rewind them. The first list reports nothing.
   */
  replace(listed: Store, version: string, sentAt: number): void {
    this.#version = version;
    const differences: [before: Stored | undefined, after: Stored | undefined][] = [];
    for (const [uid, { moment, object }] of this.#tombstones) {
      if (moment < sentAt) this.#tombstones.delete(uid);
      if (object && listed.head(keyOf(object.metadata))?.metadata.uid !== uid)
        differences.push([object, undefined]);
    }
    const led = new Set(this.#leads.keys());
    for (const [key, lead] of this.#leads) {
      const next = listed.peek(key);
      differences.push([lead.watched, next]);
      if (lead.moment > sentAt && !hasReached(version, lead.version)) {
        lead.watched = next;
      } else {
        differences.push([this.store.peek(key), next]);
        this.#settle(key, next);
      }
    }
    // Any number of objects may differ, so their states stay encoded until each is reported.
    const former = new Store(this.store);
    const changed = this.#adopt(listed, led, former);
    try {
      if (!this.#listed) return;
      for (const [before, after] of differences) this.#reportDifference(before, after, true);
      for (const key of changed) this.#reportDifference(former.peek(key), listed.peek(key), false);
    } finally {
      this.#listed = true;
      former.clear();
    }
  }

  /** Shows an object from a reply until the watch has passed it, or hides it if it no longer belongs here. */
  learn(object: Stored, belongs: boolean): void {
    const key = keyOf(object.metadata);
    const { resourceVersion: version, uid } = object.metadata;
    const lead = this.#leads.get(key);
    if (hasReached(this.#version, version)) return;
    const shown = this.store.peek(key);
    if (hasReached(lead?.version ?? shown?.metadata.resourceVersion ?? "", version)) return;
    this.#leads.set(key, { version, moment: this.now(), watched: lead ? lead.watched : shown });
    if (belongs && !this.#tombstones.has(uid)) this.store.set(key, object);
    else this.store.delete(key);
  }

  /** Hides an object that a reply has shown to be gone. */
  forget(key: string, uid: string): void {
    if (this.#tombstones.has(uid)) return;
    const shown = this.store.peek(key);
    const object = shown?.metadata.uid === uid ? shown : undefined;
    if (object) this.store.delete(key);
    this.#tombstones.set(uid, { moment: this.now(), object });
    if (this.#tombstones.size % MAX_TOMBSTONES > 0) return;
    for (const [old, { object }] of this.#tombstones)
      if (!object && old !== uid) this.#tombstones.delete(old);
  }

  /** Makes the store as listed, but for the keys to spare. Returns the keys that differed, and keeps their states. */
  #adopt(listed: Store, spared: ReadonlySet<string>, former: Store): string[] {
    const { store } = this;
    const changed: string[] = [];
    for (const key of store.keys()) if (!spared.has(key) && !store.shares(key, listed)) changed.push(key);
    for (const key of listed.keys()) if (!spared.has(key) && !store.has(key)) changed.push(key);
    for (const key of changed) {
      former.copy(key, store);
      const gone = this.#tombstones.size > 0 && this.#tombstones.has(listed.head(key)?.metadata.uid ?? "");
      if (gone) store.delete(key);
      else store.copy(key, listed);
    }
    return changed;
  }

  #settle(key: string, object: Stored | undefined): void {
    this.#leads.delete(key);
    if (object && !this.#tombstones.has(object.metadata.uid)) this.store.set(key, object);
    else this.store.delete(key);
  }

  #reportDifference(before: Stored | undefined, after: Stored | undefined, overlaid: boolean): void {
    if (before && after && before.metadata.uid === after.metadata.uid) {
      if (before.metadata.resourceVersion === after.metadata.resourceVersion) return;
      this.#report({ type: "changed", object: after, previous: before, via: "list", overlaid });
      return;
    }
    if (before) this.#report({ type: "deleted", object: before, previous: before, via: "list" });
    if (after) this.#report({ type: "created", object: after, via: "list" });
  }
}
