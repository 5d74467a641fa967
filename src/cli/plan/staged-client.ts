import type {
  Attempt,
  Call,
  Client,
  Derivation,
  GetOptions,
  ListOptions,
  ObjectList,
} from "../../client/api.ts";
import { ApiError, isApiError } from "../../client/errors.ts";
import { type Kind, resourceName } from "../../schema/kind.ts";
import { SetpointError } from "../../wire/errors.ts";
import type { Stored } from "../../wire/object.ts";
import { requirementsOf, satisfies } from "../../wire/selector.ts";
import type { Stage } from "./stage.ts";

/** The server passes these on to a Pod, Service or Node, which knows nothing of dry runs. */
const TUNNEL = /\/(?:pods|services|nodes)\/+[^/]+\/+(proxy|exec|attach|portforward)(?:\/|$)/;

/** A client that can change nothing: each write is a dry run, and what cannot be one is refused. */
export function harmlessClient(client: Client): Client {
  return client.derive({
    dryRun: true,
    beforeSend({ method, path }): void {
      const [route = ""] = path.split("?", 1);
      const tunnel = TUNNEL.exec(
        route.replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16))),
      )?.[1];
      const reading = method === "GET" || method === "HEAD";
      if (
        reading
          ? tunnel === undefined || tunnel === "proxy"
          : tunnel === undefined && /^\/apis?\//.test(route)
      )
        return;
      throw new SetpointError(
        `${method} ${route} has no dry run, so plan does not send it: put it in ctx.effect.`,
      );
    },
  });
}

/** A harmless client whose reads and writes find what its earlier writes would have done. */
export function stagedClient(harmless: Client, stage: Stage): Client {
  const noting = harmless.derive({
    afterAttempt(call, { code = 500, reply }): void {
      if (call.dryRun && code < 300) stage.take(call, code, reply);
    },
  });
  return wrapped(noting, stage, []);
}

/** `hooks` are those of the reconcile, which must hear of an imagined reply as of a real one. */
function wrapped(inner: Client, stage: Stage, hooks: readonly Derivation[]): Client {
  const tolerant = async (send: (client: Client) => Promise<unknown>): Promise<unknown> => {
    let call: Call | undefined;
    try {
      return await send(inner.derive({ beforeSend: (sent) => void (call = sent) }));
    } catch (error) {
      const imagined = call && stage.imagine(call, error);
      if (!call || !imagined) throw error;
      const attempt: Attempt = { code: 200, milliseconds: 0, reply: imagined.reply };
      for (const hook of hooks) hook.afterAttempt?.(call, attempt);
      return imagined.reply;
    }
  };
  const unlessComing = (kind: Kind) => (error: unknown) => {
    if (isApiError(error, "KindNotFound") && stage.willServe(kind)) return undefined;
    throw error;
  };
  // The server is asked even when its answer is replaced, so that tenancy and RBAC still apply.
  const find = async (kind: Kind, name: string, options?: GetOptions): Promise<Stored | undefined> => {
    const real = await inner.find(kind, name, options).catch(unlessComing(kind));
    const staged = stage.find(kind, { name, namespace: options?.namespace ?? inner.namespace });
    return staged ? structuredClone(staged.object) : real;
  };
  const get = async (kind: Kind, name: string, options?: GetOptions): Promise<Stored> => {
    const found = await find(kind, name, options);
    if (found) return found;
    throw new ApiError({
      code: 404,
      reason: "NotFound",
      message: `${resourceName(kind)} "${name}" not found`,
    });
  };
  const list = async (kind: Kind, options: ListOptions = {}): Promise<ObjectList<Stored>> => {
    const { items = [], resourceVersion = "" } =
      (await inner.list(kind, options).catch(unlessComing(kind))) ?? {};
    const { allNamespaces, namespace = inner.namespace, labels, fields } = options;
    const belongs = ({ metadata }: Stored): boolean =>
      (allNamespaces || !kind.namespaced || metadata.namespace === namespace) &&
      satisfies(metadata.labels, requirementsOf(labels)) &&
      // Only the server can judge a field selector.
      (!fields || items.some((item) => item.metadata.uid === metadata.uid));
    return { items: structuredClone(stage.overlay(kind, items, belongs)), resourceVersion };
  };
  const changed: Partial<Record<string | symbol, unknown>> = {
    find,
    get,
    list,
    derive: (derivation: Derivation) => wrapped(inner.derive(derivation), stage, [...hooks, derivation]),
  };
  for (const verb of ["create", "update", "apply", "patch", "delete", "applyObject"] as const) {
    changed[verb] = (...args: unknown[]) =>
      tolerant((client) => Reflect.apply(client[verb], client, args) as Promise<unknown>);
  }
  return new Proxy(inner, {
    get(target, name): unknown {
      const member: unknown = Reflect.get(target, name);
      if (Object.hasOwn(changed, name)) return changed[name];
      return typeof member === "function" ? member.bind(target) : member;
    },
  });
}
