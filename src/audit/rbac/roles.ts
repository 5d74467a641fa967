import { stringifyJson } from "../../wire/json.ts";
import type { KubeObject } from "../../wire/object.ts";
import { groupBy, labelsAt, listAt, nameOf, type Path, selects, textAt } from "../fields.ts";
import { BUILT_IN_ROLES } from "./built-in-roles.ts";
import { MAX_PERMISSIONS, type Permission, permissionsOfRule, tooManyPermissions } from "./permissions.ts";

/** One rule of a role, wherever it may be bound. */
export interface RoleRule {
  /** They name no namespace, so that thousands of bindings can share them. */
  readonly permissions: readonly Permission[];
  /** The role in which it is written, unless that is not among the objects. */
  readonly object?: KubeObject;
  readonly path?: Path;
  /** The role that it belongs to, if that is not among the objects. */
  readonly outside?: string;
  /** Whether it only spells out a part of a role that another rule gives whole. */
  readonly implied?: boolean;
}

export function roleKey(kind: string | undefined, name: string = "", namespace: string = ""): string {
  return kind === "Role" ? `Role/${namespace}/${name}` : `ClusterRole/${name}`;
}

/** Whether it is one of Kubernetes's own, as read from a cluster. */
export function isDefault(object: KubeObject): boolean {
  const label = textAt(object, "metadata", "labels", "kubernetes.io/bootstrapping");
  return label === "rbac-defaults" && textAt(object, "metadata", "uid") !== undefined;
}

/** Tells the rules of the roles that bindings name. */
export class Roles {
  readonly #byKey: ReadonlyMap<string, readonly KubeObject[]>;
  readonly #clusterRoles: readonly KubeObject[];
  readonly #known = new Map<string, readonly RoleRule[]>();
  #count = 0;

  constructor(roles: readonly KubeObject[], namespaceOf: (object: unknown) => string) {
    this.#byKey = groupBy(roles, (role) => roleKey(role.kind, nameOf(role), namespaceOf(role)));
    this.#clusterRoles = roles.filter(({ kind }) => kind === "ClusterRole");
  }

  /** A binding in a namespace grants no URLs. */
  rulesOf(key: string, inNamespace: boolean): readonly RoleRule[] {
    const cached = this.#known.get(`${inNamespace} ${key}`);
    if (cached) return cached;
    const roles = this.#byKey.get(key) ?? [];
    const written = [...this.#withAggregated(roles)].flatMap((role) => this.writtenIn(role));
    // The server restores the rules of its own roles, so shipping an empty cluster-admin hides nothing.
    const isKnown = BUILT_IN_ROLES.has(key) ? roles.some(isDefault) : roles.length > 0;
    const rules = [...written, ...(isKnown ? [] : outsideRules(key))].map((rule) => ({
      ...rule,
      permissions: rule.permissions.filter(({ url }) => !inNamespace || url === undefined),
    }));
    this.#known.set(`${inNamespace} ${key}`, rules);
    return rules;
  }

  /** The role's own rules and, if it takes in other roles, whatever a cluster may add. */
  writtenIn(object: KubeObject): RoleRule[] {
    const rule = (path: Path, permissions: Permission[]): RoleRule => {
      this.#spend(permissions.length + 1);
      return { object, path, permissions };
    };
    return [
      ...listAt(object, "rules").map((each, index) => rule(["rules", index], permissionsOfRule(each))),
      ...listAt(object, "aggregationRule", "clusterRoleSelectors").map((selector) =>
        rule(["aggregationRule"], [whole(`the ClusterRoles that match ${stringifyJson(selector)}`)]),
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

  #spend(amount: number): void {
    this.#count += amount;
    if (this.#count > MAX_PERMISSIONS) throw tooManyPermissions();
  }
}

function outsideRules(outside: string): RoleRule[] {
  const { rules = [], partial } = BUILT_IN_ROLES.get(outside) ?? { partial: true };
  const permissions = rules.flatMap((rule) => permissionsOfRule(rule));
  if (!partial) return [{ outside, permissions }];
  return [
    { outside, permissions: [whole(outside)] },
    { outside, permissions, implied: true },
  ];
}

function whole(role: string): Permission {
  return { verb: "hold", role };
}
