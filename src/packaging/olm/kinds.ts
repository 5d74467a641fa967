import { type Kind, kind } from "../../schema/kind.ts";

type Row = readonly [apiVersion: string, kind: string, plural: string, namespaced: boolean];

const RBAC = "rbac.authorization.k8s.io/v1";
const ADMISSION = "admissionregistration.k8s.io/v1";

/** What OLM lets a bundle hold beside its CSV, in the order of installing. */
const CORE: readonly Row[] = [
  ["apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", false],
  ["v1", "ServiceAccount", "serviceaccounts", true],
  [RBAC, "ClusterRole", "clusterroles", false],
  [RBAC, "Role", "roles", true],
  [RBAC, "ClusterRoleBinding", "clusterrolebindings", false],
  [RBAC, "RoleBinding", "rolebindings", true],
  ["scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", false],
  ["v1", "Secret", "secrets", true],
  ["v1", "ConfigMap", "configmaps", true],
  ["v1", "Service", "services", true],
  ["networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", true],
  ["policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", true],
];

/** Also allowed. They serve add-ons that a cluster may lack, and no operator needs them to run. */
const ADD_ONS: readonly Row[] = [
  ["autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "verticalpodautoscalers", true],
  ["monitoring.coreos.com/v1", "PrometheusRule", "prometheusrules", true],
  ["monitoring.coreos.com/v1", "ServiceMonitor", "servicemonitors", true],
  ["monitoring.coreos.com/v1", "PodMonitor", "podmonitors", true],
  ["console.openshift.io/v1", "ConsoleYAMLSample", "consoleyamlsamples", false],
  ["console.openshift.io/v1", "ConsoleQuickStart", "consolequickstarts", false],
  ["console.openshift.io/v1", "ConsoleCLIDownload", "consoleclidownloads", false],
  ["console.openshift.io/v1", "ConsoleLink", "consolelinks", false],
  ["console.openshift.io/v1", "ConsolePlugin", "consoleplugins", false],
];

/** Made from the CSV alone. */
const GENERATED: readonly Row[] = [
  ["apps/v1", "Deployment", "deployments", true],
  [ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", false],
  [ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", false],
  ["apiregistration.k8s.io/v1", "APIService", "apiservices", false],
];

const ALL = [...CORE, ...ADD_ONS, ...GENERATED];

export function mayBeInBundle(name: string): boolean {
  return [...CORE, ...ADD_ONS].some((row) => row[1] === name);
}

export function isAddOn(name: string): boolean {
  return ADD_ONS.some((row) => row[1] === name);
}

export function installOrder(name: string): number {
  return ALL.findIndex((row) => row[1] === name);
}

/** Where the server keeps an object that a bundle gives. Without an apiVersion, it is the usual one. */
export function bundleKind(object: { readonly kind: string; readonly apiVersion?: string }): Kind {
  const row = ALL[installOrder(object.kind)];
  if (!row) throw new TypeError(`No bundle gives a ${object.kind}.`);
  return kind({ apiVersion: object.apiVersion || row[0], kind: row[1], plural: row[2], namespaced: row[3] });
}
