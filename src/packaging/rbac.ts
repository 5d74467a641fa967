import { type Access, accessOf } from "../runtime/access.ts";
import type { Operator } from "../runtime/operator.ts";
import { servingAccess } from "../webhooks/access.ts";
import type { WebhookServing } from "../webhooks/options.ts";
import { serviceName } from "../webhooks/registration/names.ts";
import type { UnknownObject } from "../wire/object.ts";

export interface RbacOptions {
  /** Where the ServiceAccount lives. */
  readonly namespace: string;
  /** The ServiceAccount's name; the operator's by default. */
  readonly name?: string;
  /** The namespaces that the operator watches; all by default. */
  readonly scope?: readonly string[];
  /** How it will serve its webhooks; behind its Service by default. */
  readonly webhooks?: WebhookServing;
}

export interface Rule {
  readonly apiGroups: readonly string[];
  readonly resources: readonly string[];
  readonly resourceNames?: readonly string[];
  readonly verbs: readonly string[];
}

/** One verb on one resource. Without `namespace` it holds everywhere, and without `name` for every object. */
interface Grant {
  readonly namespace?: string;
  readonly group: string;
  readonly resource: string;
  readonly name?: string;
  readonly verb: string;
}

const GROUP = "rbac.authorization.k8s.io";

/** The label on everything that installs the operator. */
export function labelsOf({ name }: Operator): Record<string, string> {
  return { "app.kubernetes.io/name": name };
}

/** Picks the operator's Pods, and not workloads beside them that go by the same name. */
export function selectorOf(operator: Operator): Record<string, string> {
  return { ...labelsOf(operator), "app.kubernetes.io/component": "operator" };
}

/** A ServiceAccount, then the roles and bindings that give it what the operator declares and nothing more. */
export function rbacOf(operator: Operator, options: RbacOptions): UnknownObject[] {
  const { namespace, name = operator.name } = options;
  return [
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace, labels: labelsOf(operator) } },
    ...[...rulesByPlace(operator, options)].flatMap(([place, rules]) =>
      boundRole(operator, options, place, rules),
    ),
  ];
}

/** The rules for each namespace, in order. Those for the whole cluster are under "". */
export function rulesByPlace(operator: Operator, options: RbacOptions): Map<string, Rule[]> {
  const grants = grantsOf(operator, options);
  const places = sorted(grants.map((grant) => grant.namespace ?? ""));
  return new Map(
    places.map((place) => [place, rulesOf(grants.filter((grant) => (grant.namespace ?? "") === place))]),
  );
}

/** The rules that allow all this, wherever it is needed. */
export function rulesFor(access: readonly Access[]): Rule[] {
  return rulesOf(widest(access.flatMap((each) => split({ ...each, namespaces: undefined }))));
}

/** A role in a namespace, or in the cluster for "", and its binding to the operator's ServiceAccount. */
export function boundRole(
  operator: Operator,
  options: RbacOptions,
  place: string,
  rules: readonly Rule[],
): UnknownObject[] {
  const { namespace, name = operator.name } = options;
  const kind = place ? "Role" : "ClusterRole";
  // Roles live outside the install's namespace, where two installs of one operator must not share them.
  const role = `${name}:${namespace}`;
  const metadata = { name: role, ...(place && { namespace: place }), labels: labelsOf(operator) };
  return [
    { apiVersion: `${GROUP}/v1`, kind, metadata, rules },
    {
      apiVersion: `${GROUP}/v1`,
      kind: `${kind}Binding`,
      metadata,
      roleRef: { apiGroup: GROUP, kind, name: role },
      subjects: [{ kind: "ServiceAccount", name, namespace }],
    },
  ];
}

/** Whether the install's ServiceAccount can read every Secret in the cluster. */
export function readsAllSecrets(operator: Operator, scope?: readonly string[]): boolean {
  return grantsOf(operator, { namespace: operator.name, scope }).some(
    ({ namespace, group, resource, name, verb }) =>
      !namespace && !name && !group && resource === "secrets" && ["get", "list", "watch"].includes(verb),
  );
}

function grantsOf(operator: Operator, options: RbacOptions): Grant[] {
  const { namespace: home, webhooks = { service: serviceName(operator.name) } } = options;
  const scope = options.scope?.length ? options.scope : undefined;
  return widest(
    [...accessOf(operator, home, scope), ...servingAccess(operator, home, scope, webhooks)].flatMap(split),
  );
}

function widest(all: readonly Grant[]): Grant[] {
  return all.filter((grant) => !all.some((other) => covers(other, grant) && !covers(grant, other)));
}

function split({ kind, subresource, verbs, names, namespaces }: Access): Grant[] {
  const resource = subresource ? `${kind.plural}/${subresource}` : kind.plural;
  return (namespaces ?? [undefined]).flatMap((namespace) =>
    (names ?? [undefined]).flatMap((name) =>
      verbs.map((verb) => ({ namespace, group: kind.group, resource, name, verb })),
    ),
  );
}

function covers(wide: Grant, narrow: Grant): boolean {
  return (
    wide.verb === narrow.verb &&
    wide.resource === narrow.resource &&
    wide.group === narrow.group &&
    (wide.name === undefined || wide.name === narrow.name) &&
    (wide.namespace === undefined || wide.namespace === narrow.namespace)
  );
}

function rulesOf(grants: readonly Grant[]): Rule[] {
  const rules = grants.map(
    ({ group, resource, name, verb }): Rule => ({
      apiGroups: [group],
      resources: [resource],
      ...(name !== undefined && { resourceNames: [name] }),
      verbs: [verb],
    }),
  );
  return merge(merge(merge(rules, "verbs"), "resourceNames"), "resources").sort((a, b) =>
    JSON.stringify(a) < JSON.stringify(b) ? -1 : 1,
  );
}

/** Joins the rules that differ in this list alone, which grants nothing new. */
function merge(rules: readonly Rule[], list: keyof Rule): Rule[] {
  const merged = new Map<string, Rule>();
  for (const rule of rules) {
    const values = rule[list];
    const key = JSON.stringify({ ...rule, [list]: values && [] });
    const earlier = merged.get(key)?.[list] ?? [];
    merged.set(key, values ? { ...rule, [list]: sorted([...earlier, ...values]) } : rule);
  }
  return [...merged.values()];
}

function sorted(values: readonly string[]): string[] {
  return [...new Set(values)].sort();
}
