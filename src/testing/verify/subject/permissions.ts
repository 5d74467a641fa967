import { resourceName } from "../../../schema/kind.ts";
import type { ProxiedRequest } from "../../proxy/request.ts";

export interface PolicyRule {
  readonly apiGroups?: readonly string[];
  readonly resources?: readonly string[];
  readonly resourceNames?: readonly string[];
  readonly verbs?: readonly string[];
}

/** Rules that hold in one namespace, or without one in the whole cluster. */
export interface Grant {
  readonly namespace?: string;
  readonly rules: readonly PolicyRule[];
}

/** Verbs on a resource, such as "deployments.apps/status", that no run needed. */
export interface UnusedPermission {
  readonly resource: string;
  readonly verbs: readonly string[];
}

type Use = Pick<ProxiedRequest, "group" | "resource" | "subresource" | "name"> & { readonly verb?: string };

const ALL_VERBS = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];

function allows({ apiGroups, resources, resourceNames, verbs }: PolicyRule, use: Use): boolean {
  const has = (list: readonly string[] = [], ...values: (string | undefined)[]): boolean =>
    list.some((each) => each === "*" || values.includes(each));
  const { resource, subresource } = use;
  const paths = subresource ? [`${resource}/${subresource}`, `*/${subresource}`] : [resource];
  const named = !resourceNames?.length || use.name === undefined || resourceNames.includes(use.name);
  return has(apiGroups, use.group) && has(resources, ...paths) && has(verbs, use.verb) && named;
}

export function allowsEverywhere(grants: readonly Grant[], use: Use): boolean {
  return grants.some(({ namespace, rules }) => !namespace && rules.some((rule) => allows(rule, use)));
}

/** The permissions that requests have needed. */
export class Usage {
  readonly #uses = new Map<string, Use>();

  note({ verb, group, resource, subresource, name, code, headers, query }: ProxiedRequest): void {
    if (!verb || code === 403) return;
    const add = (use: Use): void => void this.#uses.set(JSON.stringify(use), use);
    if (headers["impersonate-user"])
      return add({ verb: "impersonate", group: "", resource: "serviceaccounts" });
    add({ verb, group, resource, subresource, name });
    // A client that streams its lists falls back on plain ones.
    if (query.sendInitialEvents) add({ verb: "list", group, resource });
    // An apply that makes the object is authorised as a create too.
    if (code === 201) add({ verb: "create", group, resource, subresource, name });
  }

  unused(grants: readonly Grant[]): UnusedPermission[] {
    const uses = [...this.#uses.values()];
    const unused = new Map<string, Set<string>>();
    for (const { resourceNames, apiGroups = [], resources = [], verbs = [] } of grants.flatMap(
      (each) => each.rules,
    )) {
      for (const [group, path] of apiGroups.flatMap((each) =>
        resources.map((path) => [each, path] as const),
      )) {
        const [plural = "", subresource] = path.split("/");
        // Admission checks these on the operator's behalf, so no request shows their use.
        if (subresource === "finalizers") continue;
        const title = resourceName({ group, plural }) + (subresource ? `/${subresource}` : "");
        for (const verb of verbs.includes("*") ? ALL_VERBS : verbs) {
          if (["bind", "escalate", "use"].includes(verb)) continue;
          const rule = { apiGroups: [group], resources: [path], resourceNames, verbs: [verb] };
          if (!uses.some((use) => allows(rule, use)))
            unused.set(title, (unused.get(title) ?? new Set()).add(verb));
        }
      }
    }
    return [...unused.keys()]
      .sort()
      .map((resource) => ({ resource, verbs: [...(unused.get(resource) ?? [])].sort() }));
  }
}
