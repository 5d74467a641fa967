import { SetpointError } from "../../wire/errors.ts";
import type { KubeObject } from "../../wire/object.ts";
import { groupOf, labelsAt, listAt, nameOf, type Path, textAt } from "../fields.ts";
import { workloadsIn } from "../workloads.ts";
import { BUILT_IN_ROLES } from "./built-in-roles.ts";
import type { Permission } from "./permissions.ts";
import { isDefault, type RoleRule, Roles, roleKey } from "./roles.ts";

export const RBAC = "rbac.authorization.k8s.io";

/** Who holds a permission. The kind `ClusterRole` stands for everyone who holds that role. */
export interface Holder {
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
  /** Whether it is a ServiceAccount that the objects make or run as. */
  readonly own?: boolean;
}

interface Binding {
  readonly holders: readonly Holder[];
  readonly namespace: string | undefined;
  readonly object: KubeObject;
  readonly path: Path;
}

/** What one rule gives through one binding. Its place is in the role or, without one, in the binding. */
export type Grant = Binding & RoleRule;

/** Each rule counts once for every binding, and again for every ten of its holders and permissions. */
const MAX_GRANTS = 3_000_000;

/** Its permissions, in the namespace where they hold. */
export function scoped({ permissions, namespace }: Grant): readonly Permission[] {
  return namespace === undefined ? permissions : permissions.map((each) => ({ ...each, namespace }));
}

export function holderText({ kind, name, namespace }: Holder): string {
  if (kind === "ClusterRole") return `everyone with the role ${name}`;
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}

/** Everything that these objects grant. `home` is the namespace of those that name none. */
export function grantsIn(objects: readonly KubeObject[], home: string): Grant[] {
  const namespaceOf = (object: unknown): string => textAt(object, "metadata", "namespace") ?? home;
  const ofKind = (...kinds: string[]): KubeObject[] =>
    objects.filter((object) => groupOf(object) === RBAC && kinds.includes(object.kind));
  const roles = new Roles(ofKind("Role", "ClusterRole"), namespaceOf);
  const own = new Set([
    ...objects
      .filter(({ kind }) => kind === "ServiceAccount")
      .map((account) => `${namespaceOf(account)}/${nameOf(account)}`),
    ...workloadsIn(objects).map(
      ({ object, value }) =>
        `${namespaceOf(object)}/${textAt(value, "spec", "serviceAccountName") ?? textAt(value, "spec", "serviceAccount") ?? "default"}`,
    ),
  ]);

  let count = 0;
  const bind = (rules: readonly RoleRule[], { holders, namespace, object, path }: Binding): Grant[] =>
    rules.map((rule) => {
      count += 1 + (holders.length + rule.permissions.length) / 10;
      if (count > MAX_GRANTS)
        throw new SetpointError("There are too many bindings of large roles: check one namespace at a time.");
      return { holders, namespace, object, path, ...rule };
    });
  const through = (role: string, binding: Binding): Grant[] =>
    bind(roles.rulesOf(role, binding.namespace !== undefined), binding);

  const bound = ofKind("RoleBinding", "ClusterRoleBinding").flatMap((binding) => {
    const namespace = binding.kind === "RoleBinding" ? namespaceOf(binding) : undefined;
    const holders = listAt(binding, "subjects").map((subject): Holder => {
      const [kind, name] = [textAt(subject, "kind") ?? "User", textAt(subject, "name") ?? ""];
      if (kind !== "ServiceAccount") return { kind, name };
      const from = textAt(subject, "namespace") ?? namespace ?? home;
      return { kind, name, namespace: from, own: own.has(`${from}/${name}`) };
    });
    const role = roleKey(textAt(binding, "roleRef", "kind"), textAt(binding, "roleRef", "name"), namespace);
    if (holders.length === 0) return [];
    return through(role, { holders, namespace, object: binding, path: ["roleRef"] });
  });
  const shared = ofKind("ClusterRole").flatMap((role) => {
    const holders = joinedBy(role).map((name) => ({ kind: "ClusterRole", name }));
    return holders.length > 0
      ? bind(roles.writtenIn(role), { holders, namespace: undefined, object: role, path: [] })
      : [];
  });
  return [
    ...bound,
    ...bound.flatMap((grant) => bindable(grant).flatMap((role) => through(role, grant))),
    ...shared,
  ];
}

/** The cluster's own roles that this one replaces, or adds its rules to. */
function joinedBy(role: KubeObject): string[] {
  const name = nameOf(role);
  if (!isDefault(role) && (BUILT_IN_ROLES.has(`ClusterRole/${name}`) || name.startsWith("system:")))
    return [name];
  const labels = labelsAt(role, "metadata", "labels");
  return ["view", "edit", "admin"].filter((each) => labels[`${RBAC}/aggregate-to-${each}`] === "true");
}

/** Whoever may bind a role by name can take its rules. */
function bindable({ permissions, namespace }: Grant): string[] {
  return permissions.flatMap(({ verb, group, resource, name }) => {
    if (name === undefined || !["bind", "*"].includes(verb) || ![RBAC, "*"].includes(group ?? "")) return [];
    const kinds = [
      ...(["clusterroles", "*"].includes(resource ?? "") ? ["ClusterRole"] : []),
      ...(["roles", "*"].includes(resource ?? "") && namespace !== undefined ? ["Role"] : []),
    ];
    return kinds.map((kind) => roleKey(kind, name, namespace));
  });
}
