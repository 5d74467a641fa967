import {
  describeGains,
  type GainedPermission,
  type Permission,
  PermissionSet,
  permissionsGained,
  permissionsOfRule,
} from "../../../audit/index.ts";
import type { ValidatingWebhookConfiguration } from "../../../kinds/index.ts";
import type { Rendered } from "../../../packaging/olm/placement.ts";
import { identityOf } from "../../../packaging/olm/render.ts";
import type { UnknownObject } from "../../../wire/object.ts";
import { isCrd } from "../apply/marks.ts";

/** In sentences, all that `after` lets anyone do and `before` did not. */
export function gainsOf(
  before: readonly Rendered[],
  after: readonly Rendered[],
  namespace: string,
): string[] {
  const objectsOf = (all: readonly Rendered[]): UnknownObject[] =>
    all.filter(({ origin }) => origin !== "condition").map(({ object }) => object);
  const [old, next] = [objectsOf(before), objectsOf(after)];
  const granted = permissionsGained(old, next, namespace);
  const fresh = (
    of: (objects: readonly UnknownObject[]) => GainedPermission[],
    shown: Permission[] = [],
  ): GainedPermission[] => {
    const known = new PermissionSet([...of(old), ...shown]);
    return of(next).filter((permission) => !known.covers(permission));
  };
  return describeGains([...granted, ...fresh(inRoles, granted), ...fresh(inWebhooks)]);
}

export function rulesIn(role: UnknownObject): Permission[] {
  const isRole = role.kind === "Role" || role.kind === "ClusterRole";
  const rules: unknown[] = isRole && Array.isArray(role.rules) ? role.rules : [];
  return rules.flatMap((rule) => permissionsOfRule(rule, role.metadata?.namespace));
}

/** A role that the bundle does not bind may be bound already, and whoever installs it must hold its rules. */
function inRoles(objects: readonly UnknownObject[]): GainedPermission[] {
  return objects.flatMap((role) =>
    rulesIn(role).map((permission) => ({ ...permission, holder: `Whoever is bound to ${identityOf(role)}` })),
  );
}

/** A webhook on other people's kinds is a power that no role shows. */
export function inWebhooks(objects: readonly UnknownObject[]): GainedPermission[] {
  const own = objects.filter(isCrd).map(({ metadata }) => metadata?.name);
  return objects
    .filter(({ kind }) => kind.endsWith("WebhookConfiguration"))
    .flatMap((object) => {
      const verbs = object.kind.startsWith("Mutating") ? ["intercept", "rewrite"] : ["intercept"];
      return ((object as unknown as ValidatingWebhookConfiguration).webhooks ?? []).flatMap(
        ({ rules = [], namespaceSelector }) =>
          (namespaceSelector?.matchExpressions?.[0]?.values ?? [undefined]).flatMap((namespace) =>
            rules.flatMap((rule) => permissionsOfRule({ ...rule, verbs }, namespace)),
          ),
      );
    })
    .filter(({ group, resource }) => !own.includes(`${resource?.split("/")[0]}.${group}`))
    .map((permission) => ({ ...permission, holder: "Its webhooks" }));
}
