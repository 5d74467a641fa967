// What instances need around them: certificates, a brief, an account, a place to report, Services and a budget.
import {
  ConfigMap,
  PodDisruptionBudget,
  type PolicyRule,
  Secret,
  Service,
  ServiceAccount,
} from "setpoint/kinds";
import { applyRole, certificates } from "setpoint/stateful";
import { isStaying, isVoter } from "../decide/facts.ts";
import type { State } from "../decide/state.ts";
import type { PostgresCluster } from "../kinds/cluster.ts";
import { BRIEF_KEY, type Brief } from "../messages.ts";
import { instanceHost, labelsOf, nameOf, PORTS, ROLE_LABEL, reportName, serviceHost } from "../names.ts";
import { type Ctx, dataOptions } from "./context.ts";

export async function issueCertificate(
  cluster: PostgresCluster,
  { members }: State,
  ctx: Ctx,
): Promise<Brief["tls"]> {
  const { metadata, spec } = cluster;
  const { name, namespace } = metadata;
  const services = (["rw", "ro"] as const).flatMap((part) => {
    const [short, host] = [nameOf(name, part), serviceHost(metadata, part)];
    return [short, `${short}.${namespace}`, host, `${host}.cluster.local`];
  });
  const hosts = [instanceHost(metadata, "*"), ...services, "localhost", "127.0.0.1", ...spec.tls.hosts];
  const { epoch, leaves } = await certificates(ctx, {
    authority: nameOf(name, "ca"),
    // Instances are also each other's clients, as the superuser.
    leaves: { server: { secret: nameOf(name, "server"), commonName: "postgres", hosts } },
    lifetime: spec.tls.lifetime,
    rotation: spec.tls.rotation,
    isLoaded: (each) => members.filter(isStaying).every(({ report }) => report?.tls === each),
    labels: labelsOf(name),
    // Whoever has the ledger has the rest.
    adopt: true,
    ...dataOptions(cluster),
  });
  return { epoch, ...leaves.server };
}

/** An agent may read its orders and the S3 credentials, and write reports. */
export async function equipAgents({ name, ledger }: State, brief: Brief, ctx: Ctx): Promise<void> {
  const labels = labelsOf(name);
  const metadata = { name: nameOf(name, "agent"), labels };
  const reports = ledger.instances.map((each) => reportName(each.name));
  const stores = [ledger.archive, ledger.systemID ? undefined : ledger.source];
  const credentials = [...new Set(stores.flatMap((each) => each?.s3.credentialsSecret ?? []))];
  const rule = (resource: string, resourceNames: string[], verbs: string[]): PolicyRule => ({
    apiGroups: [""],
    resources: [resource],
    resourceNames,
    verbs,
  });
  const rules = [
    rule("configmaps", [nameOf(name, "ledger")], ["get", "list", "watch"]),
    rule("configmaps", reports, ["list", "watch", "patch"]),
    rule("secrets", [nameOf(name, "brief")], ["list", "watch"]),
    rule("secrets", credentials, ["get"]),
  ];
  await ctx.apply(Secret, {
    metadata: { name: nameOf(name, "brief"), labels },
    stringData: { [BRIEF_KEY]: JSON.stringify(brief) },
  });
  await ctx.apply(ServiceAccount, { metadata, automountServiceAccountToken: false });
  await applyRole(ctx, { ...metadata, rules, to: { kind: "ServiceAccount", name: metadata.name } });
  for (const report of reports) await ctx.apply(ConfigMap, { metadata: { name: report, labels } });
}

export async function applyServices({ name, members }: State, ctx: Ctx): Promise<void> {
  const labels = labelsOf(name);
  const instances = { ...ctx.labels, ...labelsOf(name, "instance") };
  const ports = [{ name: "postgres", port: PORTS.postgres }];
  await ctx.apply(Service, {
    metadata: { name: nameOf(name, "peers"), labels },
    spec: { clusterIP: "None", publishNotReadyAddresses: true, selector: instances, ports },
  });
  for (const [part, role] of [
    ["rw", "primary"],
    ["ro", "replica"],
  ] as const) {
    const selector = { ...instances, [ROLE_LABEL]: role };
    await ctx.apply(Service, { metadata: { name: nameOf(name, part), labels }, spec: { selector, ports } });
  }
  // One at a time. A budget of none would block every drain of a lone instance.
  const count = members.filter(
    (each) => isVoter(each) || (isStaying(each) && each.phase === "joined"),
  ).length;
  await ctx.apply(PodDisruptionBudget, {
    metadata: { name: nameOf(name, "instances"), labels },
    spec: { selector: { matchLabels: instances }, minAvailable: Math.max(count - 1, 0) },
  });
}
