import type { Client, Verb } from "../../client/api.ts";
import { ApiError } from "../../client/errors.ts";
import type { Target } from "../../client/target.ts";
import { kind as describeKind, type Kind, resourceName } from "../../schema/kind.ts";

/** What a program may do with one kind, in any of its versions. */
export interface GatewayAccess {
  readonly kind: Kind;
  readonly subresource?: string;
  /** All of them by default. */
  readonly verbs?: readonly string[];
}

/** A program's request about a kind. */
export interface GatewayRequest {
  readonly verb: Verb;
  readonly kind: Kind;
  /** Absent for a cluster-scoped kind, and across all namespaces. */
  readonly namespace?: string;
  /** From the path or, for a create, the body. */
  readonly name?: string;
  readonly subresource?: string;
  readonly patchType?: "json" | "merge" | "strategic" | "apply";
  readonly dryRun: boolean;
  /** As JSON, however it was sent. */
  readonly body?: unknown;
}

export interface GatewayOptions {
  /** Sends every request, so its namespaces, identity, deadline and dry run hold for the program too. */
  readonly client: Client;
  /** "any" leaves it to RBAC, for a client that acts as a ServiceAccount. */
  readonly access: readonly GatewayAccess[] | "any";
  /** Gives the body to send for a write. A throw refuses the write. */
  amend?(request: GatewayRequest): unknown;
  /** Hears of each request that succeeded, other than a watch, before the program does. */
  observe?(request: GatewayRequest, reply: unknown): void;
}

export function refusal(code: number, reason: string, message: string): ApiError {
  return new ApiError({ code, reason, message });
}

/** The kind that a path names, if the program may use it in this way. */
export async function permittedKind({ client, access }: GatewayOptions, target: Target): Promise<Kind> {
  const { verb = "get", group = "", resource: plural = "", subresource } = target;
  const version = target.path.split("/").filter(Boolean)[group ? 2 : 1] ?? "";
  const apiVersion = group ? `${group}/${version}` : version;
  const names = (kind: Kind): boolean => kind.group === group && kind.plural === plural;
  if (access === "any") {
    const found = await client.resolve(`${plural}.${version}.${group}`);
    if (names(found)) return found;
    throw refusal(404, "NotFound", "the server could not find the requested resource");
  }
  const declared = access.filter((each) => names(each.kind) && each.subresource === subresource);
  const { kind } = declared.find(({ verbs }) => !verbs || verbs.includes(verb)) ?? {};
  if (kind) return describeKind({ apiVersion, kind: kind.kind, plural, namespaced: kind.namespaced });
  const what = `${resourceName({ group, plural })}${subresource ? `/${subresource}` : ""}`;
  throw refusal(
    403,
    "Forbidden",
    declared.length > 0
      ? `The operator may not ${verb} ${what}: declare that in its setpoint.yaml.`
      : `The operator has not declared ${what}: add the kind to its setpoint.yaml.`,
  );
}
