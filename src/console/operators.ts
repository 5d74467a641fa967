// Which operator each kind belongs to: the Deployment whose account may write its status.
import type { Client } from "../client/api.ts";
import {
  ClusterRole,
  ClusterRoleBinding,
  Deployment,
  type PolicyRule,
  Role,
  RoleBinding,
} from "../kinds/index.ts";
import type { Kind, ObjectOf } from "../schema/kind.ts";
import type { Shelf } from "./inventory.ts";
import type { OperatorView, Summary, Tally } from "./model.ts";

export interface Runner extends Required<Pick<OperatorView, "name" | "deployment">> {
  readonly rules: readonly PolicyRule[];
}

/** What the user may not list is left out. */
export async function runnersOf(client: Client): Promise<Runner[]> {
  const all = <K extends Kind>(kind: K): Promise<readonly ObjectOf<K>[]> =>
    client.list(kind, { allNamespaces: true }).then(
      ({ items }) => items,
      () => [],
    );
  const [deployments, roles, clusterRoles, bindings, clusterBindings] = await Promise.all([
    all(Deployment),
    all(Role),
    all(ClusterRole),
    all(RoleBinding),
    all(ClusterRoleBinding),
  ]);
  const rules = new Map(
    [...roles, ...clusterRoles].map(({ metadata, rules: own }) => [
      `${metadata.namespace ?? ""}/${metadata.name}`,
      own ?? [],
    ]),
  );
  const held = new Map<string, PolicyRule[]>();
  for (const { metadata, roleRef, subjects } of [...bindings, ...clusterBindings]) {
    const granted = rules.get(`${roleRef.kind === "Role" ? metadata.namespace : ""}/${roleRef.name}`) ?? [];
    for (const { kind, name, namespace = metadata.namespace } of subjects ?? [])
      if (kind === "ServiceAccount")
        held.set(`${namespace}/${name}`, [...(held.get(`${namespace}/${name}`) ?? []), ...granted]);
  }
  return deployments.flatMap(({ metadata: { name, namespace = "" }, spec, status }) => {
    const own = held.get(`${namespace}/${spec?.template.spec?.serviceAccountName ?? "default"}`);
    return own
      ? {
          name,
          rules: own,
          deployment: { namespace, ready: status?.readyReplicas ?? 0, replicas: spec?.replicas ?? 1 },
        }
      : [];
  });
}

/** A wildcard for the group says nothing of this kind. A kind with no status goes with the others of its group. */
function runnerOf({ group, plural }: Kind, runners: readonly Runner[]): Runner | undefined {
  const writing = (matches: (resource: string) => boolean): Runner | undefined =>
    runners.find(({ rules }) =>
      rules.some(
        ({ apiGroups, resources, verbs }) =>
          apiGroups?.includes(group) &&
          resources?.some(matches) &&
          verbs.some((verb) => ["patch", "update", "*"].includes(verb)),
      ),
    );
  return (
    writing((each) => each === `${plural}/status`) ??
    writing((each) => each.endsWith("/status") || each === "*") ??
    writing((each) => each === plural)
  );
}

export function tallyOf(summaries: Iterable<Summary>): Tally {
  const tally: Tally = {};
  for (const { health } of summaries) tally[health] = (tally[health] ?? 0) + 1;
  return tally;
}

export function operatorsOf(shelves: ReadonlyMap<string, Shelf>, runners: readonly Runner[]): OperatorView[] {
  const found = new Map<string, OperatorView>();
  for (const [type, { kind, installer, items, problem }] of [...shelves].sort(([a], [b]) =>
    a < b ? -1 : 1,
  )) {
    const { name = installer, deployment } = runnerOf(kind, runners) ?? {};
    const tally = tallyOf([...items.values()].map(({ summary }) => summary));
    const earlier = found.get(name);
    found.set(name, {
      name,
      deployment: earlier?.deployment ?? deployment,
      kinds: [...(earlier?.kinds ?? []), { type, kind: kind.kind, tally, problem }],
    });
  }
  return [...found.values()].sort((a, b) => a.name.localeCompare(b.name, "en"));
}
