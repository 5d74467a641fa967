// The part of the configuration that comes from the Prometheus resource alone. Pure.
import { literal } from "setpoint/stateful";
import type { Prometheus } from "../kinds/prometheus.ts";
import { DATA_FOLDER, PORTS, REPLICA_LABEL } from "../names.ts";
import { type Kubelet, kubeletJobs } from "./kubelets.ts";

/** Each job remembers the targets that it passed over, which is monitors times endpoints. */
const DROPPED_TARGETS = 20;

/** `alertmanagers` has, for each of them, its replicas' addresses. */
export function baseConfig(
  { metadata: { name, namespace }, spec }: Prometheus,
  version: string,
  alertmanagers: readonly (readonly string[])[],
  kubelets: readonly Kubelet[] | undefined,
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
    scrape_configs: kubelets ? kubeletJobs(kubelets, spec.kubelets.verifyCertificate) : [],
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
