// What a server's accounts may do, which is no more than its monitors need.

import { isApiError } from "setpoint/client";
import { ClusterRole, ClusterRoleBinding, type PolicyRule, ServiceAccount } from "setpoint/kinds";
import { applyClusterRole } from "setpoint/stateful";
import type { Prometheus } from "../kinds/prometheus.ts";
import type { Gathered } from "../monitors/gather.ts";
import { baseName, kubeletAccount, labelsOf } from "../names.ts";
import type { Ctx } from "./context.ts";

const WATCH = ["list", "watch"];
const DISCOVERY: readonly PolicyRule[] = [
  { apiGroups: [""], resources: ["endpoints", "pods", "services"], verbs: WATCH },
  { apiGroups: ["discovery.k8s.io"], resources: ["endpointslices"], verbs: WATCH },
];
const NODES: PolicyRule = { apiGroups: [""], resources: ["nodes"], verbs: WATCH };
const KUBELETS: PolicyRule = { apiGroups: [""], resources: ["nodes/metrics"], verbs: ["get"] };

const CONFINED = {
  reason: "DiscoveryRefused",
  message:
    "The operator is installed for some namespaces only, so it cannot let this server find targets outside its own.",
};

export interface Granted {
  /** For the server's own namespace. */
  readonly rules: PolicyRule[];
  readonly faults: readonly (typeof CONFINED)[];
}

/** Grants what spans the cluster. */
export async function grant(
  { metadata: { name, namespace }, spec: { kubelets } }: Prometheus,
  { targetNamespaces, readsNodes }: Gathered,
  ctx: Ctx,
): Promise<Granted> {
  const labels = labelsOf(name, "prometheus");
  const bind = async (account: string, rules: PolicyRule[]): Promise<void> => {
    const metadata = { name: `${namespace}.${account}`, labels };
    if (rules.length === 0) {
      // Now, and not when a stuck rollout ends.
      await ctx.delete(ClusterRoleBinding, metadata.name);
      return ctx.delete(ClusterRole, metadata.name);
    }
    await applyClusterRole(ctx, {
      ...metadata,
      rules,
      to: { kind: "ServiceAccount", name: account, namespace },
    });
  };
  // Not a Role in each namespace: a tenant could refuse one, with a quota or a namesake, and so hold up the rest.
  const isWide = targetNamespaces === "all" || targetNamespaces.some((each) => each !== namespace);
  const wide = [...(isWide ? DISCOVERY : []), ...(readsNodes ? [NODES] : [])];
  const faults = await bind(baseName(name, "prometheus"), wide).then(
    () => [],
    (error: unknown) => (isWide && isApiError(error, 403) ? [CONFINED] : Promise.reject(error)),
  );

  // Every node sees the token that it is scraped with, so that must not be one that can read the configuration.
  const scraper = kubeletAccount(name);
  await bind(scraper, kubelets.scrape ? [KUBELETS] : []);
  if (!kubelets.scrape) {
    await ctx.delete(ServiceAccount, scraper);
    return { rules: [...DISCOVERY], faults };
  }
  await ctx.apply(ServiceAccount, {
    metadata: { name: scraper, labels },
    automountServiceAccountToken: false,
  });
  const token = {
    apiGroups: [""],
    resources: ["serviceaccounts/token"],
    resourceNames: [scraper],
    verbs: ["create"],
  };
  return { rules: [...DISCOVERY, token], faults };
}
