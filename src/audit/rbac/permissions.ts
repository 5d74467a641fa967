import type { PolicyRule } from "../../kinds/index.ts";
import { SetpointError } from "../../wire/errors.ts";
import { groupBy, inWords, textsAt } from "../fields.ts";

/** One verb on one resource or URL, or a whole role whose rules are not known. Any part may be `*`. */
export interface Permission {
  /** Without it, the permission holds in the whole cluster. */
  readonly namespace?: string;
  readonly verb: string;
  readonly group?: string;
  /** With any subresource, as in `pods/exec`. */
  readonly resource?: string;
  /** Without it, the permission holds for every object. */
  readonly name?: string;
  readonly url?: string;
  /** Such as `ClusterRole/view`. The verb is then `hold`. */
  readonly role?: string;
}

/** A rule's lists multiply, so a small file could otherwise fill the memory. */
export const MAX_PERMISSIONS = 250_000;

export function tooManyPermissions(limit: number = MAX_PERMISSIONS): SetpointError {
  return new SetpointError(
    `The roles grant more than ${limit} single permissions: shorten their rules, or check fewer at once.`,
  );
}

/** What a rule allows when it is bound in this namespace or, without one, in the cluster. */
export function permissionsOfRule(rule: unknown, namespace?: string): Permission[] {
  const list = (field: keyof PolicyRule): string[] => [...new Set(textsAt(rule, field))];
  const [verbs, groups, resources] = [list("verbs"), list("apiGroups"), list("resources")];
  const names = list("resourceNames").length > 0 ? list("resourceNames") : [undefined];
  const urls = namespace === undefined ? list("nonResourceURLs") : [];
  if (verbs.length * (groups.length * resources.length * names.length + urls.length) > MAX_PERMISSIONS)
    throw tooManyPermissions();
  const place = namespace === undefined ? {} : { namespace };
  return verbs.flatMap((verb) => [
    ...groups.flatMap((group) =>
      resources.flatMap((resource) =>
        names.map((name) => ({ verb, group, resource, ...place, ...(name !== undefined && { name }) })),
      ),
    ),
    ...urls.map((url) => ({ verb, url })),
  ]);
}

/** The resources of a rule that stand for this one. */
export function spellingsOf(resource: string): string[] {
  const slash = resource.indexOf("/");
  return [resource, "*", ...(slash < 0 ? [] : [`*${resource.slice(slash)}`])];
}

type Tree = Map<string | undefined, Tree>;
type Choices = readonly (readonly (string | undefined)[])[];

/** Whether the tree has a branch that takes one of the choices at each level. */
function reaches(tree: Tree | undefined, choices: Choices, depth: number = 0): boolean {
  if (!tree) return false;
  return choices[depth]?.some((choice) => reaches(tree.get(choice), choices, depth + 1)) ?? true;
}

/** Permissions that someone holds. It judges what they cover as the API server does. */
export class PermissionSet {
  readonly #tree: Tree = new Map();
  readonly #leaf: Tree = new Map();
  readonly #prefixLengths = new Set<number>();

  constructor(permissions: Iterable<Permission> = []) {
    for (const permission of permissions) this.add(permission);
  }

  add({ namespace, verb, group, resource, name, url, role }: Permission): void {
    let steps = ["resource", namespace, group, resource, verb, name];
    if (role !== undefined) steps = ["role", namespace, role];
    if (url !== undefined) steps = ["url", verb, url];
    if (url?.endsWith("*")) {
      steps = ["prefix", verb, withoutStars(url)];
      this.#prefixLengths.add(withoutStars(url).length);
    }
    let tree = this.#tree;
    const last = steps.pop();
    for (const step of steps) {
      const below: Tree = tree.get(step) ?? new Map();
      tree.set(step, below);
      tree = below;
    }
    tree.set(last, this.#leaf);
  }

  /** A wildcard in `wanted` is covered only by a wildcard. */
  covers({ namespace, verb, group, resource = "", name, url, role }: Permission): boolean {
    const has = (...choices: Choices): boolean => reaches(this.#tree, choices);
    const [places, verbs] = [
      [undefined, namespace],
      [verb, "*"],
    ];
    if (url !== undefined) {
      const prefixes = [...this.#prefixLengths].map((length) => url.slice(0, length));
      return has(["url"], verbs, [url]) || has(["prefix"], verbs, prefixes);
    }
    if (role !== undefined)
      return has(["role"], places, [role]) || has(["resource"], places, ["*"], ["*"], ["*"], [undefined]);
    return has(["resource"], places, [group, "*"], spellingsOf(resource), verbs, [undefined, name]);
  }
}

function withoutStars(url: string): string {
  let end = url.length;
  while (url[end - 1] === "*") end--;
  return url.slice(0, end);
}

/** Whether these rules together allow all that `wanted` does, when both are bound in the same place. */
export function rulesCover(held: readonly PolicyRule[], wanted: PolicyRule): boolean {
  const set = new PermissionSet(held.flatMap((rule) => permissionsOfRule(rule)));
  return permissionsOfRule(wanted).every((permission) => set.covers(permission));
}

/** Few rules that allow exactly these permissions, in a fixed order. Namespaces and whole roles are ignored. */
export function rulesOfPermissions(permissions: readonly Permission[]): PolicyRule[] {
  let rules = permissions.flatMap(({ verb, group, resource, name, url }): PolicyRule[] => {
    if (url !== undefined) return [{ nonResourceURLs: [url], verbs: [verb] }];
    if (group === undefined || resource === undefined) return [];
    const names = name === undefined ? {} : { resourceNames: [name] };
    return [{ apiGroups: [group], resources: [resource], ...names, verbs: [verb] }];
  });
  // Joining the rules that differ in one list alone grants nothing new.
  for (const list of ["verbs", "resourceNames", "resources", "nonResourceURLs"] as const) {
    const alike = groupBy(rules, (rule) => JSON.stringify({ ...rule, [list]: rule[list] && [] }));
    rules = [...alike.values()].map((same) =>
      same[0][list]
        ? { ...same[0], [list]: [...new Set(same.flatMap((rule) => rule[list] ?? []))].sort() }
        : same[0],
    );
  }
  return rules.sort((a, b) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1));
}

/** Such as `deployments.apps`, `pods/exec` or `*.*`. */
export function resourceText(group: string, resource: string): string {
  const [plural, ...below] = resource.split("/");
  return [group ? `${plural}.${group}` : plural, ...below].join("/");
}

export function scopeText(namespace: string | undefined): string {
  return namespace === undefined ? "in the whole cluster" : `in the namespace ${namespace}`;
}

/** The permissions in phrases that leave nothing out, such as "get and list secrets in the whole cluster". */
export function describePermissions(permissions: readonly Permission[]): string[] {
  const all = (items: readonly string[]): string => inWords(items, Number.POSITIVE_INFINITY);
  return [...groupBy(permissions, ({ namespace }) => namespace)].flatMap(([namespace, here]) => {
    const roles = new Set(here.flatMap(({ role }) => (role === undefined ? [] : `use all of ${role}`)));
    const rules = rulesOfPermissions(here).map((rule) => {
      const { verbs, apiGroups: [group = ""] = [], resources = [], resourceNames, nonResourceURLs } = rule;
      const targets = nonResourceURLs ?? resources.map((resource) => resourceText(group, resource));
      const action = verbs.includes("*") ? "do anything to" : all(verbs);
      return `${action} ${all(targets)}${resourceNames ? ` named ${all(resourceNames)}` : ""}`;
    });
    return [...roles, ...rules].map((phrase) => `${phrase} ${scopeText(namespace)}`);
  });
}
