// Each request becomes the typed call that an author would make, so that the runtime's hooks understand it.
import type { Client, DeleteOptions, SelectOptions, WatchEvent, WriteOptions } from "../../client/api.ts";
import type { Target } from "../../client/target.ts";
import { isRecord, type KubeObject, type ObjectMeta } from "../../wire/object.ts";
import { type GatewayRequest, refusal } from "./request.ts";
import { parseSelector } from "./selector.ts";

type Query = Target["query"];

/** These need a connection of their own. */
const TUNNELS = ["exec", "attach", "portforward", "proxy"];

export function isTrue(parameter: string | undefined): boolean {
  return parameter !== undefined && !/^(false|0)$/i.test(parameter);
}

/** Sends a request other than a watch, and gives the reply. */
export async function forward(client: Client, request: GatewayRequest, query: Query): Promise<unknown> {
  const { verb, kind, namespace, name = "", subresource, patchType, dryRun } = request;
  const body = request.body as { readonly metadata: ObjectMeta };
  const options: WriteOptions = {
    namespace,
    dryRun,
    subresource,
    fieldManager: query.fieldManager,
    fieldValidation: query.fieldValidation as WriteOptions["fieldValidation"],
  };
  if (subresource && TUNNELS.includes(subresource)) {
    const message = `The operator cannot pass on ${subresource}: run the command in a Job.`;
    throw refusal(405, "MethodNotAllowed", message);
  }
  if (patchType === "apply") {
    if (body?.metadata?.name !== name) throw nameMismatch();
    const applying = { ...options, force: isTrue(query.force) };
    // A subresource's body, such as a Scale, is of another kind.
    const { apiVersion, kind: sent } = subresource ? (body as KubeObject) : kind;
    return client.apply({ ...kind, apiVersion, kind: sent }, body, applying);
  }
  if (verb === "patch") return client.patch(kind, name, body, { ...options, type: patchType });
  if (subresource === "log") return client.logs(name, { ...query, namespace });
  if (subresource) {
    if (verb !== "get" && verb !== "create" && verb !== "update")
      throw refusal(405, "MethodNotAllowed", `There is no ${verb} of ${subresource}.`);
    return client.subresource(kind, name, subresource, { ...options, verb, body });
  }
  if (verb === "get") return client.get(kind, name, { namespace });
  if (verb === "create") return client.create(kind, body, options);
  if (verb === "update") {
    if (body?.metadata?.name !== name) throw nameMismatch();
    return client.update(kind, body, options);
  }
  if (verb === "list") {
    const { items, resourceVersion } = await client.list(kind, selection(request, query));
    return { apiVersion: kind.apiVersion, kind: `${kind.kind}List`, metadata: { resourceVersion }, items };
  }
  let reply: unknown;
  const deleting = client.derive({ afterAttempt: (_, attempt) => void (reply = attempt.reply) });
  const how = { ...deletion(request, query), namespace, dryRun };
  if (verb === "delete") await deleting.delete(kind, name, how);
  else await deleting.deleteAll(kind, { ...selection(request, query), ...how });
  return reply;
}

/** Runs a watch, and gives each event as the server would write it. */
export function forwardWatch(
  client: Client,
  request: GatewayRequest,
  query: Query,
  { open, event }: { readonly open: () => void; readonly event: (event: object) => void },
): Promise<void> {
  const { apiVersion, kind } = request.kind;
  const sendInitialEvents = isTrue(query.sendInitialEvents);
  const options = { resourceVersion: query.resourceVersion, sendInitialEvents, onOpen: open };
  const pass = (seen: WatchEvent<unknown>): void => {
    if (seen.type !== "BOOKMARK") return event(seen);
    if (!isTrue(query.allowWatchBookmarks)) return;
    const annotations = seen.initialEventsEnd ? { "k8s.io/initial-events-end": "true" } : undefined;
    const metadata = { resourceVersion: seen.resourceVersion, annotations };
    event({ type: seen.type, object: { apiVersion, kind, metadata } });
  };
  return client.watch(request.kind, { ...selection(request, query), ...options }, pass);
}

function selection({ namespace, name }: GatewayRequest, query: Query): SelectOptions {
  return {
    namespace,
    allNamespaces: namespace === undefined,
    labels: { matchExpressions: parseSelector(query.labelSelector ?? "") },
    fields: name ? `metadata.name=${name}` : query.fieldSelector,
  };
}

function deletion({ body }: GatewayRequest, query: Query): DeleteOptions {
  // As the server does, it takes the query only when there is no body.
  const given: Readonly<Record<string, unknown>> = isRecord(body) ? body : query;
  const { preconditions, propagationPolicy, gracePeriodSeconds: grace, orphanDependents } = given;
  const orphans =
    orphanDependents === true || (typeof orphanDependents === "string" && isTrue(orphanDependents));
  return {
    preconditions,
    propagationPolicy: propagationPolicy ?? (orphans ? "Orphan" : undefined),
    gracePeriodSeconds: grace === undefined || grace === null ? undefined : Number(grace),
  } as DeleteOptions;
}

function nameMismatch(): Error {
  return refusal(400, "BadRequest", "The name in the object is not the name in the request's path.");
}
