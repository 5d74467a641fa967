import type { Client } from "../../../client/api.ts";
import { ClusterRole } from "../../../kinds/index.ts";
import type { UnknownObject } from "../../../wire/object.ts";
import { requirementsOf, type Selector, satisfies } from "../../../wire/selector.ts";
import { grant, revoke } from "../../credentials.ts";
import { CannotVerifyError } from "../names.ts";
import type { Grant, PolicyRule } from "./permissions.ts";
import type { Identity, Premises } from "./subject.ts";

const GROUP = "rbac.authorization.k8s.io";

interface Rbac extends UnknownObject {
  readonly rules?: readonly PolicyRule[];
  readonly aggregationRule?: { readonly clusterRoleSelectors?: readonly Selector[] };
  readonly roleRef?: { readonly kind?: string; readonly name?: string };
  readonly subjects?: readonly { readonly name?: string }[];
  readonly spec?: { readonly template?: { readonly spec?: { readonly serviceAccountName?: string } } };
}

export function isRbac({ apiVersion, kind }: UnknownObject): boolean {
  return apiVersion.startsWith(`${GROUP}/`) || (apiVersion === "v1" && kind === "ServiceAccount");
}

/** A ClusterRole that aggregates others has their rules in place of its own. */
function rulesOf(role: Rbac, roles: readonly Rbac[]): readonly PolicyRule[] {
  const selectors = role.aggregationRule?.clusterRoleSelectors?.map((each) => requirementsOf(each));
  if (!selectors) return role.rules ?? [];
  const others = roles.filter((each) => each !== role && each.kind === ClusterRole.kind);
  return others
    .filter(({ metadata }) => selectors.some((selector) => satisfies(metadata?.labels, selector)))
    .flatMap((each) => rulesOf(each, others));
}

/** What the manifests give the operator's account; every role in them, if they bind none. */
async function grantsIn(objects: readonly Rbac[], client: Client, usual: string): Promise<Grant[]> {
  const placeOf = ({ kind, metadata }: Rbac): string | undefined =>
    kind.startsWith("Cluster") ? undefined : (metadata?.namespace ?? usual);
  const roles = objects.filter((each) => isRbac(each) && each.kind.endsWith("Role"));
  const bindings = objects.filter((each) => isRbac(each) && each.kind.endsWith("Binding"));
  if (bindings.length === 0)
    return roles.map((role) => ({ namespace: placeOf(role), rules: role.rules ?? [] }));

  const bound = new Set(bindings.flatMap(({ subjects = [] }) => subjects.map(({ name }) => name)));
  const used = objects.map(({ spec }) => spec?.template?.spec?.serviceAccountName);
  const account = bound.size === 1 ? [...bound][0] : used.find((name) => name && bound.has(name));
  if (!account) {
    throw new CannotVerifyError(
      `The manifests bind roles to ${[...bound].join(" and ") || "nobody"}: keep the bindings of the operator's account alone, or add its Deployment.`,
    );
  }
  const own = bindings.filter(({ subjects }) => subjects?.some(({ name }) => name === account));
  return Promise.all(
    own.map(async (binding) => {
      const { kind, name = "" } = binding.roleRef ?? {};
      const namespace = placeOf(binding);
      const role = roles.find(
        (each) =>
          each.kind === kind && each.metadata?.name === name && (placeOf(each) ?? namespace) === namespace,
      );
      if (role) return { namespace, rules: rulesOf(role, roles) };
      const standard = kind === ClusterRole.kind && name ? await client.find(ClusterRole, name) : undefined;
      if (standard) return { namespace, rules: standard.rules ?? [] };
      throw new CannotVerifyError(
        `The ${binding.kind} ${binding.metadata?.name} names the ${kind} ${name}, which the manifests lack: add it.`,
      );
    }),
  );
}

/** A new account with copies of the operator's roles, so that nothing installed in the cluster is touched. */
export async function accountFor(objects: readonly UnknownObject[], premises: Premises): Promise<Identity> {
  const { cluster, namespace: usual, standIns } = premises;
  for (const { kind, metadata } of objects)
    if (kind === "Namespace" && metadata?.name) await premises.ensureNamespace(metadata.name);
  const grants = await grantsIn(objects, cluster.client, usual);
  if (grants.length === 0) return {};
  const { name: home } = await cluster.namespace();
  const rbac: UnknownObject[] = [
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: home, namespace: home } },
  ];
  for (const [at, { namespace: place, rules }] of grants.entries()) {
    if (place) await premises.ensureNamespace(place);
    for (const namespace of place === usual ? [usual, ...standIns] : [place]) {
      const [kind, metadata] = [namespace ? "Role" : "ClusterRole", { name: `${home}-${at}`, namespace }];
      rbac.push(
        { apiVersion: `${GROUP}/v1`, kind, metadata, rules },
        {
          apiVersion: `${GROUP}/v1`,
          kind: `${kind}Binding`,
          metadata,
          roleRef: { apiGroup: GROUP, kind, name: metadata.name },
          subjects: [{ kind: "ServiceAccount", name: home, namespace: home }],
        },
      );
    }
  }
  premises.undo(() => revoke(cluster.client, rbac));
  return {
    account: await grant(cluster.client, cluster.config, { namespace: home, name: home }, rbac),
    grants,
  };
}
