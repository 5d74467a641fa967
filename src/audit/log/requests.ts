// What the authorizer was asked for one audit event.
import { at, entriesAt, textAt, textsAt } from "../fields.ts";
import type { Permission } from "../rbac/permissions.ts";

/** What one user needed for a request. */
export interface Need {
  readonly user: string;
  readonly permissions: readonly Permission[];
  readonly refused: boolean;
}

/** Every signed-in user may get these. */
const DISCOVERY = /^\/(healthz$|livez$|readyz$|version\/?$|(api|apis|openapi)(\/|$))/;
const STREAMS = /^pods\/(exec|attach|portforward)$/;

export function accountOf(user: string): { namespace: string; name: string } | undefined {
  const [, namespace, name] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(user) ?? [];
  return namespace && name ? { namespace, name } : undefined;
}

export function needsOf(event: unknown): Need[] {
  const user = textAt(event, "user", "username");
  // At this stage the server knows neither who is impersonated nor the verdict. A later event follows.
  if (!user || textAt(event, "stage") === "RequestReceived") return [];
  const decision = textAt(event, "annotations", "authorization.k8s.io/decision");
  const refused = decision ? decision !== "allow" : at(event, "responseStatus", "code") === 403;
  const request = { permissions: permissionsOf(event), refused };
  const actor = textAt(event, "impersonatedUser", "username");
  if (!actor) return [{ user, ...request }];
  return [
    { user, permissions: impersonating(actor, at(event, "impersonatedUser")), refused: false },
    { user: actor, ...request },
  ];
}

function permissionsOf(event: unknown): Permission[] {
  const verb = textAt(event, "verb") ?? "";
  const url = textAt(event, "requestURI")?.split("?")[0] ?? "";
  const part = (field: string): string | undefined => textAt(event, "objectRef", field);
  const [group = "", plural, below] = [part("apiGroup"), part("resource"), part("subresource")];
  // A client chooses these words, and in a rule a star would stand for much more than it asked.
  if ([verb, group, plural, below].includes("*") || (!plural && url.endsWith("*"))) return [];
  if (!plural) return verb === "get" && DISCOVERY.test(url) ? [] : [{ verb, url }];
  if (plural.startsWith("selfsubject") && /^auth(entication|orization)\.k8s\.io$/.test(group)) return [];

  const resource = below ? `${plural}/${below}` : plural;
  // The event takes a missing name or namespace from the body, which the authorizer never saw.
  const name = verb === "create" && !below ? undefined : part("name");
  const isNamespace = group === "" && plural === "namespaces";
  const namespace =
    !isNamespace && url.includes(`/namespaces/${part("namespace")}/`) ? part("namespace") : undefined;
  // An apply or an update that creates is checked for create too, and since 1.35 so is a WebSocket.
  const creates =
    (["patch", "update"].includes(verb) && at(event, "responseStatus", "code") === 201) ||
    (group === "" && STREAMS.test(resource));
  return [...new Set([verb, ...(creates ? ["create"] : [])])].map((each) => ({
    namespace,
    verb: each,
    group,
    resource,
    name,
  }));
}

function impersonating(actor: string, details: unknown): Permission[] {
  const of = (group: string, resource: string, name: string, namespace?: string): Permission => ({
    namespace,
    verb: "impersonate",
    group,
    resource,
    name,
  });
  const account = accountOf(actor);
  // The server adds these by itself.
  const implied = [
    "system:authenticated",
    "system:unauthenticated",
    ...(account ? ["system:serviceaccounts", `system:serviceaccounts:${account.namespace}`] : []),
  ];
  const uid = textAt(details, "uid");
  return [
    account ? of("", "serviceaccounts", account.name, account.namespace) : of("", "users", actor),
    ...textsAt(details, "groups")
      .filter((group) => !implied.includes(group))
      .map((group) => of("", "groups", group)),
    ...(uid ? [of("authentication.k8s.io", "uids", uid)] : []),
    ...entriesAt(details, "extra").flatMap(([key, values]) =>
      textsAt(values).map((value) => of("authentication.k8s.io", `userextras/${key}`, value)),
    ),
  ];
}
