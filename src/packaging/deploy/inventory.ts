import type { Client } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import type { Operator } from "../../runtime/operator.ts";
import type { Kind } from "../../schema/kind.ts";
import { labelValue } from "../../wire/names.ts";
import type { KubeObject, Stored } from "../../wire/object.ts";
import type { Labels } from "../../wire/selector.ts";

export const DEPLOY_MANAGER = "setpoint-deploy";

/** Every kind that an install may hold, apart from its CRDs and namespace, in the order in which to remove them. */
const KINDS = [
  ["admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"],
  ["admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"],
  ["apps/v1", "Deployment"],
  ["policy/v1", "PodDisruptionBudget"],
  ["v1", "Service"],
  ["networking.k8s.io/v1", "NetworkPolicy"],
  ["monitoring.coreos.com/v1", "ServiceMonitor"],
  ["cert-manager.io/v1", "Certificate"],
  ["cert-manager.io/v1", "Issuer"],
  ["rbac.authorization.k8s.io/v1", "RoleBinding"],
  ["rbac.authorization.k8s.io/v1", "Role"],
  ["rbac.authorization.k8s.io/v1", "ClusterRoleBinding"],
  ["rbac.authorization.k8s.io/v1", "ClusterRole"],
  ["v1", "ServiceAccount"],
] as const;

/** An object that a deploy made. */
export interface Installed {
  readonly kind: Kind;
  readonly object: Stored;
}

/** The label by which a later deploy finds this install's objects. */
export function installLabel({ name }: Operator, namespace: string): Labels {
  return { "setpoint.dev/install": labelValue(`${name}.${namespace}`) };
}

export function titleOf({ kind, metadata }: KubeObject): string {
  return `${kind} ${metadata?.namespace ? `${metadata.namespace}/` : ""}${metadata?.name}`;
}

export function isWebhookConfiguration({ kind }: KubeObject): boolean {
  return kind.endsWith("WebhookConfiguration");
}

/** What earlier deploys made, in the order in which to remove it. */
export async function inventoryOf(
  client: Client,
  operator: Operator,
  namespace: string,
): Promise<Installed[]> {
  const select = { labels: installLabel(operator, namespace), allNamespaces: true };
  const found = await Promise.all(
    KINDS.map(async ([apiVersion, name]) => {
      try {
        const kind = await client.resolve({ apiVersion, kind: name });
        const { items } = await client.list(kind, select);
        // Controllers copy labels, and so can anyone.
        const applied = items.filter(({ metadata }) =>
          metadata.managedFields?.some(({ manager }) => manager === DEPLOY_MANAGER),
        );
        return applied.map((object) => ({ kind, object }));
      } catch (error) {
        if (isApiError(error, "KindNotFound")) return [];
        throw error;
      }
    }),
  );
  return found.flat();
}

export async function discard(client: Client, { kind, object }: Installed): Promise<void> {
  const { name, namespace, uid } = object.metadata;
  await client.delete(kind, name, { namespace, preconditions: { uid } }).catch((error: unknown) => {
    if (!isApiError(error, 404, 409)) throw error;
  });
}
