import { isIPv6 } from "node:net";
import type { Client } from "../client/api.ts";
import { isApiError } from "../client/errors.ts";
import { Secret } from "../kinds/index.ts";
import { parseAddress } from "../runtime/seeing/listen.ts";
import { type Identity, validityOf } from "../wire/certificates.ts";
import { milliseconds } from "../wire/duration.ts";
import { messageOf, SetpointError } from "../wire/errors.ts";
import { pause } from "../wire/time.ts";
import { followMounted, olmFolder, readMounted } from "./certificates/mounted.ts";
import { type KeyStore, memoryStore, secretStore } from "./certificates/store.ts";
import { Keeper, type Watched } from "./keeper.ts";
import { type Endpoint, endpointOf, isLoopback, lifetimeOf, type WebhookServing } from "./options.ts";
import { secretName, WEBHOOK_PORT } from "./registration/names.ts";
import { Registration } from "./registration/registration.ts";
import { installedTargets } from "./registration/targets.ts";
import { routesOf } from "./routes.ts";
import type { ServedWebhooks, WebhookHost } from "./serve.ts";
import { WebhookServer } from "./server.ts";

/** How long a Service may go on sending requests to a Pod that has begun to stop. */
const POD_DRAIN = 5000;
const WITHDRAWAL_LIMIT = 5000;

/** The webhooks of one running operator. */
export class Serving implements ServedWebhooks {
  readonly #host: WebhookHost;
  readonly #options: WebhookServing;
  readonly #server: WebhookServer;
  readonly #stopping = new AbortController();
  readonly #signal: AbortSignal;
  readonly #client: Client;
  #markSynced = (): void => {};
  #drain = 0;
  #background: Promise<void> | undefined;
  /** What is withdrawn on a stop. */
  #registration: Registration | undefined;

  constructor(host: WebhookHost, options: WebhookServing) {
    this.#host = host;
    this.#options = options;
    this.#signal = this.#stopping.signal;
    this.#client = host.client.derive({
      signal: this.#signal,
      fieldManager: `${host.operator.name}/webhooks`,
    });
    const synced = new Promise<void>((resolve, reject) => {
      this.#markSynced = resolve;
      this.#signal.addEventListener("abort", () => reject(new SetpointError("the operator is stopping.")));
    });
    // Only a request that reads waits for it.
    synced.catch(() => {});
    this.#server = new WebhookServer(routesOf(host, synced));
  }

  async start(): Promise<void> {
    const { service, certDir, url, drain } = this.#options;
    const { client, signal } = this.#host;
    const giveUp = (): void => this.#stopping.abort();
    signal.addEventListener("abort", giveUp);
    try {
      signal.throwIfAborted();
      if (service) await this.#behindService(service);
      else if (certDir) await this.#mounted(certDir);
      else if (url) await this.#atUrl(new URL(url).origin);
      else if (isLoopback(client.server)) await this.#onLoopback();
      else await this.#mounted(olmFolder() ?? this.#refuseRemote());
      this.#drain = milliseconds(drain ?? (url || this.#registration ? 0 : POD_DRAIN));
    } catch (error) {
      await this.stop();
      if (!isApiError(error, 403)) throw error;
      const remedy = service
        ? 'Apply the roles from "setpoint manifests <operator> --only rbac".'
        : "Outside a cluster the operator registers its own webhooks: run it as an administrator, or use --skip-webhooks.";
      throw new SetpointError(`Cannot set up the webhooks: ${error.status.message}. ${remedy}`, {
        cause: error,
      });
    } finally {
      signal.removeEventListener("abort", giveUp);
    }
  }

  async synced(): Promise<void> {
    this.#markSynced();
  }

  async stop(): Promise<void> {
    const { client, log, operator } = this.#host;
    this.#server.drain();
    await pause(this.#drain);
    this.#stopping.abort();
    await this.#background;
    const signal = AbortSignal.timeout(WITHDRAWAL_LIMIT);
    await this.#registration
      ?.withdraw(client.derive({ signal, fieldManager: `${operator.name}/webhooks` }))
      .catch((error: unknown) => log.warn("Cannot withdraw the webhooks", { error: messageOf(error) }));
    await this.#server.close();
  }

  async #behindService(service: string): Promise<void> {
    const { home } = this.#host;
    const targets = installedTargets({ ...this.#host, client: this.#client }, service);
    const { keeper, secret } = this.#sharedKeeper(`${service}.${home}.svc`);
    await keeper.settle(targets);
    await this.#listen({ port: WEBHOOK_PORT });
    this.#background = keeper.keep(targets, [...targets, secret]);
  }

  async #mounted(folder: string): Promise<void> {
    const first = await readMounted(folder);
    this.#present(first);
    await this.#listen({ port: WEBHOOK_PORT });
    this.#background = followMounted(folder, first, this.#signal, {
      change: (identity) => this.#present(identity),
      failure: (error) => {
        this.#count("certwatcher_read_certificate_errors_total", "Certificates that could not be read.", 1);
        this.#host.log.warn("Keeping the last good webhook certificate", { error });
      },
    });
  }

  async #atUrl(url: string): Promise<void> {
    const { host, port } = endpointOf(url);
    const { keeper, secret } = this.#sharedKeeper(host, url);
    await this.#listen({ host: isLoopback(url) ? host : undefined, port });
    await this.#register(url, keeper, [secret]).catch((error: unknown) => {
      if (!this.#registration?.hasWritten) this.#registration = undefined;
      throw error;
    });
    // Other replicas may stand behind the URL, and policy must not lapse while they restart.
    this.#registration = undefined;
  }

  async #onLoopback(): Promise<void> {
    const { host: bound, port } = await this.#listen({ host: "127.0.0.1", port: 0 });
    const host = !bound || ["0.0.0.0", "::"].includes(bound) ? "127.0.0.1" : bound;
    const url = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
    await this.#register(url, this.#keeper(host, memoryStore()), []);
  }

  async #register(url: string, keeper: Keeper, watched: readonly Watched[]): Promise<void> {
    const { condition } = this.#options;
    const registration = new Registration({
      ...this.#host,
      url,
      condition,
      client: this.#client,
      signal: this.#signal,
    });
    const targets = [...registration.configurations, ...registration.conversions];
    this.#registration = registration;
    await keeper.settle(registration.configurations);
    await registration.untilInForce();
    await keeper.settle(targets);
    this.#background = keeper.keep(targets, [...targets, ...watched]);
  }

  #sharedKeeper(host: string, url?: string): { keeper: Keeper; secret: Watched } {
    const secret = {
      kind: Secret,
      namespace: this.#host.home,
      name: secretName(this.#host.operator.name, url),
    };
    return { secret, keeper: this.#keeper(host, secretStore(this.#client, secret.namespace, secret.name)) };
  }

  #keeper(host: string, store: KeyStore): Keeper {
    return new Keeper({
      client: this.#client,
      signal: this.#signal,
      log: this.#host.log,
      store,
      policy: { hosts: [host], lifetime: lifetimeOf(this.#options) },
      present: (identity) => this.#present(identity),
    });
  }

  async #listen(byDefault: Endpoint): Promise<Endpoint> {
    const { address } = this.#options;
    const { host, port: asked } = address === undefined ? byDefault : parseAddress(address);
    const port = await this.#server.listen({ host, port: asked });
    this.#host.log.info("Serving webhooks", { host, port });
    return { host, port };
  }

  #present(identity: Identity): void {
    if (!this.#server.present(identity)) return;
    this.#count("certwatcher_read_certificate_total", "Certificates that were taken into use.", 1);
    this.#count("certwatcher_read_certificate_errors_total", "Certificates that could not be read.", 0);
    const expires = new Date(validityOf(identity.cert).expires).toISOString();
    this.#host.log.info("Using a webhook certificate", { expires });
  }

  #count(name: string, help: string, amount: number): void {
    this.#host.metrics.counter({ name, help })().add(amount);
  }

  #refuseRemote(): never {
    throw new SetpointError(
      `The API server at ${this.#host.client.server} needs a way to reach the webhooks: give --webhook-url (or, in a Pod, --webhook-service or --webhook-cert-dir), or use --skip-webhooks.`,
    );
  }
}
