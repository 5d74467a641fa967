import { hasWebhooks, type Operator } from "../runtime/operator.ts";
import type { WebhookServing } from "../webhooks/options.ts";
import { serviceName, WEBHOOK_PORT } from "../webhooks/registration/names.ts";
import type { UnknownObject } from "../wire/object.ts";
import { labelsOf } from "./rbac.ts";
import { type Install, mountedSecret } from "./webhooks.ts";

/** The "nonroot" user of distroless images. */
const USER = 65532;
const METRICS_PORT = 8080;

/** How the installed operator serves its webhooks. */
export function servingOf(operator: Operator, { certificates }: Install): WebhookServing {
  if (!hasWebhooks(operator)) return {};
  return certificates === "cert-manager"
    ? { certDir: "/etc/webhook-tls" }
    : { service: serviceName(operator.name) };
}

/** Two replicas, and a budget that keeps one of them through a drain of nodes. */
export function deploymentOf(operator: Operator, install: Install, image: string): UnknownObject[] {
  const labels = labelsOf(operator);
  const metadata = { name: operator.name, namespace: install.namespace, labels };
  const selector = { matchLabels: labels };
  const { certDir } = servingOf(operator, install);
  const pod = {
    serviceAccountName: operator.name,
    securityContext: {
      runAsNonRoot: true,
      runAsUser: USER,
      runAsGroup: USER,
      seccompProfile: { type: "RuntimeDefault" },
    },
    topologySpreadConstraints: [
      {
        maxSkew: 1,
        topologyKey: "kubernetes.io/hostname",
        whenUnsatisfiable: "ScheduleAnyway",
        labelSelector: selector,
      },
    ],
    containers: [containerOf(operator, install, image)],
    volumes: [
      { name: "tmp", emptyDir: {} },
      ...(certDir ? [{ name: "webhook-tls", secret: { secretName: mountedSecret(operator) } }] : []),
    ],
  };
  const strategy = { type: "RollingUpdate", rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } };
  return [
    {
      apiVersion: "policy/v1",
      kind: "PodDisruptionBudget",
      metadata,
      // Replicas that crash must not hold up a drain.
      spec: { maxUnavailable: 1, unhealthyPodEvictionPolicy: "AlwaysAllow", selector },
    },
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: { replicas: 2, strategy, selector, template: { metadata: { labels }, spec: pod } },
    },
  ];
}

function containerOf(operator: Operator, install: Install, image: string): object {
  const { service, certDir } = servingOf(operator, install);
  const scope = [...new Set(install.scope)].sort().join(",");
  const probe = (path: string): object => ({ httpGet: { path, port: "metrics" }, timeoutSeconds: 5 });
  return {
    name: "operator",
    image,
    args: [
      "--leader-elect",
      `--metrics-address=:${METRICS_PORT}`,
      "--why-address=127.0.0.1:8081",
      scope && `--namespace=${scope}`,
      service && `--webhook-service=${service}`,
      certDir && `--webhook-cert-dir=${certDir}`,
    ].filter(Boolean),
    ports: [
      { name: "metrics", containerPort: METRICS_PORT },
      ...(hasWebhooks(operator) ? [{ name: "webhook", containerPort: WEBHOOK_PORT }] : []),
    ],
    livenessProbe: { ...probe("/healthz"), periodSeconds: 10, failureThreshold: 6 },
    readinessProbe: { ...probe("/readyz"), periodSeconds: 2 },
    // No memory limit: the cache grows with the cluster, and a guess would kill it on a large one.
    resources: { requests: { cpu: "50m", memory: "128Mi" } },
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ["ALL"] },
    },
    terminationMessagePolicy: "FallbackToLogsOnError",
    volumeMounts: [
      { name: "tmp", mountPath: "/tmp" },
      ...(certDir ? [{ name: "webhook-tls", mountPath: certDir, readOnly: true }] : []),
    ],
  };
}
