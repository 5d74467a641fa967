import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "setpoint/client";
import { Secret } from "setpoint/kinds";

/** Tells of a Secret as it is now, and after each change, until the signal aborts. A mounted one comes late. */
export async function follow(
  client: Client,
  name: string,
  hear: (secret: Secret | undefined) => void,
  { signal, complain }: { readonly signal: AbortSignal; readonly complain: (error: unknown) => void },
): Promise<void> {
  // RBAC that names a Secret allows only such lists.
  const options = { fields: `metadata.name=${name}`, signal };
  let pause = 250;
  while (!signal.aborted) {
    try {
      const { items, resourceVersion } = await client.list(Secret, options);
      hear(items[0]);
      await client.watch(Secret, { ...options, resourceVersion }, (event) => {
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
