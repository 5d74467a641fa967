import type { Cache } from "../cache/cache.ts";
import type { Client } from "../client/api.ts";
import type { Log } from "../runtime/log.ts";
import { hasWebhooks, type Operator } from "../runtime/operator.ts";
import type { Registry } from "../runtime/seeing/registry.ts";
import { checkServing, type WebhookServing } from "./options.ts";

/** What the webhooks use of a running operator. */
export interface WebhookHost {
  readonly operator: Operator;
  /** The namespaces that it watches; absent for all. */
  readonly scope: readonly string[] | undefined;
  /** The namespace in which it keeps its own objects. */
  readonly home: string;
  readonly client: Client;
  /** Not started yet, so views can still be asked for. */
  readonly cache: Cache;
  readonly log: Log;
  readonly metrics: Registry;
  /** Aborts when the operator begins to stop, or gives up starting. */
  readonly signal: AbortSignal;
}

export interface ServedWebhooks {
  /** Call once the caches are synced. */
  synced(): Promise<void>;
  stop(): Promise<void>;
}

/** Runs before the caches start, since listing a kind can need its conversion webhook. */
export async function serveWebhooks(
  host: WebhookHost,
  options: WebhookServing = {},
): Promise<ServedWebhooks | undefined> {
  checkServing(options);
  if (options.skip || !hasWebhooks(host.operator)) return undefined;
  const { Serving } = await import("./serving.ts");
  const serving = new Serving(host, options);
  await serving.start();
  return serving;
}
