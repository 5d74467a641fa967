import { setImmediate as nextTurn } from "node:timers/promises";
import { type ClusterConfig, createClient } from "../../../client/index.ts";
import type { Operator } from "../../../runtime/operator.ts";
import { type RunningOperator, startOperator } from "../../../runtime/start.ts";
import type { WebhookServing } from "../../../webhooks/options.ts";
import { messageOf } from "../../../wire/errors.ts";
import { pause } from "../../../wire/time.ts";
import type { Life } from "./subject.ts";

/** How long to wait for a reconcile that ignores its signal. */
const STOP_LIMIT = 2000;

/** A life in this thread. Killing it closes its connection first, so that it has no last word. */
export function liveInProcess(
  operator: Operator | Promise<Operator>,
  config: ClusterConfig,
  webhooks?: WebhookServing,
): Life {
  const client = createClient(config);
  const ending = new AbortController();
  let running: RunningOperator | undefined;
  const starting = (async (): Promise<RunningOperator> => {
    running = await startOperator(await operator, {
      client,
      webhooks,
      signal: ending.signal,
      grace: 0,
      log: () => {},
    });
    return running;
  })();
  const stop = async (): Promise<void> => {
    ending.abort();
    const stopped = new AbortController();
    await Promise.race([
      starting.then(({ done }) => done).catch(() => {}),
      pause(STOP_LIMIT, stopped.signal),
    ]);
    stopped.abort();
    client.close();
  };
  return {
    died: new Promise((resolve) => {
      starting.catch((error: unknown) => ending.signal.aborted || resolve(messageOf(error)));
    }),
    isBusy: async () => !running || Promise.race([running.idle().then(() => false), nextTurn(true)]),
    kill(): Promise<void> {
      client.close();
      return stop();
    },
    stop,
  };
}
