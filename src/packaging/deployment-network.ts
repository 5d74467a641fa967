import { hasWebhooks, type Operator } from "../runtime/operator.ts";
import { WEBHOOK_PORT } from "../webhooks/registration/names.ts";
import { childName } from "../wire/names.ts";
import type { UnknownObject } from "../wire/object.ts";
import { METRICS_PORT } from "./deployment.ts";
import type { Install } from "./manifests-options.ts";
import { labelsOf, selectorOf } from "./rbac.ts";

/** Who may scrape under the NetworkPolicy. Kubebuilder's projects use the same label. */
export const SCRAPERS: readonly object[] = [{ namespaceSelector: { matchLabels: { metrics: "enabled" } } }];

/** The metrics Service, the ServiceMonitor and the NetworkPolicy, as far as they were asked for. */
export function networkOf(operator: Operator, install: Install): UnknownObject[] {
  const { namespace, serviceMonitor, networkPolicy } = install;
  const metadata = { name: operator.name, namespace, labels: labelsOf(operator) };
  const labels = { ...labelsOf(operator), "app.kubernetes.io/component": "metrics" };
  const service = {
    apiVersion: "v1",
    kind: "Service",
    metadata: { name: childName(operator.name, "metrics"), namespace, labels },
    spec: {
      selector: selectorOf(operator),
      ports: [{ name: "metrics", port: METRICS_PORT, targetPort: "metrics" }],
    },
  };
  const monitor = {
    apiVersion: "monitoring.coreos.com/v1",
    kind: "ServiceMonitor",
    metadata,
    // A metric's own "namespace" label names the object that it is about, not the operator's Pod.
    spec: { selector: { matchLabels: labels }, endpoints: [{ port: "metrics", honorLabels: true }] },
  };
  const policy = {
    apiVersion: "networking.k8s.io/v1",
    kind: "NetworkPolicy",
    metadata,
    spec: {
      podSelector: { matchLabels: selectorOf(operator) },
      policyTypes: ["Ingress"],
      ingress: [
        { from: SCRAPERS, ports: [{ protocol: "TCP", port: METRICS_PORT }] },
        // No selector can name the API server.
        ...(hasWebhooks(operator) ? [{ ports: [{ protocol: "TCP", port: WEBHOOK_PORT }] }] : []),
      ],
    },
  };
  return [
    ...(serviceMonitor || networkPolicy ? [service] : []),
    ...(serviceMonitor ? [monitor] : []),
    ...(networkPolicy ? [policy] : []),
  ];
}
