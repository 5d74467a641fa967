import {
  CustomResourceDefinition,
  MutatingWebhookConfiguration,
  ValidatingWebhookConfiguration,
} from "../../kinds/index.ts";
import { definedKinds, type Operator } from "../../runtime/operator.ts";
import { type Kind, resourceName } from "../../schema/kind.ts";
import type { UnknownObject } from "../../wire/object.ts";
import type { Requirement } from "../../wire/selector.ts";
import { pathOf, type Webhook } from "../admission/declare.ts";
import { CONVERSION_PATH, serviceName } from "./names.ts";

/** How the API server reaches a webhook. */
export interface ClientConfig {
  readonly url?: string;
  readonly service?: { readonly namespace: string; readonly name: string; readonly path?: string };
  readonly caBundle?: string;
}

/** Where an operator runs, and what it watches. */
export interface Placement {
  readonly home: string;
  readonly scope?: readonly string[];
  /** The base URL of a process outside the cluster. Without it, the operator is behind its Service. */
  readonly url?: string;
  /** CEL that every request must meet. */
  readonly condition?: string | undefined;
}

export const CONFIGURATION_KINDS: Readonly<Record<Webhook["type"], Kind>> = {
  mutate: MutatingWebhookConfiguration,
  validate: ValidatingWebhookConfiguration,
};
export const CRD: Kind = CustomResourceDefinition;

/** The API server sets this label, and nobody can change it. */
const NAME_LABEL = "kubernetes.io/metadata.name";
const SYSTEM_NAMESPACES = ["kube-node-lease", "kube-system"];

/** The types of admission webhook that the operator has. */
export function typesOf({ webhooks }: Operator): Webhook["type"][] {
  return (["mutate", "validate"] as const).filter((type) => webhooks.some((each) => each.type === type));
}

export function clientConfigOf(operator: string, { home, url }: Placement, path: string): ClientConfig {
  return url ? { url: url + path } : { service: { namespace: home, name: serviceName(operator), path } };
}

/** The `spec.conversion` of a CRD. */
export function conversionOf(clientConfig: ClientConfig): object {
  return { strategy: "Webhook", webhook: { conversionReviewVersions: ["v1"], clientConfig } };
}

/** How a CRD reaches its conversion webhook, if it has one. */
export function conversionIn(crd: object | undefined): ClientConfig | undefined {
  type Converting = { spec?: { conversion?: { webhook?: { clientConfig?: ClientConfig } } } };
  return (crd as Converting | undefined)?.spec?.conversion?.webhook?.clientConfig;
}

export function withConversion<T extends object>(crd: T, clientConfig: ClientConfig): T {
  return { ...crd, spec: { ...(crd as { spec?: object }).spec, conversion: conversionOf(clientConfig) } };
}

/** A kind's CRD, which names the operator's Service if the kind needs conversion. */
export function crdOf(kind: Kind, operator: string, home: string): UnknownObject[] {
  const crd = kind.definition?.crd();
  if (!crd || !kind.definition?.convert) return crd ? [crd] : [];
  return [withConversion(crd, clientConfigOf(operator, { home }, CONVERSION_PATH))];
}

/** The `webhooks` of a configuration, without a `caBundle`. */
export function entriesOf(
  operator: Operator,
  type: Webhook["type"],
  placement: Placement,
): { readonly clientConfig: ClientConfig }[] {
  return operator.webhooks
    .filter((webhook) => webhook.type === type)
    .map((webhook) => {
      const { kind, operations, subresources, selector } = webhook;
      const { namespaces, condition } = exemptionsOf(operator, kind, placement);
      const byName = (operator: string, values: readonly string[] = []): Requirement[] =>
        values.length > 0 ? [{ key: NAME_LABEL, operator, values: [...new Set(values)].sort() }] : [];
      const within = [
        ...webhook.namespaceSelector,
        ...byName("In", placement.scope),
        ...byName("NotIn", namespaces),
      ];
      const matchConditions = [
        ...(condition ? [{ name: "not-the-operator", expression: `!(${condition})` }] : []),
        ...(placement.condition ? [{ name: "for-this-process", expression: placement.condition }] : []),
      ];
      const rule = {
        apiGroups: [kind.group],
        apiVersions: [kind.version],
        resources: [kind.plural, ...subresources.map((each) => `${kind.plural}/${each}`)],
        operations: [...new Set(operations)].map((each) => each.toUpperCase()),
        scope: kind.namespaced ? "Namespaced" : "Cluster",
      };
      return {
        name: `${webhook.name}.${operator.name}.setpoint.dev`,
        admissionReviewVersions: ["v1"],
        sideEffects: "NoneOnDryRun",
        matchPolicy: "Equivalent",
        failurePolicy: webhook.failurePolicy,
        timeoutSeconds: webhook.timeout / 1000,
        clientConfig: clientConfigOf(operator.name, placement, pathOf(webhook)),
        rules: [rule],
        ...(within.length > 0 && { namespaceSelector: { matchExpressions: within } }),
        ...(selector.length > 0 && { objectSelector: { matchExpressions: selector } }),
        ...(matchConditions.length > 0 && { matchConditions }),
      };
    });
}

interface Exemptions {
  readonly namespaces?: readonly string[];
  /** CEL that holds for a request that must not wait for the webhook. */
  readonly condition?: string;
}

/**
 * What must stay writable while the operator is down, or it could never come back. Exemptions go by
 * namespace and by name, never by a label that a tenant could copy.
 */
function exemptionsOf(operator: Operator, kind: Kind, { home, scope, url }: Placement): Exemptions {
  const isBuiltIn = !kind.group.includes(".") || kind.group.endsWith(".k8s.io");
  if (!isBuiltIn) return {};
  const resource = resourceName(kind);
  const named = (...names: string[]): string | undefined =>
    url || names.length === 0 ? undefined : `${NAME} in ${JSON.stringify(names)}`;
  if (resource === "namespaces")
    return { namespaces: url ? SYSTEM_NAMESPACES : [...SYSTEM_NAMESPACES, home] };
  if (resource === resourceName(CRD))
    return { condition: named(...definedKinds(operator).map(resourceName)) };
  if (/^clusterrole(binding)?s\./.test(resource)) return { condition: named(`${operator.name}:${home}`) };
  if (!kind.namespaced) return {};
  // Outside the cluster there are no Pods to start.
  const isNeeded = !url || ["secrets", "leases.coordination.k8s.io"].includes(resource);
  if (!isNeeded) return { namespaces: SYSTEM_NAMESPACES };
  const isShared = url !== undefined || home === "default" || scope?.includes(home);
  if (!isShared) return { namespaces: [...SYSTEM_NAMESPACES, home] };
  return {
    namespaces: SYSTEM_NAMESPACES,
    condition: `has(request.namespace) && request.namespace == "${home}" && (${ownObjects(operator.name, resource)})`,
  };
}

// A request for an object with a generated name has none.
const NAME = '(has(request.name) ? request.name : "")';
const SUBJECT = "(object != null ? object : oldObject)";

/** CEL that picks out the operator's own objects in a namespace that it shares with others. */
function ownObjects(operator: string, resource: string): string {
  if (resource === "pods") {
    return `has(${SUBJECT}.spec.serviceAccountName) && ${SUBJECT}.spec.serviceAccountName == "${operator}"`;
  }
  // Every Pod mounts this ConfigMap.
  if (resource === "configmaps") return `${NAME} == "kube-root-ca.crt"`;
  const ours = `"^(${operator}|${serviceName(operator)})([-.:]|$)"`;
  const stem = `${SUBJECT}.metadata.generateName`;
  return `${NAME}.matches(${ours}) || (has(${stem}) && ${stem}.matches(${ours}))`;
}
