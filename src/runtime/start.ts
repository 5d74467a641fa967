import { setMaxListeners } from "node:events";
import { Cache } from "../cache/cache.ts";
import type { Client } from "../client/api.ts";
import type { WebhookServing } from "../webhooks/options.ts";
import { type ServedWebhooks, serveWebhooks } from "../webhooks/serve.ts";
import { type Duration, milliseconds } from "../wire/duration.ts";
import { messageOf, SetpointError } from "../wire/errors.ts";
import { isDnsLabel } from "../wire/names.ts";
import { pause } from "../wire/time.ts";
import { EventRecorder } from "./events.ts";
import { installFallbacks } from "./fallbacks.ts";
import { jsonLines, Log, type LogLevel, type LogSink } from "./log.ts";
import { ControllerLoop } from "./loop.ts";
import { migrateStoredVersions } from "./migration.ts";
import { definedKinds, type Operator } from "./operator.ts";
import { SupersededError } from "./outcome.ts";
import { demand } from "./replicas/authority.ts";
import { authorityFor } from "./replicas/join.ts";
import type { ReplicaOptions } from "./replicas/options.ts";
import { OperatorWorkload } from "./replicas/workload.ts";
import { Observatory } from "./seeing/observatory.ts";
import type { SeeingOptions } from "./seeing/options.ts";
import { OwnMetrics } from "./seeing/own-metrics.ts";
import { counted } from "./seeing/process-metrics.ts";
import { Registry } from "./seeing/registry.ts";
import { Trails } from "./seeing/trails.ts";
import { runTrigger } from "./triggers.ts";
import { type Services, wire } from "./wiring.ts";

/** Where and how `startOperator` runs an operator. */
export interface StartOptions extends SeeingOptions {
  /** It stays open when the operator stops. */
  readonly client: Client;
  /** The namespaces to watch; all of them by default. */
  readonly namespaces?: readonly string[];
  /** The namespace of the operator's own Leases and certificate; the client's by default. */
  readonly home?: string;
  /** How it shares its work with other replicas. By default it assumes that it runs alone. */
  readonly replicas?: ReplicaOptions;
  readonly webhooks?: WebhookServing;
  /** JSON lines on standard error by default. */
  readonly log?: LogSink;
  readonly logLevel?: LogLevel;
  /** How long reconciles under way may go on after `stop`; 10 s by default, or 1 s with `replicas`. */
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
  /** Its metrics now, in Prometheus' text format. */
  metrics(): string;
}

/** Starts an operator in this process. Resolves once its caches are synced, and rejects if they cannot be. */
export async function startOperator(operator: Operator, options: StartOptions): Promise<RunningOperator> {
  for (const { check } of operator.controllers) await check?.();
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
    metrics: () => running.metrics.render(),
    done: running.done,
    [Symbol.asyncDispose]: () => running.stop(),
  };
}

class Runtime {
  readonly done: Promise<void>;
  readonly metrics = new Registry();
  readonly #options: StartOptions;
  readonly #observatory: Observatory;
  readonly #log: Log;
  readonly #cache: Cache;
  readonly #events: EventRecorder;
  readonly #loops: readonly ControllerLoop[];
  readonly #services: Services;
  readonly #workload: OperatorWorkload;
  #webhooks: Promise<ServedWebhooks | undefined> | undefined;
  readonly #stopping = new AbortController();
  readonly #stopped = new AbortController();

  constructor(operator: Operator, options: StartOptions) {
    const scope = options.namespaces?.length ? options.namespaces : undefined;
    const illegal = scope?.find((namespace) => !isDnsLabel(namespace));
    if (illegal !== undefined) throw new SetpointError(`${JSON.stringify(illegal)} cannot name a namespace.`);
    setMaxListeners(0, this.#stopping.signal, this.#stopped.signal);
    const client = counted(options.client, this.metrics);
    this.#options = { ...options, client };
    this.#log = new Log(options.log ?? jsonLines, options.logLevel ?? "info", { operator: operator.name });
    this.#cache = new Cache(client.derive({ signal: this.#stopped.signal }));
    this.#events = new EventRecorder(operator.name, this.#log);
    const { home = client.namespace } = options;
    const common = { scope, home, log: this.#log, metrics: this.metrics };
    const authority = authorityFor(options.replicas, { ...common, client, operator });
    const services = {
      ...common,
      operator,
      authority,
      cache: this.#cache,
      events: this.#events,
      ownMetrics: new OwnMetrics(this.metrics, this.#log),
      trails: new Trails(),
    };
    this.#services = services;
    this.#observatory = new Observatory(services, options);
    this.#loops = operator.controllers.map(
      (controller) => new ControllerLoop(wire(services, controller), this.#observatory),
    );
    this.#workload = new OperatorWorkload(authority, this.#cache, this.#loops, (permit, signal) =>
      migrateStoredVersions({
        kinds: definedKinds(operator),
        scope,
        client: client.derive({ signal, beforeSend: () => demand(permit) }),
        log: this.#log,
        signal,
      }),
    );
    const stop = (): void => this.#stopping.abort();
    options.signal?.addEventListener("abort", stop);
    this.done = new Promise((resolve) => this.#stopping.signal.addEventListener("abort", resolve))
      .then(() => this.#shutDown())
      .finally(() => this.#observatory.close())
      .finally(() => options.signal?.removeEventListener("abort", stop));
  }

  async start(): Promise<void> {
    await this.#observatory.open(this.#options.client, this.#loops);
    this.#stopping.signal.throwIfAborted();
    await installFallbacks(this.#options.client, this.#services.operator, this.#stopping.signal);
    const host = { ...this.#services, client: this.#options.client, signal: this.#stopping.signal };
    this.#webhooks = serveWebhooks(host, this.#options.webhooks);
    const webhooks = await this.#webhooks;
    this.#observatory.enter("syncing");
    await this.#cache.start(this.#options.client, this.#stopped.signal, (error) =>
      this.#log.warn("A watch failed, and will be tried again", { error: messageOf(error) }),
    );
    await webhooks?.synced();
    for (const loop of this.#loops) loop.start();
    await this.#services.authority.start(this.#workload);
    for (const loop of this.#loops) {
      for (const trigger of loop.wiring.controller.triggers)
        void runTrigger(trigger, loop, this.#stopping.signal);
    }
    this.#observatory.enter("working");
    this.#log.info("Started", {
      namespaces: this.#options.namespaces?.length ? this.#options.namespaces : "all",
      metrics: this.#observatory.metricsAddress,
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
    this.#observatory.enter("stopping");
    this.#workload.close();
    for (const { queue } of this.#loops) queue.close();
    // Other replicas wait for the work that this one holds.
    const { replicas, grace = replicas ? "1s" : "10s" } = this.#options;
    await Promise.race([this.idle(), pause(milliseconds(grace), this.#stopped.signal)]);
    for (const loop of this.#loops) loop.abort();
    this.#stopped.abort(new SupersededError());
    await this.idle();
    for (const loop of this.#loops) loop.release();
    await this.#services.authority.leave();
    // A failure to start them is reported by `start`.
    await (await this.#webhooks?.catch(() => undefined))?.stop();
  }
}
