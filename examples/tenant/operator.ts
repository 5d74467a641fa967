import { controller, mutation, operator, validation } from "setpoint";
import { Namespace, NetworkPolicy, Pod, ResourceQuota } from "setpoint/kinds";

const TENANT = "example.com/tenant";
/** On a tenant's Namespace: where its images may come from, such as "ghcr.io/acme,registry.k8s.io". */
const REGISTRIES = "example.com/registries";
const ADMINISTRATORS = ["system:masters", "kubeadm:cluster-admins"];
const ofTenants = { matchExpressions: [{ key: TENANT, operator: "Exists" }] };

const tenants = controller(Namespace, {
  selector: ofTenants,
  owns: [NetworkPolicy, ResourceQuota],
  async reconcile({ metadata: { name, labels } }, ctx) {
    const metadata = { name: "tenant", namespace: name };
    const sameTenant = { namespaceSelector: { matchLabels: { [TENANT]: labels?.[TENANT] ?? "" } } };
    await ctx.apply(NetworkPolicy, {
      metadata,
      spec: { podSelector: {}, policyTypes: ["Ingress"], ingress: [{ from: [sameTenant] }] },
    });
    await ctx.apply(ResourceQuota, {
      metadata,
      spec: { hard: { pods: "20", "requests.cpu": "4", "requests.memory": "8Gi" } },
    });
  },
});

// The quota refuses a container that requests nothing.
const podDefaults = mutation(Pod, {
  namespaceSelector: ofTenants,
  mutate({ spec }) {
    for (const container of [...(spec?.containers ?? []), ...(spec?.initContainers ?? [])]) {
      const requests = { cpu: "100m", memory: "128Mi", ...container.resources?.requests };
      container.resources = { ...container.resources, requests };
    }
  },
});

const podRules = validation(Pod, {
  namespaceSelector: ofTenants,
  reads: [Namespace],
  async validate({ metadata, spec }, ctx) {
    // A Pod that is older than the rules can still be labelled, and lose its finalizers.
    const before = ctx.old?.spec;
    for (const field of ["hostNetwork", "hostPID", "hostIPC"] as const) {
      if (spec?.[field] && !before) ctx.deny(`spec.${field}`, "a tenant cannot share the node's namespaces");
    }
    for (const [at, { hostPath }] of (spec?.volumes ?? []).entries()) {
      if (hostPath && !before)
        ctx.deny(`spec.volumes[${at}].hostPath`, "a tenant cannot mount the node's files");
    }
    const namespace = await ctx.get(Namespace, metadata.namespace ?? "");
    const registries = namespace?.metadata.annotations?.[REGISTRIES]?.split(",").map((each) => each.trim());
    for (const list of ["containers", "initContainers", "ephemeralContainers"] as const) {
      for (const [at, { image = "", securityContext }] of (spec?.[list] ?? []).entries()) {
        if (image === before?.[list]?.[at]?.image) continue;
        const path = `spec.${list}[${at}]`;
        if (securityContext?.privileged) ctx.deny(`${path}.securityContext.privileged`, "must not be set");
        if (registries && !registries.some((registry) => image.startsWith(`${registry}/`))) {
          ctx.deny(`${path}.image`, `must come from ${registries.join(" or ")}`);
        }
        if (!/:[^/]+$/.test(image) || image.endsWith(":latest")) ctx.warn(`${path}.image has no fixed tag`);
      }
    }
  },
});

// Whoever could take the label off would be free of the rules. Both subresources can change labels too.
const membership = validation(Namespace, {
  subresources: ["status", "finalize"],
  validate({ metadata: { labels, annotations } }, ctx) {
    if (ctx.user.groups.some((group) => ADMINISTRATORS.includes(group))) return;
    const before = ctx.old?.metadata;
    const problem = "only an administrator can change it";
    if (labels?.[TENANT] !== before?.labels?.[TENANT]) ctx.deny(`metadata.labels[${TENANT}]`, problem);
    if (annotations?.[REGISTRIES] !== before?.annotations?.[REGISTRIES]) {
      ctx.deny(`metadata.annotations[${REGISTRIES}]`, problem);
    }
  },
});

export default operator({
  name: "tenant-operator",
  controllers: [tenants],
  webhooks: [podDefaults, podRules, membership],
});
