import { keyOf } from "../cache/store.ts";
import { messageOf } from "../wire/errors.ts";
import { backoff, pause } from "../wire/time.ts";
import type { Trigger, TriggerContext } from "./controller.ts";
import type { ControllerLoop } from "./loop.ts";

/** Runs a trigger until it returns or the signal aborts, starting it again after each throw. */
export async function runTrigger(trigger: Trigger, loop: ControllerLoop, signal: AbortSignal): Promise<void> {
  const { log, controller, ownMetrics } = loop.wiring;
  const context: TriggerContext = {
    signal,
    log,
    metric: ownMetrics.measure(String, () => undefined),
    wake: ({ name, namespace }) => {
      if (controller.kind.namespaced && !namespace)
        log.warn("A trigger woke an object without its namespace", { name });
      else
        loop.enqueue(keyOf(controller.kind.namespaced ? { name, namespace } : { name }), { type: "trigger" });
    },
    wakeAll: () => loop.enqueueAll({ type: "trigger" }),
  };
  for (let failures = 1; !signal.aborted; failures++) {
    const startedAt = performance.now();
    try {
      return await trigger(context);
    } catch (error) {
      if (signal.aborted) return;
      if (performance.now() - startedAt > 60_000) failures = 1;
      log.error("A trigger failed, and will start again", { error: messageOf(error) });
      await pause(backoff(failures, 500, 60_000), signal);
    }
  }
}
