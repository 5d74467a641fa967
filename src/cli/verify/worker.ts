// The thread in which one lane's operator lives. Setpoint is loaded once, and the author's code for each life.
import { AsyncLocalStorage } from "node:async_hooks";
import { pathToFileURL } from "node:url";
import { parentPort, workerData } from "node:worker_threads";
import type { ClusterConfig } from "../../client/index.ts";
import { isOperator, type Operator } from "../../runtime/operator.ts";
import { liveInProcess } from "../../testing/verify/subject/in-process.ts";
import type { Life } from "../../testing/verify/subject/subject.ts";
import type { WebhookServing } from "../../webhooks/options.ts";
import { messageOf } from "../../wire/errors.ts";

export interface Job {
  readonly bundle: string;
  readonly config: ClusterConfig;
  readonly webhooks: WebhookServing | undefined;
}

export interface Order {
  readonly id: number;
  readonly do: "launch" | "isBusy" | "kill" | "stop";
}

/** The answer to an order. That to "launch" comes only if the life ends by itself, and is the cause. */
export interface Answer {
  readonly id: number;
  readonly value: unknown;
}

const { bundle, config, webhooks } = workerData as Job;
const launches = new AsyncLocalStorage<number>();
let current: { readonly id: number; readonly life: Life } | undefined;

function answer(id: number, value: unknown): void {
  parentPort?.postMessage({ id, value } satisfies Answer);
}

/** A fresh copy, so that a crash takes the module's variables with it. */
async function load(id: number): Promise<Operator> {
  const { default: exported } = (await import(`${pathToFileURL(bundle).href}?${id}`)) as {
    default: { default: Operator };
  };
  return isOperator(exported) ? exported : exported.default;
}

parentPort?.on("message", ({ id, do: order }: Order) => {
  if (order !== "launch")
    return void Promise.resolve(current?.life[order]()).then((value) => answer(id, value));
  current = { id, life: launches.run(id, () => liveInProcess(load(id), config, webhooks)) };
  void current.life.died.then((cause) => answer(id, cause));
});
// A running operator outlives a stray promise, and no more than that.
process.on("unhandledRejection", () => {});
process.on("uncaughtException", (error) => {
  // A timer of an earlier life would have gone with its process.
  answer(launches.getStore() ?? current?.id ?? 0, `nothing caught "${messageOf(error)}"`);
});
