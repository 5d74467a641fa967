import { setTimeout as sleep } from "node:timers/promises";
import type { Client, SelectOptions } from "../client/api.ts";
import type { Kind, ObjectOf } from "../schema/kind.ts";

const [FIRST_PAUSE, LONGEST_PAUSE] = [250, 4000];

/** When following ends, and who hears of its failures. */
export interface FollowOptions {
  readonly signal: AbortSignal;
  /** Hears each failure, after which it tries again. */
  readonly complain: (error: unknown) => void;
}

/** What `followList` tells. */
export interface ListHearer<T> {
  /** Everything, at first and after each failure. What is not among these has gone, at a time that is unknown. */
  listed(objects: readonly T[]): void;
  changed(object: T): void;
  deleted(object: T): void;
}

/** For a program that is no controller: tells of a list, and of each change to it, until the signal aborts. */
export async function followList<K extends Kind>(
  client: Client,
  kind: K,
  select: SelectOptions,
  hearer: ListHearer<ObjectOf<K>>,
  { signal, complain }: FollowOptions,
): Promise<void> {
  for (let pause = FIRST_PAUSE; !signal.aborted; pause = Math.min(pause * 2, LONGEST_PAUSE)) {
    try {
      let resourceVersion = await client.list(kind, { ...select, signal }).then((list) => {
        hearer.listed(list.items);
        return list.resourceVersion;
      });
      for (;;) {
        await client.watch(kind, { ...select, signal, resourceVersion }, (event) => {
          resourceVersion =
            event.type === "BOOKMARK" ? event.resourceVersion : event.object.metadata.resourceVersion;
          pause = FIRST_PAUSE;
          if (event.type === "DELETED") hearer.deleted(event.object);
          else if (event.type !== "BOOKMARK") hearer.changed(event.object);
        });
      }
    } catch (error) {
      if (!signal.aborted) complain(error);
      await sleep(pause, undefined, { signal }).catch(() => {});
    }
  }
}

/** The same for one object, which a Role that names it allows. */
export function followObject<K extends Kind>(
  client: Client,
  kind: K,
  name: string,
  hear: (object: ObjectOf<K> | undefined) => void,
  options: FollowOptions,
): Promise<void> {
  const hearer: ListHearer<ObjectOf<K>> = {
    listed: ([only]) => hear(only),
    changed: hear,
    deleted: () => hear(undefined),
  };
  return followList(client, kind, { fields: `metadata.name=${name}` }, hearer, options);
}
