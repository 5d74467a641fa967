// Rules about grants that are wider than anyone can review.
import type { KubeObject } from "../../wire/object.ts";
import { groupBy, inWords, pathText, textAt } from "../fields.ts";
import { BUILT_IN_ROLES } from "../rbac/built-in-roles.ts";
import { type Grant, type Holder, scoped } from "../rbac/grants.ts";
import { describePermissions, type Permission, resourceText } from "../rbac/permissions.ts";
import { holdersKey, isBound, isEverything, readsSecrets, whereOf, whoOf } from "./access.ts";
import type { Audited, Hit, Severity } from "./catalog.ts";

const READS = ["get", "list", "watch"];
const EVERYONE = [
  "system:authenticated",
  "system:unauthenticated",
  "system:serviceaccounts",
  "system:anonymous",
];

/** The grants of each written rule and holder, in however many namespaces. */
function byPlace(grants: readonly Grant[]): [Grant, ...Grant[]][] {
  return [...groupBy(grants, ({ object }) => object).values()].flatMap((ofRole) => [
    ...groupBy(ofRole, (grant) => `${pathText(grant.path)} ${holdersKey(grant)}`).values(),
  ]);
}

function ownGroups(objects: readonly KubeObject[]): Set<string | undefined> {
  const groups = objects
    .filter(({ kind }) => kind === "CustomResourceDefinition" || kind === "APIService")
    .flatMap((definition) => textAt(definition, "spec", "group") ?? []);
  // A CRD in one of Kubernetes's groups does not make the group the operator's own.
  return new Set(
    groups.filter(
      (group) =>
        group.includes(".") && !/^[^.]+\.k8s\.io$/.test(group) && group !== "rbac.authorization.k8s.io",
    ),
  );
}

export function checkWildcards({ objects, grants }: Audited): Hit[] {
  const own = ownGroups(objects);
  const isWild = ({ verb, group, resource, url }: Permission): boolean =>
    !own.has(group) && [verb, group, resource, url].includes("*");
  const wild = grants.filter((grant) => isBound(grant) && grant.permissions.some(isWild));
  return byPlace(wild).map((same): Hit => {
    const [{ object, path }] = same;
    const everywhere = same.find(({ namespace }) => namespace === undefined);
    const permissions = (everywhere ?? same[0]).permissions.filter(isWild);
    if (everywhere && permissions.some(isEverything))
      return {
        rule: "cluster-admin",
        object,
        path,
        message: `${whoOf(same)} can do anything in the whole cluster.`,
      };
    const verbs = permissions.map(({ verb }) => verb);
    const targets = permissions.map(
      ({ group = "", resource = "", url }) => url ?? resourceText(group, resource),
    );
    return {
      rule: "wildcard-permissions",
      severity: severityOf(permissions, everywhere !== undefined),
      object,
      path,
      message: `${whoOf(same)} can ${verbs.includes("*") ? "use every verb on" : inWords(verbs, 8)} ${inWords(targets)} ${whereOf(same)}.`,
    };
  });
}

function severityOf(permissions: readonly Permission[], everywhere: boolean): Severity {
  const open = permissions.filter(({ resource, name }) => resource === "*" && name === undefined);
  const isBuiltIn = ({ group = "" }: Permission): boolean =>
    !group.includes(".") || group.endsWith(".k8s.io");
  if (open.length === 0) return "low";
  if (open.some(isBuiltIn)) return everywhere ? "high" : "medium";
  return everywhere ? "medium" : "low";
}

export function checkEveryone({ objects, grants }: Audited): Hit[] {
  const own = ownGroups(objects);
  const isEveryone = ({ kind, name }: Holder): boolean =>
    kind === "ClusterRole" || (kind !== "ServiceAccount" && EVERYONE.includes(name));
  const risky = grants.flatMap((grant): Grant[] => {
    const holders = grant.holders.filter(isEveryone);
    if (holders.length === 0) return [];
    const editorsOnly = holders.every(
      ({ kind, name }) => kind === "ClusterRole" && ["edit", "admin"].includes(name),
    );
    const permissions = grant.permissions.filter(
      (permission) =>
        !(own.has(permission.group) && editorsOnly) &&
        (editorsOnly ? exceedsEditing(permission) : exceedsViewing(permission)),
    );
    return permissions.length > 0 ? [{ ...grant, holders, permissions }] : [];
  });
  return byPlace(risky).map((same) => {
    const [{ object, path, permissions }] = same;
    const bound = isBound(same[0]);
    const deeds = inWords(describePermissions(scoped(same[0])), 3);
    return {
      rule: "granted-to-everyone",
      severity: permissions.every(({ group }) => own.has(group)) ? "medium" : bound ? undefined : "high",
      object,
      path,
      message: `${whoOf(same)} can ${bound ? deeds : deeds.replaceAll(" in the whole cluster", "")}.`,
    };
  });
}

function exceedsViewing(permission: Permission): boolean {
  const { verb, resource = "", role } = permission;
  if (role !== undefined || resource.startsWith("selfsubject")) return false;
  const isDoor = /^(\*|pods|nodes)\/(exec|attach|proxy|portforward)$/.test(resource);
  return !READS.includes(verb) || isDoor || readsSecrets([{ ...permission, name: undefined }]);
}

function exceedsEditing({ verb, group, resource = "" }: Permission): boolean {
  const isRbac = group === "rbac.authorization.k8s.io";
  return (
    ["bind", "escalate"].includes(verb) ||
    (isRbac && verb === "*") ||
    (resource === "*" && ["*", ""].includes(group ?? "") && !READS.includes(verb))
  );
}

export function checkUnknownRoles({ grants }: Audited): Hit[] {
  const unknown = grants.filter(
    ({ outside, implied }) => outside && !implied && !BUILT_IN_ROLES.has(outside),
  );
  return byPlace(unknown).map((same) => ({
    rule: "unknown-role",
    object: same[0].object,
    path: same[0].path,
    message: `${whoOf(same)} gets rules that are not among the audited objects.`,
  }));
}
