// The part of the configuration that comes from the Prometheus resource alone. Pure.
import { literal } from "setpoint/stateful";
import type { Prometheus } from "../kinds/prometheus.ts";
import { DATA_FOLDER, liveFolder, PORTS, REPLICA_LABEL, TOKEN_FILE } from "../names.ts";

const AUTHORITY = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt";
/** Each job remembers the targets that it passed over, which is monitors times endpoints. */
const DROPPED_TARGETS = 20;

/** `alertmanagers` has, for each of them, its replicas' addresses. */
export function baseConfig(
  { metadata: { name, namespace }, spec }: Prometheus,
  version: string,
  alertmanagers: readonly (readonly string[])[],
): object {
  const [major = 0, minor = 0] = version.split(".").map(Number);
  // Version 3 would put its environment's variables in.
  const plain = (value: string): string => (major >= 3 ? value.replaceAll("$", () => "$$") : value);
  const labels = Object.entries({ prometheus: `${namespace}/${name}`, ...spec.externalLabels });
  return {
    global: {
      scrape_interval: spec.scrapeInterval,
      evaluation_interval: spec.evaluationInterval,
      external_labels: Object.fromEntries(labels.map(([label, value]) => [label, plain(value)])),
      keep_dropped_targets: major >= 3 || minor >= 47 ? DROPPED_TARGETS : undefined,
    },
    alerting: {
      alert_relabel_configs: [{ action: "labeldrop", regex: REPLICA_LABEL }],
      // Each replica is told, as Alertmanager expects. They agree among themselves on who notifies.
      alertmanagers: alertmanagers.map((targets) => ({ static_configs: [{ targets }] })),
    },
    scrape_configs: spec.kubelets.scrape
      ? ["/metrics", "/metrics/cadvisor"].map((path) => kubeletJob(path, spec.kubelets.verifyCertificate))
      : [],
  };
}

/** Its labels are those that the usual dashboards and rules expect. */
function kubeletJob(path: string, verifies: boolean): object {
  return {
    job_name: `kubelet${path}`,
    scheme: "https",
    metrics_path: path,
    honor_labels: true,
    follow_redirects: false,
    authorization: { credentials_file: `${liveFolder("prometheus")}/${TOKEN_FILE}` },
    tls_config: verifies ? { ca_file: AUTHORITY } : { insecure_skip_verify: true },
    kubernetes_sd_configs: [{ role: "node" }],
    relabel_configs: [
      { target_label: "job", replacement: "kubelet" },
      { target_label: "metrics_path", replacement: path },
      { target_label: "node", source_labels: ["__meta_kubernetes_node_name"] },
    ],
  };
}

/** With neither the lifecycle nor the admin API, nobody can stop, reload or empty it through its port. */
export function argumentsOf({ spec }: Prometheus): string[] {
  return [
    `--storage.tsdb.path=${DATA_FOLDER}`,
    `--storage.tsdb.retention.time=${spec.retention}`,
    ...(spec.retentionSize ? [`--storage.tsdb.retention.size=${spec.retentionSize}`] : []),
    `--web.listen-address=:${PORTS.prometheus}`,
    "--web.route-prefix=/",
    ...(spec.externalUrl ? [literal(`--web.external-url=${spec.externalUrl}`)] : []),
  ];
}
