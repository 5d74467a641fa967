import { setMaxListeners } from "node:events";
import { Cache } from "../cache/cache.ts";
import type { Client } from "../client/api.ts";
import { type Duration, milliseconds } from "../wire/duration.ts";
import { messageOf, SetpointError } from "../wire/errors.ts";
import { isDnsLabel } from "../wire/names.ts";
import { pause } from "../wire/time.ts";
import { EventRecorder } from "./events.ts";
import { jsonLines, Log, type LogLevel, type LogSink } from "./log.ts";
import { ControllerLoop } from "./loop.ts";
import type { Operator } from "./operator.ts";
import { SupersededError } from "./outcome.ts";
import type { ReconcileRecord } from "./record.ts";
import { runTrigger } from "./triggers.ts";
import { wire } from "./wiring.ts";

export interface StartOptions {
  /** It stays open when the operator stops. */
  readonly client: Client;
  /** The namespaces to watch; all of them by default. */
  readonly namespaces?: readonly string[];
  /** JSON lines on standard error by default. */
  readonly log?: LogSink;
  readonly logLevel?: LogLevel;
  readonly onReconcile?: (record: ReconcileRecord) => void;
  /** How long reconciles under way may go on after `stop`; 10 s by default. */
  readonly grace?: Duration;
  /** Stops the operator, or gives up starting it. */
  readonly signal?: AbortSignal;
}

/** An operator that has started. */
export interface RunningOperator extends AsyncDisposable {
  /** Starts no more reconciles, lets those under way finish within the grace, and ends the watches. */
  stop(): Promise<void>;
  /** Resolves once it has stopped. */
  readonly done: Promise<void>;
  /** Resolves when nothing is running or queued. An event that is still on its way does not count. */
  idle(): Promise<void>;
}

/** Starts an operator in this process. Resolves once its caches are synced, and rejects if they cannot be. */
export async function startOperator(operator: Operator, options: StartOptions): Promise<RunningOperator> {
  options.signal?.throwIfAborted();
  const running = new Runtime(operator, options);
  try {
    await running.start();
  } catch (error) {
    await running.stop();
    throw options.signal?.aborted ? options.signal.reason : error;
  }
  return {
    stop: () => running.stop(),
    idle: () => running.idle(),
    done: running.done,
    [Symbol.asyncDispose]: () => running.stop(),
  };
}

class Runtime {
  readonly done: Promise<void>;
  readonly #options: StartOptions;
  readonly #log: Log;
  readonly #cache: Cache;
  readonly #events: EventRecorder;
  readonly #loops: readonly ControllerLoop[];
  readonly #stopping = new AbortController();
  readonly #stopped = new AbortController();

  constructor(operator: Operator, options: StartOptions) {
    const scope = options.namespaces?.length ? options.namespaces : undefined;
    const illegal = scope?.find((namespace) => !isDnsLabel(namespace));
    if (illegal !== undefined) throw new SetpointError(`${JSON.stringify(illegal)} cannot name a namespace.`);
    setMaxListeners(0, this.#stopping.signal, this.#stopped.signal);
    this.#options = options;
    this.#log = new Log(options.log ?? jsonLines, options.logLevel ?? "info", { operator: operator.name });
    this.#cache = new Cache(options.client.derive({ signal: this.#stopped.signal }));
    this.#events = new EventRecorder(operator.name, this.#log);
    const services = { operator, scope, cache: this.#cache, events: this.#events, log: this.#log };
    this.#loops = operator.controllers.map(
      (controller) =>
        new ControllerLoop(wire(services, controller), (record) => options.onReconcile?.(record)),
    );
    const stop = (): void => this.#stopping.abort();
    options.signal?.addEventListener("abort", stop);
    this.done = new Promise((resolve) => this.#stopping.signal.addEventListener("abort", resolve))
      .then(() => this.#shutDown())
      .finally(() => options.signal?.removeEventListener("abort", stop));
  }

  async start(): Promise<void> {
    await this.#cache.start(this.#options.client, this.#stopped.signal, (error) =>
      this.#log.warn("A watch failed, and will be tried again", { error: messageOf(error) }),
    );
    for (const loop of this.#loops) {
      loop.start();
      for (const trigger of loop.wiring.controller.triggers)
        void runTrigger(trigger, loop, this.#stopping.signal);
    }
    this.#log.info("Started", {
      namespaces: this.#options.namespaces?.length ? this.#options.namespaces : "all",
    });
  }

  stop(): Promise<void> {
    this.#stopping.abort();
    return this.done;
  }

  async idle(): Promise<void> {
    do {
      await Promise.all(this.#loops.map(({ queue }) => queue.idle()));
      await this.#events.flushed();
    } while (!this.#loops.every(({ queue }) => queue.isIdle));
  }

  async #shutDown(): Promise<void> {
    for (const { queue } of this.#loops) queue.close();
    await Promise.race([
      this.idle(),
      pause(milliseconds(this.#options.grace ?? "10s"), this.#stopped.signal),
    ]);
    for (const loop of this.#loops) loop.abort();
    this.#stopped.abort(new SupersededError());
    await this.idle();
  }
}
