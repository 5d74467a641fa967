import type { UnknownObject } from "../../wire/object.ts";
import { groupBy, inWords } from "../fields.ts";
import { RBAC } from "../rbac/grants.ts";
import {
  describePermissions,
  MAX_PERMISSIONS,
  type Permission,
  PermissionSet,
  rulesOfPermissions,
  tooManyPermissions,
} from "../rbac/permissions.ts";
import { accountOf, needsOf } from "./requests.ts";

export interface UsageOptions {
  /** Whose requests to keep. */
  wants(user: string): boolean;
  /** Whether to limit rules to the very objects in the log. */
  readonly names?: boolean;
}

/** Roles and bindings for one user, and what they may still lack. */
export interface Smallest {
  readonly objects: UnknownObject[];
  readonly notes: string[];
}

interface Seen {
  readonly allowed: Map<string, Permission>;
  readonly refused: Map<string, Permission>;
}

const WRITES = ["create", "update", "patch"];

/** The distinct permissions that users needed. Its size does not grow with the number of events. */
export class Usage {
  readonly #options: UsageOptions;
  readonly #users = new Map<string, Seen>();
  #size = 0;

  constructor(options: UsageOptions) {
    this.#options = options;
  }

  get users(): string[] {
    return [...this.#users.keys()].sort();
  }

  add(event: unknown): void {
    for (const { user, permissions, refused } of needsOf(event)) {
      if (!this.#options.wants(user)) continue;
      const seen = this.#users.get(user) ?? { allowed: new Map(), refused: new Map() };
      this.#users.set(user, seen);
      const known = refused ? seen.refused : seen.allowed;
      for (const given of permissions) {
        const keepsName = this.#options.names || given.verb === "impersonate";
        const permission = keepsName ? given : { ...given, name: undefined };
        const key = JSON.stringify(permission);
        if (!known.has(key) && ++this.#size > MAX_PERMISSIONS) throw tooManyPermissions();
        known.set(key, permission);
      }
    }
  }

  /** The roles under which each request that the user was allowed would have been allowed again. */
  smallestFor(user: string): Smallest {
    const seen = this.#users.get(user);
    const used = [...(seen?.allowed.values() ?? [])];
    const owners = finalizersFor(used);
    const needed = widest([...used, ...owners]);
    const held = new PermissionSet(needed);
    const refused = [...(seen?.refused.values() ?? [])].filter((permission) => !held.covers(permission));
    const writes = (group: string, resources: RegExp): boolean =>
      used.some(
        (each) => WRITES.includes(each.verb) && each.group === group && resources.test(each.resource ?? ""),
      );
    const notes = [
      ...describePermissions(refused).map(
        (phrase) => `${user} was refused when it tried to ${phrase}. That is left out.`,
      ),
      owners.length > 0 &&
        `${user} also gets update on ${inWords(owners.map(({ resource = "" }) => resource))}: some clusters ask that of an owner, and no log shows it.`,
      writes(RBAC, /role/) &&
        `${user} writes roles or bindings. Add the rules that it hands out, or bind: no log shows those checks.`,
      writes("certificates.k8s.io", /^certificatesigningrequests\//) &&
        `${user} approves or signs certificates. Add approve or sign on its signers: no log shows those checks.`,
    ];
    return { objects: objectsOf(user, needed), notes: notes.filter((note) => note !== false) };
  }
}

/**
 * OwnerReferencesPermissionEnforcement checks for these without a request of its own. Whoever writes the
 * status of a custom kind and creates other objects is taken to own them.
 */
function finalizersFor(used: readonly Permission[]): Permission[] {
  const creates = used.some(
    ({ verb, resource = "" }) => verb === "create" && !/^(events|leases)$|\/|reviews$/.test(resource),
  );
  return used
    .filter(
      ({ verb, group = "", resource }) =>
        creates &&
        WRITES.includes(verb) &&
        group.includes(".") &&
        !/^[^.]+\.k8s\.io$/.test(group) &&
        resource?.endsWith("/status"),
    )
    .map((status) => ({
      ...status,
      verb: "update",
      resource: status.resource?.replace(/status$/, "finalizers"),
    }));
}

/** Without those that another one covers. */
function widest(permissions: readonly Permission[]): Permission[] {
  const narrowness = ({ namespace, name }: Permission): number =>
    Number(namespace !== undefined) + Number(name !== undefined);
  const kept = new PermissionSet();
  return permissions
    .toSorted((a, b) => narrowness(a) - narrowness(b))
    .filter((permission) => {
      if (kept.covers(permission)) return false;
      kept.add(permission);
      return true;
    });
}

function objectsOf(user: string, permissions: readonly Permission[]): UnknownObject[] {
  const account = accountOf(user);
  const subject = account
    ? { kind: "ServiceAccount", ...account }
    : { apiGroup: RBAC, kind: "User", name: user };
  const name = `${account ? `${account.name}:${account.namespace}` : user.replace(/[/%]/g, "-")}:observed`;
  return [...groupBy(permissions, ({ namespace = "" }) => namespace)]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([namespace, here]) => {
      const kind = namespace ? "Role" : "ClusterRole";
      const common = { apiVersion: `${RBAC}/v1`, kind, metadata: { name, ...(namespace && { namespace }) } };
      return [
        { ...common, rules: rulesOfPermissions(here) },
        { ...common, kind: `${kind}Binding`, roleRef: { apiGroup: RBAC, kind, name }, subjects: [subject] },
      ];
    });
}
