// Where samples and alerts go. One that cannot be used is left out and reported, like a monitor.
import { Refusal } from "../config/refusal.ts";
import { relabelsOf } from "../config/relabel.ts";
import { Translation } from "../config/translation.ts";
import type { Piece } from "../exchange/bundle.ts";
import { Alertmanager } from "../kinds/alertmanager.ts";
import type { Prometheus } from "../kinds/prometheus.ts";
import { httpClient } from "../monitors/gather.ts";
import { PORTS, podHost } from "../names.ts";
import type { Ctx } from "./context.ts";

export interface Fault {
  readonly reason: string;
  readonly message: string;
}

export interface Outputs {
  readonly remoteWrites: readonly Piece[];
  readonly alertmanagers: readonly (readonly string[])[];
  readonly faults: readonly Fault[];
}

export async function outputsOf({ metadata, spec }: Prometheus, version: string, ctx: Ctx): Promise<Outputs> {
  const home = metadata.namespace ?? "";
  const faults: Fault[] = [];
  const remoteWrites: Piece[] = [];
  for (const each of spec.remoteWrite) {
    try {
      remoteWrites.push(await remoteWriteOf(each, home, version, ctx));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      faults.push(error);
    }
  }
  const alertmanagers = new Map<string, string[]>();
  for (const { name, namespace = home } of spec.alertmanagers) {
    const found = await ctx.get(Alertmanager, name, { namespace });
    if (!found)
      faults.push({
        reason: "AlertmanagerMissing",
        message: `There is no Alertmanager ${namespace}/${name}.`,
      });
    const address = (_: unknown, at: number): string =>
      `${podHost({ name, namespace }, "alertmanager", at)}:${PORTS.alertmanager}`;
    if (found) alertmanagers.set(found.metadata.uid, Array.from({ length: found.spec.replicas }, address));
  }
  return { remoteWrites, alertmanagers: [...alertmanagers.values()], faults };
}

async function remoteWriteOf(
  given: Prometheus["spec"]["remoteWrite"][number],
  namespace: string,
  version: string,
  ctx: Ctx,
): Promise<Piece> {
  const id = `spec.remoteWrite[${given.name}]`;
  const { config, files } = await httpClient(given, namespace, version, ctx, id);
  const work = new Translation({ namespace, version, scrapeInterval: "" }, new Map());
  const queue = given.queueConfig;
  const write = {
    ...config,
    name: given.name,
    url: given.url,
    remote_timeout: given.remoteTimeout,
    headers: given.headers,
    write_relabel_configs: relabelsOf(given.writeRelabelConfigs, `${id}.writeRelabelConfigs`, work),
    queue_config: queue && {
      capacity: queue.capacity,
      min_shards: queue.minShards,
      max_shards: queue.maxShards,
      max_samples_per_send: queue.maxSamplesPerSend,
      batch_send_deadline: queue.batchSendDeadline,
      retry_on_http_429: queue.retryOnRateLimit,
    },
  };
  return { id, remoteWrites: [write], files };
}
