import type { Verb } from "../../client/api.ts";
import type { Kind } from "../../schema/kind.ts";
import type { UnknownObject } from "../../wire/object.ts";

/** A request that reached the proxy. */
export interface ProxiedRequest {
  readonly method: string;
  /** Without the query. */
  readonly path: string;
  /** As RBAC names it. Absent, like the five fields below, for a path such as /version. */
  readonly verb?: Verb;
  readonly group?: string;
  readonly resource?: string;
  readonly subresource?: string;
  readonly namespace?: string;
  /** From the path or, for a create, the body. */
  readonly name?: string;
  readonly query: Readonly<Record<string, string>>;
  /** Without `authorization`. */
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  /** Parsed if it is JSON, and text otherwise. */
  readonly body?: unknown;
  /** When it arrived, as `Date.now()`. */
  readonly time: number;
  /** Its TCP connection, counted from 1. */
  readonly connection: number;
  /** The status code, once there is one: the server's, even if its reply is then lost, or a rule's. */
  readonly code?: number;
  /** Whether it is still waiting or streaming. */
  readonly open: boolean;
}

/** Which requests to pick. Every field that is given must match. */
export interface Match {
  /** "write" stands for create, update, patch, delete and deletecollection. */
  readonly verb?: Verb | "write" | readonly (Verb | "write")[];
  readonly kind?: Pick<Kind, "group" | "plural">;
  readonly group?: string;
  readonly resource?: string;
  /** "" picks requests for the object itself. */
  readonly subresource?: string;
  readonly namespace?: string;
  readonly name?: string;
  where?(request: ProxiedRequest): unknown;
}

/** One line of a watch. */
export interface ProxiedEvent {
  readonly type: string;
  readonly object: UnknownObject;
  /** Whether it belongs to a streaming list's initial events, their closing bookmark included. */
  readonly initial: boolean;
}

export function isWrite({ verb }: ProxiedRequest): boolean {
  return verb !== undefined && verb !== "get" && verb !== "list" && verb !== "watch";
}

export function matches(match: Match, request: ProxiedRequest): boolean {
  const { verb, kind, group = kind?.group, resource = kind?.plural, subresource, namespace, name } = match;
  const same = (wanted: string | undefined, actual: string | undefined): boolean =>
    wanted === undefined || wanted === actual;
  return (
    (verb === undefined ||
      [verb].flat().some((each) => (each === "write" ? isWrite(request) : each === request.verb))) &&
    same(group, request.group) &&
    same(resource, request.resource) &&
    same(subresource, request.subresource ?? "") &&
    same(namespace, request.namespace ?? "") &&
    same(name, request.name) &&
    (!match.where || Boolean(match.where(request)))
  );
}
