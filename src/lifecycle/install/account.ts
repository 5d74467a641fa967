import { type Permission, rulesOfPermissions } from "../../audit/index.ts";
import { bundleKind } from "../../packaging/olm/kinds.ts";
import { identityOf } from "../../packaging/olm/render.ts";
import { roleWithBinding } from "../../packaging/olm/roles.ts";
import type { Kind } from "../../schema/kind.ts";
import { childName, labelValue } from "../../wire/names.ts";
import type { UnknownObject } from "../../wire/object.ts";
import { CONDITION_CRD, OperatorCondition } from "./apply/condition.ts";
import { isCrd } from "./apply/marks.ts";
import { rulesIn } from "./plan/gains.ts";
import { type Revision, type Site } from "./record/record.ts";
import { StoredRecord } from "./record/store.ts";

export const ACCOUNT_PREFIX = "setpoint-installer.";
export const ACCOUNT_LABEL = "lifecycle.setpoint.dev/installer-of";

const RBAC = "rbac.authorization.k8s.io";
const MANAGE = ["get", "create", "patch", "delete"];

/** The account that `setpoint install` makes for a package. */
export function accountName(packageName: string): string {
  return `${ACCOUNT_PREFIX}${childName(packageName)}`;
}

export function accountLabels({ namespace, package: name }: Site): Record<string, string> {
  return { [ACCOUNT_LABEL]: labelValue(`${namespace}.${name}`) };
}

function allow(
  verbs: readonly string[],
  kind: Pick<Kind, "group" | "plural">,
  where: Pick<Permission, "namespace" | "name">,
): Permission[] {
  return verbs.map((verb) => ({ verb, group: kind.group, resource: kind.plural, ...where }));
}

/** What any installer needs: its record, the stored bundles, and the OperatorCondition. */
function bookkeeping({ namespace }: Site): Permission[] {
  const core = (plural: string): Pick<Kind, "group" | "plural"> => ({ group: "", plural });
  const here = { namespace };
  return [
    // Not by name, since its dependencies have records too.
    ...allow(["get", "create", "update", "delete"], StoredRecord, here),
    ...allow([...MANAGE, "list"], core("secrets"), here),
    ...allow(["list"], core("pods"), here),
    ...allow(["get"], core("serviceaccounts"), here),
    ...allow(["get"], core("namespaces"), { name: namespace }),
    ...allow([...MANAGE, "update", "deletecollection"], OperatorCondition, here),
    ...allow(["get", "create", "patch"], bundleKind({ kind: "CustomResourceDefinition" }), {
      name: CONDITION_CRD,
    }),
    ...allow(["create"], { group: "lifecycle.setpoint.dev", plural: "installations" }, here),
  ];
}

/** A revision's objects, and where it reaches. */
export interface Managed extends Pick<Revision, "targets" | "shared"> {
  readonly objects: readonly UnknownObject[];
}

function neededFor(
  site: Site,
  object: UnknownObject,
  { targets, shared }: Managed,
  all: ReadonlySet<string>,
): Permission[] {
  const { name = "", namespace } = object.metadata ?? {};
  const kind = bundleKind(object);
  // Names in its own namespace change between versions. Server-side apply lets even `create` be limited by name.
  const own = allow(MANAGE, kind, namespace === site.namespace ? { namespace } : { namespace, name });
  if (isCrd(object)) {
    const [plural = "", ...group] = name.split(".");
    const served = { group: group.join("."), plural };
    const isWide =
      targets.length === 0 || (object.spec as { scope?: string } | undefined)?.scope === "Cluster";
    const data = (isWide ? [undefined] : targets).flatMap((place) =>
      allow(["list", "delete"], served, { namespace: place }),
    );
    // The owner must see every object that a change to the CRD would touch.
    return [
      ...data,
      ...(shared.includes(identityOf(object))
        ? allow(["get"], kind, { name })
        : [...own, ...allow(["list"], served, {})]),
    ];
  }
  if (object.aggregationRule) return [...own, ...allow(["escalate"], kind, { name })];
  const role = object.roleRef as { kind?: string; name?: string } | undefined;
  // The server lets nobody grant what they do not hold, so the account holds the rules of each role.
  if (!role) return [...own, ...rulesIn(object)];
  const isLocal = role.kind === "Role";
  const target = identityOf({
    kind: role.kind ?? "",
    metadata: { name: role.name, namespace: isLocal ? namespace : undefined },
  });
  const bind = allow(
    ["bind"],
    { group: RBAC, plural: isLocal ? "roles" : "clusterroles" },
    { namespace, name: role.name },
  );
  return all.has(target) ? own : [...own, ...bind];
}

/** The roles and bindings that let an account install these objects, keep them and remove them. */
export function accountRoles(site: Site, account: string, revisions: readonly Managed[]): UnknownObject[] {
  const objects = revisions.flatMap((revision) => revision.objects);
  // The rules of an aggregated role are not known, so it is bound as a stranger's is.
  const known = new Set(objects.filter(({ aggregationRule }) => !aggregationRule).map(identityOf));
  const needed = [
    ...bookkeeping(site),
    ...revisions.flatMap((revision) =>
      revision.objects.flatMap((object) => neededFor(site, object, revision, known)),
    ),
  ];
  const name = `setpoint-installer:${site.namespace}:${site.package}`;
  return [...new Set(needed.map(({ namespace }) => namespace))].flatMap((namespace) => {
    const rules = rulesOfPermissions(needed.filter((each) => each.namespace === namespace));
    return roleWithBinding({ name, namespace }, rules, [{ name: account, namespace: site.namespace }]).map(
      (object) => ({
        ...object,
        metadata: { ...object.metadata, labels: accountLabels(site) },
      }),
    );
  });
}
