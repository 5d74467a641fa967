import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../client/api.ts";
import type { Kind, ObjectOf } from "../schema/kind.ts";

export interface FollowOptions {
  readonly signal: AbortSignal;
  /** Hears each failure, after which it tries again. */
  readonly complain: (error: unknown) => void;
}

/** For an agent in a Pod: tells of one object as it is now, and after each change, until the signal aborts. */
export async function followObject<K extends Kind>(
  client: Client,
  kind: K,
  name: string,
  hear: (object: ObjectOf<K> | undefined) => void,
  { signal, complain }: FollowOptions,
): Promise<void> {
  // RBAC that names an object allows only such lists.
  const options = { fields: `metadata.name=${name}`, signal };
  let pause = 250;
  while (!signal.aborted) {
    try {
      const { items, resourceVersion } = await client.list(kind, options);
      hear(items[0]);
      await client.watch(kind, { ...options, resourceVersion }, (event) => {
        if (event.type !== "BOOKMARK") hear(event.type === "DELETED" ? undefined : event.object);
      });
      pause = 250;
    } catch (error) {
      if (!signal.aborted) complain(error);
      await sleep(pause, undefined, { signal }).catch(() => {});
      pause = Math.min(pause * 2, 4000);
    }
  }
}
