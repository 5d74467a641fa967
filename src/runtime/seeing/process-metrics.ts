import { readdirSync, readFileSync } from "node:fs";
import type { Cache } from "../../cache/cache.ts";
import type { Client } from "../../client/api.ts";
import { resourceName } from "../../schema/kind.ts";
import type { Registry, Value } from "./registry.ts";

/** The client, counting its requests as client-go does. */
export function counted(client: Client, registry: Registry): Client {
  const host = URL.canParse(client.server) ? new URL(client.server).host : client.server;
  const requests = registry.counter({
    name: "rest_client_requests_total",
    help: "Requests to the API server, retries included.",
    labels: ["code", "host", "method"],
  });
  const known = new Map<string, Value>();
  return client.derive({
    afterAttempt({ method }, { code }): void {
      const key = `${code} ${method}`;
      const series = known.get(key) ?? requests(String(code ?? "<error>"), host, method);
      known.set(key, series);
      series.add();
    },
  });
}

export function collectCacheMetrics(registry: Registry, cache: Cache): void {
  const labels = ["resource"];
  const cached = registry.gauge({ name: "setpoint_cached_objects", help: "Objects in the cache.", labels });
  const failing = registry.gauge({
    name: "setpoint_watch_failing_seconds",
    help: "For how long a watch has been failing.",
    labels,
  });
  registry.collect(() => {
    const informers = cache.informers.map(
      (informer) => [resourceName(informer.coverage.kind), informer] as const,
    );
    for (const [resource] of informers) for (const series of [cached, failing]) series(resource).set(0);
    for (const [resource, { mirror, deadFor }] of informers) {
      cached(resource).add(mirror.store.size);
      failing(resource).set(Math.max(failing(resource).value, deadFor / 1000));
    }
  });
}

/** What every Prometheus client reports of its process. It costs nothing between scrapes. */
export function collectProcessMetrics(registry: Registry): void {
  const gauge = (name: string, help: string, value: number | undefined): void => {
    if (value !== undefined && !Number.isNaN(value)) registry.gauge({ name, help })().set(value);
  };
  const seconds = (name: string, help: string, value: number): void =>
    registry.counter({ name, help })().set(value);
  registry.collect(() => {
    const { user, system } = process.cpuUsage();
    const { rss, heapUsed, heapTotal, external } = process.memoryUsage();
    seconds("process_cpu_seconds_total", "CPU time, user and system.", (user + system) / 1e6);
    gauge("process_resident_memory_bytes", "Resident memory.", rss);
    gauge(
      "process_start_time_seconds",
      "When the process started, in Unix time.",
      performance.timeOrigin / 1000,
    );
    gauge(
      "process_open_fds",
      "Open file descriptors.",
      onLinux(() => readdirSync("/proc/self/fd").length - 1),
    );
    gauge(
      "process_max_fds",
      "The most file descriptors that may be open.",
      numberIn("limits", /^Max open files\s+(\d+)/m, 1),
    );
    gauge("process_virtual_memory_bytes", "Virtual memory.", numberIn("status", /^VmSize:\s+(\d+)/m, 1024));
    gauge("nodejs_heap_size_used_bytes", "The heap in use.", heapUsed);
    gauge("nodejs_heap_size_total_bytes", "The heap's size.", heapTotal);
    gauge("nodejs_external_memory_bytes", "Buffers and other memory outside the heap.", external);
    const busy = performance.eventLoopUtilization().active / 1000;
    seconds("nodejs_eventloop_active_seconds_total", "Time for which the event loop was not idle.", busy);
  });
}

function numberIn(file: string, pattern: RegExp, unit: number): number | undefined {
  return onLinux(() => Number(pattern.exec(readFileSync(`/proc/self/${file}`, "utf8"))?.[1]) * unit);
}

function onLinux(read: () => number): number | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
