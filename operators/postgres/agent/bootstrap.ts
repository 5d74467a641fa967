// The first instance's data, which is made once: from nothing, or from another cluster's archive.
import { setTimeout as sleep } from "node:timers/promises";
import { restore } from "../archive/restore.ts";
import { initialise } from "../server/data.ts";
import { messageOf } from "../server/programs.ts";
import { storeOf } from "./archiver.ts";
import type { Instance } from "./instance.ts";

const LEAST_PAUSE = 10_000;

export async function bootstrap(instance: Instance, signal: AbortSignal): Promise<void> {
  const { data, entry, ledger } = instance;
  const { source, locale, major } = ledger;
  // Its own copy of the ledger could be from before the data was recorded.
  const now = await instance.link.fetchLedger();
  if (!now || now.systemID)
    throw new Error("It makes new data only once the API server confirms that there was none.");
  instance.say({ state: source ? "restoring" : "initialising" });
  await data.clearDraft();
  const began = performance.now();
  try {
    if (source) {
      const store = await storeOf(instance, source);
      await restore({ store, target: source, major, parameters: entry.parameters, path: data.draft, signal });
    } else await initialise(data.draft, locale, signal);
  } catch (error) {
    signal.throwIfAborted();
    instance.say({ problem: messageOf(error) });
    // Each try downloads everything again.
    await sleep(Math.max(LEAST_PAUSE, performance.now() - began), undefined, { signal });
    throw error;
  }
  await data.publish();
}
