// The fields of monitoring.coreos.com/v1 that we support. Empty text counts as absent, as it does upstream.
import { z } from "setpoint";
import { httpFields, type Read } from "./http.ts";

const text = z.string().optional();
const flag = z.boolean().optional();
const count = z.int().min(0).optional();
const names = z.array(z.string()).max(1000).optional();
const labels = z.record(z.string(), z.string()).optional();
const intOrString = z.union([z.int(), z.string()]);

const MOST_ENDPOINTS = 100;

export const relabeling = z.strictObject({
  action: text,
  sourceLabels: names,
  separator: text,
  regex: text,
  modulus: count,
  targetLabel: text,
  replacement: text,
});

const selector = z.strictObject({
  matchLabels: labels,
  matchExpressions: z
    .array(
      z.strictObject({
        key: z.string(),
        operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]),
        values: names,
      }),
    )
    .optional(),
});

const endpoint = z.strictObject({
  port: text,
  targetPort: intOrString.optional(),
  path: text,
  scheme: z.enum(["", "http", "https", "HTTP", "HTTPS"]).optional(),
  params: z.record(z.string(), z.array(z.string())).optional(),
  interval: text,
  scrapeTimeout: text,
  honorLabels: flag,
  honorTimestamps: flag,
  trackTimestampsStaleness: flag,
  filterRunning: flag,
  relabelings: z.array(relabeling).max(1000).optional(),
  metricRelabelings: z.array(relabeling).max(1000).optional(),
  ...httpFields,
});
const podEndpoint = endpoint.extend({ portNumber: z.int().min(1).max(65535).optional() });

const protocol = z.enum([
  "PrometheusProto",
  "OpenMetricsText0.0.1",
  "OpenMetricsText1.0.0",
  "PrometheusText0.0.4",
  "PrometheusText1.0.0",
]);

const monitor = z.strictObject({
  selector,
  selectorMechanism: z.enum(["RelabelConfig", "RoleSelector"]).optional(),
  namespaceSelector: z.strictObject({ any: flag, matchNames: names }).optional(),
  attachMetadata: z.strictObject({ node: flag }).optional(),
  jobLabel: text,
  podTargetLabels: names,
  sampleLimit: count,
  targetLimit: count,
  labelLimit: count,
  labelNameLengthLimit: count,
  labelValueLengthLimit: count,
  bodySizeLimit: text,
  keepDroppedTargets: count,
  scrapeProtocols: z.array(protocol).optional(),
  fallbackScrapeProtocol: protocol.optional(),
  scrapeNativeHistograms: flag,
  scrapeClassicHistograms: flag,
  convertClassicHistogramsToNHCB: flag,
  nativeHistogramBucketLimit: count,
  nativeHistogramMinBucketFactor: intOrString.optional(),
});

export const serviceMonitorSpec = monitor.extend({
  endpoints: z.array(endpoint).max(MOST_ENDPOINTS).optional(),
  targetLabels: names,
  serviceDiscoveryRole: z.enum(["Endpoints", "EndpointSlice"]).optional(),
});

export const podMonitorSpec = monitor.extend({
  podMetricsEndpoints: z.array(podEndpoint).max(MOST_ENDPOINTS).optional(),
});

const rule = z.strictObject({
  record: text,
  alert: text,
  expr: intOrString,
  for: text,
  keep_firing_for: text,
  labels,
  annotations: labels,
});

const group = z.strictObject({
  name: z.string().min(1),
  interval: text,
  query_offset: text,
  limit: count,
  labels,
  partial_response_strategy: text,
  rules: z.array(rule).optional(),
});

export const ruleSpec = z.strictObject({ groups: z.array(group).optional() });

export type Relabeling = Read<z.output<typeof relabeling>>;
export type LabelSelector = Read<z.output<typeof selector>>;
/** The fields of both kinds of monitor. */
export type MonitorSpec = Read<z.output<typeof serviceMonitorSpec> & z.output<typeof podMonitorSpec>>;
export type Endpoint = Read<z.output<typeof podEndpoint>>;
export type RuleSpec = Read<z.output<typeof ruleSpec>>;
export type RuleGroup = Read<z.output<typeof group>>;
export type Rule = Read<z.output<typeof rule>>;
