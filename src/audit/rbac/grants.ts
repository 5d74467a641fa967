import type { KubeObject } from "../../wire/object.ts";
import { groupBy, groupOf, labelsAt, listAt, nameOf, type Path, selects, textAt } from "../fields.ts";
import { workloadsIn } from "../workloads.ts";
import { BUILT_IN_ROLES } from "./built-in-roles.ts";
import { MAX_PERMISSIONS, type Permission, permissionsOfRule, tooManyPermissions } from "./permissions.ts";

export const RBAC = "rbac.authorization.k8s.io";

/** Who holds a permission. The kind `ClusterRole` stands for everyone who holds that role. */
export interface Holder {
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
  /** Whether it is a ServiceAccount that the objects make or run as. */
  readonly own?: boolean;
}

/** What one rule gives through one binding. */
export interface Grant {
  readonly holders: readonly Holder[];
  readonly namespace: string | undefined;
  readonly permissions: readonly Permission[];
  /** Where the rule is written: in a role, or in the binding if the role is not among the objects. */
  readonly object: KubeObject;
  readonly path: Path;
  /** The role that the binding names, if it is not among the objects. */
  readonly outside?: string;
  /** Whether it only spells out a part of a role that another grant gives whole. */
  readonly implied?: boolean;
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
    return roles.grants(role, { holders, namespace, object: binding, path: ["roleRef"] });
  });
  const shared = ofKind("ClusterRole").flatMap((role) => {
    const holders = joinedBy(role).map((name) => ({ kind: "ClusterRole", name }));
    return holders.length > 0 ? roles.written(role, holders, undefined) : [];
  });
  return [...bound, ...bound.flatMap((grant) => bindable(grant, roles)), ...shared];
}

function roleKey(kind: string | undefined, name: string = "", namespace: string = ""): string {
  return kind === "Role" ? `Role/${namespace}/${name}` : `ClusterRole/${name}`;
}

/** Whether it is one of Kubernetes's own, as read from a cluster. */
export function isDefault(object: KubeObject): boolean {
  const label = textAt(object, "metadata", "labels", "kubernetes.io/bootstrapping");
  return label === "rbac-defaults" && textAt(object, "metadata", "uid") !== undefined;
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
function bindable(grant: Grant, roles: Roles): Grant[] {
  return grant.permissions.flatMap(({ verb, group, resource, name, namespace }) => {
    if (name === undefined || !["bind", "*"].includes(verb) || ![RBAC, "*"].includes(group ?? "")) return [];
    const kinds = [
      ...(["clusterroles", "*"].includes(resource ?? "") ? ["ClusterRole"] : []),
      ...(["roles", "*"].includes(resource ?? "") && namespace !== undefined ? ["Role"] : []),
    ];
    return kinds.flatMap((kind) => roles.grants(roleKey(kind, name, namespace), grant));
  });
}

type Binding = Pick<Grant, "holders" | "namespace" | "object" | "path">;

class Roles {
  readonly #byKey: ReadonlyMap<string, readonly KubeObject[]>;
  readonly #clusterRoles: readonly KubeObject[];
  #count = 0;

  constructor(roles: readonly KubeObject[], namespaceOf: (object: unknown) => string) {
    this.#byKey = groupBy(roles, (role) => roleKey(role.kind, nameOf(role), namespaceOf(role)));
    this.#clusterRoles = roles.filter(({ kind }) => kind === "ClusterRole");
  }

  grants(key: string, binding: Binding): Grant[] {
    const roles = this.#byKey.get(key) ?? [];
    const written = [...this.#withAggregated(roles)].flatMap((role) =>
      this.written(role, binding.holders, binding.namespace),
    );
    // The server restores the rules of its own roles, so shipping an empty cluster-admin hides nothing.
    const isKnown = BUILT_IN_ROLES.has(key) ? roles.some(isDefault) : roles.length > 0;
    return isKnown ? written : [...written, ...this.#outside(key, binding)];
  }

  #outside(key: string, { holders, namespace, object, path }: Binding): Grant[] {
    const binding = { holders, namespace, object, path, outside: key };
    const { rules = [], partial } = BUILT_IN_ROLES.get(key) ?? { partial: true };
    const permissions = this.#counted(
      rules.flatMap((rule) => permissionsOfRule(rule, namespace)),
      holders,
    );
    if (!partial) return [{ ...binding, permissions }];
    return [
      { ...binding, permissions: [whole(key, namespace)] },
      { ...binding, permissions, implied: true },
    ];
  }

  /** The grants of the role's own rules and, if it takes in other roles, of whatever the cluster adds. */
  written(object: KubeObject, holders: readonly Holder[], namespace: string | undefined): Grant[] {
    const grant = (path: Path, permissions: Permission[]): Grant => ({
      holders,
      namespace,
      object,
      path,
      permissions: this.#counted(permissions, holders),
    });
    return [
      ...listAt(object, "rules").map((rule, index) =>
        grant(["rules", index], permissionsOfRule(rule, namespace)),
      ),
      ...listAt(object, "aggregationRule", "clusterRoleSelectors").map((selector) =>
        grant(
          ["aggregationRule"],
          [whole(`the ClusterRoles that match ${JSON.stringify(selector)}`, namespace)],
        ),
      ),
    ];
  }

  #withAggregated(roles: readonly KubeObject[]): Set<KubeObject> {
    const all = new Set(roles);
    // A Set's loop also visits what is added on the way.
    for (const role of all) {
      for (const selector of listAt(role, "aggregationRule", "clusterRoleSelectors")) {
        this.#spend(this.#clusterRoles.length / 10);
        for (const other of this.#clusterRoles)
          if (selects(selector, labelsAt(other, "metadata", "labels"))) all.add(other);
      }
    }
    return all;
  }

  #counted(permissions: Permission[], holders: readonly Holder[]): Permission[] {
    this.#spend((permissions.length + 1) * Math.ceil(holders.length / 10));
    return permissions;
  }

  #spend(amount: number): void {
    this.#count += amount;
    if (this.#count > MAX_PERMISSIONS) throw tooManyPermissions();
  }
}

function whole(role: string, namespace: string | undefined): Permission {
  return { verb: "hold", role, ...(namespace !== undefined && { namespace }) };
}
