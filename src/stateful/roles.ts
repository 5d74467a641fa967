import {
  ClusterRole,
  ClusterRoleBinding,
  type PolicyRule,
  Role,
  RoleBinding,
  type Subject,
} from "../kinds/index.ts";
import type { Labels } from "../wire/selector.ts";
import type { Owning } from "./owning.ts";

/** Rules, and who gets them. The operator must hold them itself. */
export interface Grant {
  /** Of the role and of its binding. */
  readonly name: string;
  readonly labels?: Labels;
  /** A rule whose `resourceNames` is empty is left out: to Kubernetes it would mean every object. */
  readonly rules: readonly PolicyRule[];
  readonly to: Subject;
}

const apiGroup = "rbac.authorization.k8s.io";

/** Applies a Role and its binding, as children. */
export async function applyRole(ctx: Owning<typeof Role | typeof RoleBinding>, grant: Grant): Promise<void> {
  const { role, binding } = objectsOf(grant, "Role");
  await ctx.apply(Role, role);
  await ctx.apply(RoleBinding, binding);
}

/** Applies a ClusterRole and its binding, as children. Put the namespace in their name. */
export async function applyClusterRole(
  ctx: Owning<typeof ClusterRole | typeof ClusterRoleBinding>,
  grant: Grant,
): Promise<void> {
  const { role, binding } = objectsOf(grant, "ClusterRole");
  await ctx.apply(ClusterRole, role);
  await ctx.apply(ClusterRoleBinding, binding);
}

interface Named {
  readonly metadata: { readonly name: string; readonly labels?: Labels };
}

function objectsOf(
  { name, labels, rules, to }: Grant,
  kind: string,
): { role: Named & Pick<Role, "rules">; binding: Named & Pick<RoleBinding, "roleRef" | "subjects"> } {
  const metadata = { name, labels };
  return {
    role: { metadata, rules: rules.filter(({ resourceNames }) => resourceNames?.length !== 0) },
    binding: { metadata, roleRef: { apiGroup, kind, name }, subjects: [to] },
  };
}
