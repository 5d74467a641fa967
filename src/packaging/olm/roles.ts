import type { UnknownObject } from "../../wire/object.ts";
import type { Bundle } from "./bundle.ts";
import type { CsvDeployment, CsvPermission } from "./csv.ts";
import type { Generated, Origin, Placed } from "./placement.ts";

const GROUP = "rbac.authorization.k8s.io";
const READ_NAMESPACES = { apiGroups: [""], resources: ["namespaces"], verbs: ["get", "list", "watch"] };

/** A role or a binding. Without a namespace, it is the cluster's. */
interface Name {
  readonly name: string;
  readonly namespace?: string;
}

export interface Account {
  readonly name: string;
  readonly namespace: string;
}

export function accountOf({ spec }: CsvDeployment): string {
  return spec.template.spec.serviceAccountName ?? spec.template.spec.serviceAccount ?? "default";
}

export function binding(
  metadata: Name,
  role: { kind: string; name: string },
  accounts: readonly Account[],
): UnknownObject {
  return {
    apiVersion: `${GROUP}/v1`,
    kind: metadata.namespace ? "RoleBinding" : "ClusterRoleBinding",
    metadata,
    roleRef: { apiGroup: GROUP, ...role },
    subjects: accounts.map((account) => ({ kind: "ServiceAccount", ...account })),
  };
}

export function roleWithBinding(
  metadata: Name,
  rules: readonly object[],
  accounts: readonly Account[],
): UnknownObject[] {
  const kind = metadata.namespace ? "Role" : "ClusterRole";
  return [
    { apiVersion: `${GROUP}/v1`, kind, metadata, rules },
    binding(metadata, { kind, name: metadata.name }, accounts),
  ];
}

/** The ServiceAccounts, roles and bindings that the CSV asks for. Their names are the same in every version. */
export function rolesOf(bundle: Bundle, { namespace, targets }: Placed): Generated[] {
  const { deployments, permissions, clusterPermissions } = bundle.csv.spec.install.spec;
  const [local, wide] = [byAccount(permissions), byAccount(clusterPermissions)];
  const running = [...new Set(deployments.map(accountOf))];
  const grant = (origin: Origin, name: Name, rules: readonly object[], accounts: string[]): Generated[] => {
    const subjects = accounts.map((account) => ({ name: account, namespace }));
    const objects = rules.length > 0 && accounts.length > 0 ? roleWithBinding(name, rules, subjects) : [];
    return objects.map((object) => ({ object, origin }));
  };
  const stem = `${bundle.package}:${namespace}`;
  const condition = {
    apiGroups: ["operators.coreos.com"],
    resources: ["operatorconditions"],
    resourceNames: [bundle.name],
    verbs: ["get", "update", "patch"],
  };
  const shipped = bundle.manifests.flatMap(({ object }) =>
    object.kind === "ServiceAccount" ? [object.metadata?.name] : [],
  );
  return [
    ...[...new Set([...running, ...local.keys(), ...wide.keys()])]
      .filter((name) => name !== "default" && !shipped.includes(name))
      .map(
        (name): Generated => ({
          object: { apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace } },
          origin: "account",
        }),
      ),
    ...[...wide].flatMap(([account, rules]) =>
      grant("clusterPermissions", { name: `${stem}:${account}` }, rules, [account]),
    ),
    ...[...local].flatMap(([account, rules]) =>
      targets.length === 0
        ? grant(
            "promoted",
            { name: `${stem}:${account}:all-namespaces` },
            [...rules, READ_NAMESPACES],
            [account],
          )
        : [...new Set([namespace, ...targets])].flatMap((place) =>
            grant("permissions", { name: `${stem}:${account}`, namespace: place }, rules, [account]),
          ),
    ),
    // Named for the version, since the Pods of two versions overlap in an upgrade.
    ...grant("condition", { name: `${bundle.name}:condition`, namespace }, [condition], running),
  ];
}

function byAccount(permissions: readonly CsvPermission[]): Map<string, object[]> {
  const rules = new Map<string, object[]>();
  for (const permission of permissions) {
    const account = permission.serviceAccountName || "default";
    rules.set(account, [...(rules.get(account) ?? []), ...permission.rules]);
  }
  return rules;
}
