import type { Client } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import { isLoopback } from "../options.ts";
import { CONFIGURATION_KINDS } from "./configurations.ts";
import { answers } from "./probe.ts";
import { clientConfigsIn } from "./targets.ts";

/** Deletes the configurations with this name that call `url`, or a loopback port where nobody answers. */
export async function removeAbandoned(client: Client, name: string, url?: string): Promise<void> {
  for (const kind of Object.values(CONFIGURATION_KINDS)) {
    const live = await client.find(kind, name);
    const holder = clientConfigsIn(live)[0]?.[1];
    if (!live || !holder?.url) continue;
    const isGiven = url !== undefined && new URL(holder.url).origin === new URL(url).origin;
    if (!isGiven && (!isLoopback(holder.url) || (await answers(holder)))) continue;
    const { uid, resourceVersion } = live.metadata;
    await client.delete(kind, name, { preconditions: { uid, resourceVersion } }).catch((error: unknown) => {
      if (!isApiError(error, 404, 409)) throw error;
    });
  }
}
