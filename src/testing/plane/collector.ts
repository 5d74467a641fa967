import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../client/api.ts";
import type { Stored } from "../../wire/object.ts";
import { CRD, type Crd, conditionOf } from "../crds.ts";
import { gate } from "../gate.ts";
import type { OwnedProcess } from "../process.ts";

/** Long enough for a collector to start and work, however often CRDs arrive. */
const SHORTEST_LIFE = 3000;

/**
 * The garbage collector looks for new kinds only every 30 s. So it runs in a process of its own, which
 * is replaced when a CRD appears, whoever installed it. Resolves once `signal` has ended it.
 */
export async function runCollector(
  client: Client,
  installed: readonly Crd[],
  start: () => OwnedProcess,
  signal: AbortSignal,
): Promise<void> {
  const known = new Set(installed.map(({ metadata }) => metadata.uid));
  let outdated = gate();
  signal.addEventListener("abort", () => outdated.open());
  const notice = (crd: Stored<Crd>): void => {
    if (known.has(crd.metadata.uid) || conditionOf(crd, "Established")?.status !== "True") return;
    known.add(crd.metadata.uid);
    outdated.open();
  };
  const follow = async (): Promise<void> => {
    while (!signal.aborted) {
      try {
        const { items, resourceVersion } = await client.list(CRD, { signal });
        items.forEach(notice);
        await client.watch(
          CRD,
          { signal, resourceVersion },
          (event) => "object" in event && notice(event.object),
        );
      } catch {
        // The API server is restarting or stopping; the next list finds what was missed.
      }
      await pause(500, signal);
    }
  };
  const following = follow();
  while (!signal.aborted) {
    outdated = gate();
    const collector = start();
    await Promise.all([Promise.race([outdated.opened, collector.ended]), pause(SHORTEST_LIFE, signal)]);
    await collector.stop();
  }
  await following;
}

function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  return sleep(milliseconds, undefined, { signal }).catch(() => {});
}
