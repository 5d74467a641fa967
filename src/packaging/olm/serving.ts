import { digest } from "../../wire/names.ts";
import type { UnknownObject } from "../../wire/object.ts";
import type { Bundle } from "./bundle.ts";
import type { CsvDeployment, CsvWebhook } from "./csv.ts";
import type { Generated, Placed } from "./placement.ts";
import { accountOf, binding } from "./roles.ts";

/** The key under which OLM keeps the authority's certificate in the Secret. */
export const AUTHORITY_KEY = "olmCAKey";

interface Endpoint {
  readonly deploymentName?: string;
  readonly containerPort?: number;
  readonly targetPort?: number | string;
  readonly webhookPath?: string;
}

export function serviceNameOf(deployment: string): string {
  return `${deployment.replaceAll(".", "-")}-service`;
}

export function secretNameOf(deployment: string): string {
  return `${serviceNameOf(deployment)}-cert`;
}

/** The webhooks and APIs that a Deployment serves. */
export function endpointsOf({ csv: { spec } }: Bundle, deployment: string): Endpoint[] {
  return [...spec.webhookdefinitions, ...spec.apiservicedefinitions.owned].filter(
    ({ deploymentName }) => deploymentName === deployment,
  );
}

function base64(text: string = ""): string {
  return Buffer.from(text).toString("base64");
}

function clientConfigOf(endpoint: Endpoint, { namespace, certificates }: Placed): object {
  const { deploymentName = "", containerPort, webhookPath: path } = endpoint;
  const certificate = certificates?.[secretNameOf(deploymentName)];
  return {
    service: { name: serviceNameOf(deploymentName), namespace, port: containerPort || 443, path },
    caBundle: certificate && base64(certificate.authorities),
  };
}

/** The Services, Secrets, webhook configurations and APIServices that the CSV asks for. */
export function servingOf(bundle: Bundle, placed: Placed): Generated[] {
  const { install, webhookdefinitions } = bundle.csv.spec;
  return [
    ...install.spec.deployments.flatMap((deployment) => [
      ...frontOf(bundle, deployment, placed),
      ...apiServicesOf(bundle, deployment, placed),
    ]),
    ...webhookdefinitions
      .filter(({ type }) => type !== "ConversionWebhook")
      .map((webhook): Generated => ({ object: configurationOf(bundle, webhook, placed), origin: "webhook" })),
  ];
}

function frontOf(
  bundle: Bundle,
  { name, spec }: CsvDeployment,
  { namespace, certificates }: Placed,
): Generated[] {
  const ports = new Map<number, object>();
  for (const { containerPort, targetPort } of endpointsOf(bundle, name)) {
    const port = containerPort || 443;
    if (!ports.has(port)) ports.set(port, { name: `${port}`, port, targetPort: targetPort || port });
  }
  if (ports.size === 0) return [];
  const { matchLabels } = spec.selector;
  const selector = Object.keys(matchLabels).length > 0 ? matchLabels : spec.template.metadata.labels;
  const { cert, key, authorities } = certificates?.[secretNameOf(name)] ?? {};
  const service = {
    apiVersion: "v1",
    kind: "Service",
    metadata: { name: serviceNameOf(name), namespace },
    spec: { selector, ports: [...ports.values()] },
  };
  const secret = {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: secretNameOf(name), namespace },
    type: "kubernetes.io/tls",
    data: { "tls.crt": base64(cert), "tls.key": base64(key), [AUTHORITY_KEY]: base64(authorities) },
  };
  return [
    { object: service, origin: "webhook" },
    { object: secret, origin: "certificate" },
  ];
}

function configurationOf(bundle: Bundle, webhook: CsvWebhook, placed: Placed): UnknownObject {
  const { namespace, targets } = placed;
  const name = webhook.generateName.replace(/-$/, "");
  const mutating = webhook.type === "MutatingAdmissionWebhook";
  const passed = ["rules", "failurePolicy", "matchPolicy", "objectSelector", "timeoutSeconds"];
  const inTargets = { key: "kubernetes.io/metadata.name", operator: "In", values: targets };
  return {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: mutating ? "MutatingWebhookConfiguration" : "ValidatingWebhookConfiguration",
    metadata: { name: `${name}-${digest(`${namespace}/${bundle.package}`, 8)}` },
    webhooks: [
      {
        name,
        clientConfig: clientConfigOf(webhook, placed),
        admissionReviewVersions: reviewVersionsOf(webhook),
        sideEffects: webhook.sideEffects ?? "None",
        ...Object.fromEntries(passed.map((field) => [field, webhook[field]])),
        reinvocationPolicy: mutating ? webhook.reinvocationPolicy : undefined,
        namespaceSelector: targets.length > 0 ? { matchExpressions: [inTargets] } : undefined,
      },
    ],
  };
}

function reviewVersionsOf({ admissionReviewVersions }: CsvWebhook): string[] {
  return admissionReviewVersions.length > 0 ? admissionReviewVersions : ["v1"];
}

function apiServicesOf(bundle: Bundle, deployment: CsvDeployment, placed: Placed): Generated[] {
  const owned = bundle.csv.spec.apiservicedefinitions.owned.filter(
    (api) => api.deploymentName === deployment.name,
  );
  if (owned.length === 0) return [];
  const accounts = [{ name: accountOf(deployment), namespace: placed.namespace }];
  const stem = `${bundle.package}:${placed.namespace}:${deployment.name}`;
  const services = [...new Map(owned.map((api) => [`${api.version}.${api.group}`, api]))].map(
    ([name, api]) => ({
      apiVersion: "apiregistration.k8s.io/v1",
      kind: "APIService",
      metadata: { name },
      spec: {
        group: api.group,
        version: api.version,
        groupPriorityMinimum: 2000,
        versionPriority: 15,
        ...clientConfigOf(api, placed),
      },
    }),
  );
  return [
    binding(
      { name: `${stem}:auth-delegator` },
      { kind: "ClusterRole", name: "system:auth-delegator" },
      accounts,
    ),
    binding(
      { name: `${stem}:auth-reader`, namespace: "kube-system" },
      { kind: "Role", name: "extension-apiserver-authentication-reader" },
      accounts,
    ),
    ...services,
  ].map((object) => ({ object, origin: "apiService" }));
}

/** The CRD, sending its conversions to the webhook that the CSV names for it, if any. */
export function withConversionWebhook(bundle: Bundle, crd: UnknownObject, placed: Placed): UnknownObject {
  const webhook = bundle.csv.spec.webhookdefinitions.find(
    ({ type, conversionCRDs }) =>
      type === "ConversionWebhook" && conversionCRDs.includes(crd.metadata?.name ?? ""),
  );
  if (!webhook) return crd;
  const clientConfig = clientConfigOf({ ...webhook, webhookPath: webhook.webhookPath ?? "/" }, placed);
  const conversion = {
    strategy: "Webhook",
    webhook: { clientConfig, conversionReviewVersions: reviewVersionsOf(webhook) },
  };
  return { ...crd, spec: { ...(crd.spec as object), conversion } };
}
