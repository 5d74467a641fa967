import type { Kind } from "../schema/kind.ts";
import { type Controller, mayUseFinalizer, type Permission } from "./controller.ts";
import { fallbackAccess } from "./fallbacks.ts";
import { migrationAccess } from "./migration.ts";
import { definedKinds, type Operator } from "./operator.ts";

/** A permission, and where it is needed. */
export interface Access extends Permission {
  /** Absent where it is needed across the cluster. */
  readonly namespaces?: readonly string[];
}

const WATCH = ["get", "list", "watch"];
const EVENTS = { group: "", plural: "events", namespaced: true };
const LEASES = { group: "coordination.k8s.io", plural: "leases", namespaced: true };
const ACCESS_REVIEWS = { group: "authorization.k8s.io", plural: "subjectaccessreviews", namespaced: false };
const SERVICE_ACCOUNTS = { group: "", plural: "serviceaccounts", namespaced: true };

/** The namespaces in which a controller reaches kinds other than its own, when the operator has a scope. */
export function reachOf(
  { otherNamespaces }: Pick<Controller, "otherNamespaces">,
  scope?: readonly string[],
): readonly string[] | undefined {
  return scope && [...new Set([...scope, ...(otherNamespaces === "all" ? [] : otherNamespaces)])].sort();
}

/** Everything that controllers and webhooks may ask of the server for this operator, in the given namespaces or in all. */
export function accessOf(operator: Operator, home: string, scope?: readonly string[]): Access[] {
  return [
    ...operator.controllers.flatMap((controller) => controllerAccess(controller, scope)),
    ...operator.webhooks.flatMap((webhook) =>
      webhook.reads.map((kind) => ({
        kind,
        verbs: WATCH,
        namespaces: kind.namespaced ? reachOf(webhook, scope) : undefined,
      })),
    ),
    ...(operator.webhooks.some(({ authorizes }) => authorizes)
      ? [{ kind: ACCESS_REVIEWS, verbs: ["create"] }]
      : []),
    ...migrationAccess(definedKinds(operator), scope),
    ...fallbackAccess(operator),
    // Each shard has a Lease with a random name, so these cannot be limited by name.
    { kind: LEASES, verbs: [...WATCH, "create", "update", "delete"], namespaces: [home] },
  ];
}

function controllerAccess(controller: Controller, scope?: readonly string[]): Access[] {
  const { kind, impersonates } = controller;
  const own: Permission[] = [{ kind, verbs: mayUseFinalizer(controller) ? [...WATCH, "patch"] : WATCH }];
  if (controller.status !== "none") own.push({ kind, subresource: "status", verbs: ["patch"] });
  // Clusters that enforce owner reference permissions ask for this before blockOwnerDeletion.
  if (controller.owns.length > 0) own.push({ kind, subresource: "finalizers", verbs: ["update"] });

  const each = (kinds: readonly Kind[], ...verbs: string[]): Permission[] =>
    kinds.map((other) => ({ kind: other, verbs: [...WATCH, ...verbs] }));
  const others = [
    ...each(controller.owns, "create", "patch", "delete"),
    ...each(controller.reads),
    ...each(controller.writes, "patch"),
    ...each(controller.deletes, "delete"),
    ...controller.permissions,
  ];
  if (impersonates) {
    const names = impersonates === true ? undefined : impersonates;
    others.push({ kind: SERVICE_ACCOUNTS, verbs: ["impersonate"], names });
  }

  const within = (permissions: Permission[], namespaces?: readonly string[]): Access[] =>
    permissions.map((permission) =>
      permission.kind.namespaced ? { ...permission, namespaces } : permission,
    );
  return [
    ...within(own, scope),
    ...within(others, reachOf(controller, scope)),
    // The server keeps the Events of cluster-scoped objects in "default".
    ...within([{ kind: EVENTS, verbs: ["create", "patch"] }], kind.namespaced ? scope : ["default"]),
  ];
}
