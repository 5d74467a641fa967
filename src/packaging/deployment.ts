import { hasWebhooks, type Operator } from "../runtime/operator.ts";
import type { WebhookServing } from "../webhooks/options.ts";
import { serviceName, WEBHOOK_PORT } from "../webhooks/registration/names.ts";
import type { UnknownObject } from "../wire/object.ts";
import type { Install } from "./manifests-options.ts";
import { labelsOf, selectorOf } from "./rbac.ts";
import { mountedSecret } from "./webhooks.ts";

/** The "nonroot" user of distroless images. */
const USER = 65532;
export const METRICS_PORT = 8080;
const WHY_PORT = 8081;
/** By this, `why` finds the Pods to ask. */
export const WHY_PORT_LABEL = "setpoint.dev/why-port";

/** How the installed operator serves its webhooks. */
export function servingOf(operator: Operator, { certificates }: Install): WebhookServing {
  // The operator finds the certificate that OLM mounts with no flag.
  if (!hasWebhooks(operator) || certificates === "olm") return {};
  return certificates === "cert-manager"
    ? { certDir: "/etc/webhook-tls" }
    : { service: serviceName(operator.name) };
}

/** The replicas, and a budget by which a drain of nodes takes them one at a time. */
export function deploymentOf(operator: Operator, install: Install): UnknownObject[] {
  const { namespace, replicas, pullSecrets } = install;
  const metadata = { name: operator.name, namespace, labels: labelsOf(operator) };
  const selector = { matchLabels: selectorOf(operator) };
  const labels = { ...selectorOf(operator), [WHY_PORT_LABEL]: String(WHY_PORT) };
  const { certDir } = servingOf(operator, install);
  const pod = {
    serviceAccountName: operator.name,
    ...(pullSecrets.length > 0 && { imagePullSecrets: pullSecrets.map((name) => ({ name })) }),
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
    containers: [containerOf(operator, install)],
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
      spec: { replicas, strategy, selector, template: { metadata: { labels }, spec: pod } },
    },
  ];
}

function containerOf(operator: Operator, install: Install): object {
  const { service, certDir } = servingOf(operator, install);
  const { image, scope, sharded, env, envSecrets } = install;
  // The kubelet would expand $(NAME), and reads $$ as one $.
  const variables = Object.keys(env)
    .sort()
    .map((name) => ({ name, value: env[name]?.split("$").join("$$") }));
  const probe = (path: string): object => ({ httpGet: { path, port: "metrics" }, timeoutSeconds: 5 });
  return {
    name: "operator",
    image,
    args: [
      sharded ? "--sharded" : "--leader-elect",
      `--metrics-address=:${METRICS_PORT}`,
      `--why-address=127.0.0.1:${WHY_PORT}`,
      scope && `--namespace=${scope.join(",")}`,
      service && `--webhook-service=${service}`,
      certDir && `--webhook-cert-dir=${certDir}`,
    ].filter(Boolean),
    env: [{ name: "SETPOINT_IMAGE", value: image }, ...variables],
    ...(envSecrets.length > 0 && { envFrom: envSecrets.map((name) => ({ secretRef: { name } })) }),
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
