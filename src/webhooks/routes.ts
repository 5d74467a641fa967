import { convertedKinds } from "../runtime/operator.ts";
import type { Registry } from "../runtime/seeing/registry.ts";
import { admit } from "./admission/admit.ts";
import { pathOf } from "./admission/declare.ts";
import { Reads } from "./admission/reads.ts";
import { conversionRoute } from "./conversion.ts";
import { CONVERSION_PATH, PROBE_PATH } from "./registration/names.ts";
import { probeRoute } from "./registration/probe.ts";
import type { WebhookHost } from "./serve.ts";
import type { Route } from "./server.ts";

/** An object and its old version, each at the API server's limit of 3 MiB, and the request around them. */
const MAX_ADMISSION_BYTES = 7 * 1024 * 1024;
const LATENCY_BOUNDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];
const PREFIX = "controller_runtime_";

/** What the operator answers, by path. `synced` resolves once its caches are. */
export function routesOf(host: WebhookHost, synced: Promise<void>): Map<string, Route> {
  const { operator, log, metrics } = host;
  const throws = metrics.counter({
    name: `${PREFIX}webhook_panics_total`,
    help: "Webhook calls that threw.",
  })();
  const failedConversions = metrics.counter({
    name: `${PREFIX}conversion_webhook_panics_total`,
    help: "Conversions that threw.",
  })();
  const routes = operator.webhooks.map((webhook): [string, Route] => {
    const admitter = {
      webhook,
      log,
      reads: new Reads(webhook, { ...host, synced }),
      onThrow: () => throws.add(),
    };
    return [pathOf(webhook), { maxBytes: MAX_ADMISSION_BYTES, answer: (body) => admit(admitter, body) }];
  });
  const kinds = convertedKinds(operator);
  const onFailure = (error: string): void => {
    failedConversions.add();
    log.error("A conversion failed", { error });
  };
  if (kinds.length > 0) routes.push([CONVERSION_PATH, conversionRoute(() => kinds, onFailure)]);
  return new Map([
    ...routes.map(([path, route]): [string, Route] => [path, { ...route, observe: observer(metrics, path) }]),
    [PROBE_PATH, probeRoute()],
  ]);
}

function observer(metrics: Registry, path: string): Route["observe"] {
  const labels = ["webhook"];
  const requests = metrics.counter({
    name: `${PREFIX}webhook_requests_total`,
    help: "Webhook requests, by the HTTP status of their answer.",
    labels: [...labels, "code"],
  });
  const inFlight = metrics.gauge({
    name: `${PREFIX}webhook_requests_in_flight`,
    help: "Webhook requests under way.",
    labels,
  })(path);
  const latency = metrics.histogram(
    { name: `${PREFIX}webhook_latency_seconds`, help: "How long webhook requests took.", labels },
    LATENCY_BOUNDS,
  )(path);
  // An alert on a rate needs the series to exist before its first failure.
  for (const code of ["200", "500"]) requests(path, code);
  return () => {
    const startedAt = performance.now();
    inFlight.add(1);
    return (code) => {
      inFlight.add(-1);
      requests(path, String(code)).add();
      latency.observe((performance.now() - startedAt) / 1000);
    };
  };
}
