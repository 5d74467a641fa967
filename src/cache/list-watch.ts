import type { Client, SelectOptions, WatchEvent } from "../client/api.ts";
import { ConnectionError, isApiError } from "../client/errors.ts";
import type { Kind } from "../schema/kind.ts";
import type { Stored } from "../wire/object.ts";
import { backoff, pause } from "../wire/time.ts";
import type { Mirror } from "./mirror.ts";
import { keyOf, Store } from "./store.ts";
import { hasReached, isOrdered } from "./version.ts";

export interface ListWatchOptions {
  readonly client: Client;
  readonly kind: Kind;
  readonly select: SelectOptions;
  readonly mirror: Mirror;
  /** The server may lack the kind, which then counts as empty. */
  readonly optional: boolean;
  keeps(object: Stored): boolean;
  /** Turns an object from the server into the one to cache. */
  trim(object: Stored): Stored;
  onSynced(served: boolean): void;
  onError(error: unknown): void;
}

/** A server that ignores `sendInitialEvents` never marks the end, so a list this quiet is given up. */
const STREAM_STALL = 10_000;
/** An attempt that lasted this long was healthy, so its failure is retried at once. */
const HEALTHY = 10_000;
/** A watch that has stayed open this long works, although nothing has come. */
const OPEN = 2000;
/** How often to look for an optional kind. Watching its CRD would need a cluster-wide permission. */
const LOOK_AGAIN = 3000;

/** Keeps a mirror in step with the server: lists, then watches, and lists again only when it must. */
export class ListWatch {
  readonly #options: ListWatchOptions;
  /** Where the next watch resumes; absent when a list is needed. */
  #version: string | undefined;
  #streaming: "yes" | "not next" | "never" = "yes";
  #reconnecting = false;
  #synced = false;
  #failingSince: number | undefined;
  #openedAt = Infinity;
  /** Ends the current attempt. */
  #interrupt = new AbortController();
  /** Those who wait for a list that is sent after they asked. */
  readonly #waiting = new Set<() => void>();

  constructor(options: ListWatchOptions) {
    this.#options = options;
  }

  get deadFor(): number {
    const now = performance.now();
    if (now - this.#openedAt > OPEN) this.#failingSince = undefined;
    return now - (this.#failingSince ?? now);
  }

  /** Runs until the signal aborts, and never rejects. */
  async run(signal: AbortSignal): Promise<void> {
    signal.addEventListener("abort", () => this.#interrupt.abort(), { once: true });
    let failures = 0;
    while (!signal.aborted) {
      this.#interrupt = new AbortController();
      const interrupted = this.#interrupt.signal;
      const startedAt = performance.now();
      if (this.#waiting.size > 0) this.#version = undefined;
      try {
        await this.#attempt(interrupted);
        if (performance.now() - startedAt > HEALTHY) failures = 0;
      } catch (error) {
        if (interrupted.aborted) continue;
        if (this.#options.optional && isApiError(error, 404)) {
          this.#noteAbsence();
          await pause(LOOK_AGAIN, interrupted);
          continue;
        }
        failures = performance.now() - startedAt > HEALTHY ? 0 : failures;
        this.#noteFailure(error);
        if (failures > 0) await pause(backoff(failures, this.#synced ? 800 : 200, 30_000), interrupted);
        failures++;
      }
    }
  }

  /** Lists again at once, and resolves when the mirror has the result or the signal aborts. */
  relist(signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      if (signal.aborted) return resolve();
      const finish = (): void => {
        this.#waiting.delete(finish);
        signal.removeEventListener("abort", finish);
        resolve();
      };
      this.#waiting.add(finish);
      signal.addEventListener("abort", finish);
      this.#interrupt.abort();
    });
  }

  async #attempt(signal: AbortSignal): Promise<void> {
    if (this.#reconnecting) await this.#detectRewind(signal);
    if (this.#version !== undefined) return this.#watch(signal);
    if (this.#streaming === "yes") return this.#streamList(signal);
    await this.#pagedList(signal);
    if (this.#streaming === "not next") this.#streaming = "yes";
  }

  #noteAbsence(): void {
    this.#failingSince = undefined;
    this.#openedAt = Infinity;
    const { mirror } = this.#options;
    this.#swap(new Store(mirror.store), undefined, mirror.now());
  }

  #noteFailure(error: unknown): void {
    this.#failingSince = performance.now() - this.deadFor;
    this.#openedAt = Infinity;
    const expired = isApiError(error, 410) || isVersionTooLarge(error);
    if (expired || isApiError(error, 404)) this.#version = undefined;
    else this.#reconnecting = true;
    if (!expired) this.#options.onError(error);
  }

  /** After etcd is restored, a watch from a version in its future would hang in silence. */
  async #detectRewind(signal: AbortSignal): Promise<void> {
    const { client, kind, select } = this.#options;
    if (this.#version !== undefined && isOrdered(this.#version)) {
      // Without the selector, which would make the server search for a match.
      const newest = await client.revision(kind, { ...select, labels: undefined, signal });
      if (!hasReached(newest, this.#version)) this.#version = undefined;
    }
    this.#reconnecting = false;
  }

  async #watch(signal: AbortSignal): Promise<void> {
    const { client, kind, select } = this.#options;
    const resourceVersion = this.#version;
    const onOpen = (): void => void (this.#openedAt = Math.min(this.#openedAt, performance.now()));
    const startedAt = performance.now();
    await client.watch(kind, { ...select, resourceVersion, signal, onOpen }, (event) => this.#take(event));
    if (this.#version === resourceVersion && performance.now() - startedAt < 1000) {
      throw new ConnectionError("The server ended the watch at once.");
    }
  }

  async #pagedList(signal: AbortSignal): Promise<void> {
    const { client, kind, select, mirror } = this.#options;
    const sentAt = mirror.now();
    const listed = new Store(mirror.store);
    try {
      const resourceVersion = await client.listEach(
        kind,
        { ...select, signal },
        { item: (object) => this.#stage(listed, object), restart: () => listed.clear() },
      );
      signal.throwIfAborted();
      this.#swap(listed, resourceVersion, sentAt);
    } finally {
      listed.clear();
    }
  }

  async #streamList(signal: AbortSignal): Promise<void> {
    const { client, kind, select, mirror } = this.#options;
    const sentAt = mirror.now();
    signal.throwIfAborted();
    const stalled = new AbortController();
    const stall = setTimeout(() => stalled.abort(), STREAM_STALL);
    const stop = (): void => stalled.abort();
    signal.addEventListener("abort", stop);
    let staged: Store | undefined = new Store(mirror.store);
    try {
      await client.watch(kind, { ...select, sendInitialEvents: true, signal: stalled.signal }, (event) => {
        if (signal.aborted) return;
        if (!staged) return this.#take(event);
        if (event.type === "DELETED") staged.delete(keyOf(event.object.metadata));
        else if (event.type !== "BOOKMARK") this.#stage(staged, event.object);
        else if (event.initialEventsEnd) {
          clearTimeout(stall);
          this.#failingSince = undefined;
          this.#swap(staged, event.resourceVersion, sentAt);
          staged.clear();
          staged = undefined;
          return;
        }
        stall.refresh();
      });
    } catch (error) {
      const refused = isApiError(error, 400, 405, 422, 500, 501);
      if (!staged || signal.aborted || !(refused || stalled.signal.aborted)) throw error;
      if (refused) this.#streaming = "never";
    } finally {
      clearTimeout(stall);
      signal.removeEventListener("abort", stop);
      staged?.clear();
      // A stream that was cut short may be cut short every time; pages cannot be.
      if (staged && !signal.aborted && this.#streaming === "yes") this.#streaming = "not next";
    }
  }

  #stage(listed: Store, object: Stored): void {
    if (this.#options.keeps(object)) listed.set(keyOf(object.metadata), this.#options.trim(object));
    else listed.delete(keyOf(object.metadata));
  }

  /** No version means that the server lacks the kind. */
  #swap(listed: Store, version: string | undefined, sentAt: number): void {
    this.#version = version;
    this.#options.mirror.replace(listed, version ?? "", sentAt);
    this.#synced = true;
    this.#options.onSynced(version !== undefined);
    for (const finish of this.#waiting) finish();
  }

  #take(event: WatchEvent<Stored>): void {
    const { mirror } = this.#options;
    this.#failingSince = undefined;
    if (event.type === "BOOKMARK") {
      this.#version = event.resourceVersion;
      mirror.advance(event.resourceVersion);
    } else {
      this.#version = event.object.metadata.resourceVersion;
      const object = this.#options.trim(event.object);
      if (this.#options.keeps(object)) mirror.event(event.type, object);
      else mirror.skip(object);
    }
  }
}

function isVersionTooLarge(error: unknown): boolean {
  const causes = isApiError(error) ? error.status.details?.causes : undefined;
  return causes?.some(({ reason }) => reason === "ResourceVersionTooLarge") ?? false;
}
