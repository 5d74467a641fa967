// A monitor's endpoints as scrape jobs, one each.
import type { Endpoint, MonitorSpec } from "../kinds/monitor-specs.ts";
import { discoveryOf, type Namespaces, type Role, selectorRelabels } from "./discovery.ts";
import { httpOf } from "./http.ts";
import { quote, refuse } from "./refusal.ts";
import { relabelsOf, targetRelabelsOf } from "./relabel.ts";
import { constant, endpointRelabels, portRelabels, standardRelabels } from "./target-labels.ts";
import { TRUST, type Translation } from "./translation.ts";
import { durationOf, durationText, filled, intervalOf, sizeOf } from "./values.ts";

export interface Scraping {
  readonly kind: "ServiceMonitor" | "PodMonitor";
  readonly name: string;
  readonly spec: MonitorSpec;
  readonly namespaces: Namespaces;
}

export function* jobsOf({ kind, name, spec, namespaces }: Scraping, work: Translation): Generator<object> {
  const { namespace, labelled } = work.policy;
  const isPod = kind === "PodMonitor";
  const role: Role = isPod
    ? "pod"
    : spec.serviceDiscoveryRole === "EndpointSlice"
      ? "endpointslice"
      : "endpoints";
  const field = isPod ? "podMetricsEndpoints" : "endpoints";
  const selection = selectorRelabels(spec.selector, isPod ? "pod" : "service");
  const standard = standardRelabels(spec, role, name, work);
  const shared = {
    kubernetes_sd_configs: [discoveryOf(spec, role, namespaces)],
    ...limitsOf(spec, work),
    ...formatsOf(spec, work),
  };
  // It comes last, so that nothing of the monitor's can undo it.
  const own = labelled ? [constant("namespace", namespace)] : [];
  const endpoints: readonly Endpoint[] = spec[field] ?? [];
  if (endpoints.length === 0) work.warn(`spec.${field}`, "is empty, so nothing is scraped");
  for (const [index, endpoint] of endpoints.entries()) {
    const at = `spec.${field}[${index}]`;
    const ofSamples = relabelsOf(endpoint.metricRelabelings, `${at}.metricRelabelings`, work);
    yield {
      job_name: `${isPod ? "podMonitor" : "serviceMonitor"}/${namespace}/${name}/${index}`,
      ...shared,
      ...requestOf(endpoint, at, work),
      ...httpOf(endpoint, at, work),
      relabel_configs: [
        ...selection,
        ...portRelabels(endpoint, role, at),
        ...standard,
        ...endpointRelabels(endpoint),
        ...targetRelabelsOf(endpoint.relabelings, `${at}.relabelings`, work),
        ...own,
      ],
      metric_relabel_configs: ofSamples.length > 0 ? [...ofSamples, ...own] : undefined,
    };
  }
}

function requestOf(endpoint: Endpoint, at: string, work: Translation): object {
  const { labelled, scrapeInterval } = work.policy;
  const interval = intervalOf(endpoint.interval, `${at}.interval`, work);
  const timeout = durationOf(endpoint.scrapeTimeout, `${at}.scrapeTimeout`);
  const period = interval ?? durationOf(scrapeInterval, "The Prometheus's scrapeInterval") ?? 60_000;
  if (timeout !== undefined && timeout > period)
    refuse("InvalidField", `${at}.scrapeTimeout`, `is longer than the interval of ${durationText(period)}`);
  if (labelled && endpoint.honorLabels)
    work.warn(`${at}.honorLabels`, `is off, so a label that clashes becomes exported_<name>: ${TRUST}`);
  return {
    scheme: endpoint.scheme?.toLowerCase() || undefined,
    metrics_path: endpoint.path || undefined,
    params: filled(endpoint.params),
    scrape_interval: durationText(interval),
    scrape_timeout: durationText(timeout),
    honor_labels: (!labelled && endpoint.honorLabels) || undefined,
    honor_timestamps: endpoint.honorTimestamps,
    track_timestamps_staleness: work.since(
      "2.48",
      `${at}.trackTimestampsStaleness`,
      endpoint.trackTimestampsStaleness,
    ),
  };
}

function limitsOf(spec: MonitorSpec, work: Translation): object {
  const limits = work.policy.confined?.limits;
  // Zero means no limit.
  const lower = (field: string, asked: number | undefined, most: number | undefined): number | undefined => {
    if (asked && most && asked > most)
      work.warn(`spec.${field}`, `is lowered to this Prometheus's limit of ${most}`);
    return asked && most ? Math.min(asked, most) : asked || most;
  };
  const limit = (
    field: Extract<keyof MonitorSpec, `${"sample" | "target" | "label"}${string}Limit`>,
  ): number | undefined => lower(field, spec[field], limits?.[field]);
  const bytes = lower(
    "bodySizeLimit",
    sizeOf(spec.bodySizeLimit, "spec.bodySizeLimit"),
    sizeOf(limits?.bodySizeLimit, "The Prometheus's bodySizeLimit"),
  );
  return {
    sample_limit: limit("sampleLimit"),
    target_limit: limit("targetLimit"),
    label_limit: limit("labelLimit"),
    label_name_length_limit: limit("labelNameLengthLimit"),
    label_value_length_limit: limit("labelValueLengthLimit"),
    body_size_limit: bytes && `${bytes}B`,
    keep_dropped_targets: work.since("2.47", "spec.keepDroppedTargets", spec.keepDroppedTargets),
  };
}

function formatsOf(spec: MonitorSpec, work: Translation): object {
  const since = <Field extends keyof MonitorSpec>(
    release: string,
    field: Field,
  ): MonitorSpec[Field] | undefined => work.since(release, `spec.${field}`, spec[field]);
  const protocols = [...new Set(spec.scrapeProtocols)].filter(
    (name) => name !== "PrometheusText1.0.0" || work.since("3.0", `${name} in spec.scrapeProtocols`, name),
  );
  const factor = since("2.50", "nativeHistogramMinBucketFactor");
  if (factor !== undefined && !/^\d{1,9}(\.\d{1,9})?$/.test(String(factor)))
    refuse(
      "InvalidField",
      "spec.nativeHistogramMinBucketFactor",
      `is ${quote(String(factor))}: use a number such as "1.1"`,
    );
  return {
    scrape_protocols: work.since("2.49", "spec.scrapeProtocols", filled(protocols)),
    fallback_scrape_protocol: since("3.0", "fallbackScrapeProtocol"),
    scrape_native_histograms: since("3.8", "scrapeNativeHistograms"),
    [`${work.has("3.0") ? "always_" : ""}scrape_classic_histograms`]: since(
      "2.45",
      "scrapeClassicHistograms",
    ),
    convert_classic_histograms_to_nhcb: since("3.0", "convertClassicHistogramsToNHCB"),
    native_histogram_bucket_limit: since("2.45", "nativeHistogramBucketLimit"),
    native_histogram_min_bucket_factor: factor === undefined ? undefined : Number(factor),
  };
}
