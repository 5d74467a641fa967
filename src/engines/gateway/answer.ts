import type { IncomingMessage, ServerResponse } from "node:http";
import type { Client } from "../../client/api.ts";
import { ApiError, ConnectionError, isApiError, type Status } from "../../client/errors.ts";
import { JSON_TYPE } from "../../client/replies.ts";
import type { Target } from "../../client/target.ts";
import { ReconcileError } from "../../runtime/outcome.ts";
import { messageOf } from "../../wire/errors.ts";
import { stringifyJson } from "../../wire/json.ts";
import { isRecord, type KubeObject } from "../../wire/object.ts";
import { readBody } from "./body.ts";
import { forward, forwardWatch } from "./forward.ts";
import { type GatewayOptions, type GatewayRequest, permittedKind, refusal } from "./request.ts";

const DESCRIPTIONS = /^\/(version|openapi(\/\w[\w.-]*)+|api(\/\w+)?|apis(\/\w[\w.-]*){0,2})\/?$/;

/** One request of the program, and what ends it early. */
export interface Exchange {
  readonly target: Target;
  readonly incoming: IncomingMessage;
  readonly outgoing: ServerResponse;
  /** Ends reads. A write that was sent is waited for, so that its caller hears of it. */
  readonly signal: AbortSignal;
  refused(message: string): void;
}

/** Answers one request. It never rejects. */
export async function answer(options: GatewayOptions, exchange: Exchange): Promise<void> {
  const { target, outgoing, signal } = exchange;
  try {
    if (target.verb) await answerAboutKind(options, exchange);
    else await describeServer(options.client.derive({ signal }), exchange);
  } catch (error) {
    const status = { ...statusOf(error), apiVersion: "v1", kind: "Status", status: "Failure", metadata: {} };
    if (error instanceof ReconcileError) exchange.refused(error.message);
    if (!outgoing.headersSent) send(outgoing, status.code, status);
    // A watch that broke just ends, and the program resumes it.
    else outgoing.end(isApiError(error) ? `${stringifyJson({ type: "ERROR", object: status })}\n` : "");
  }
}

async function describeServer(client: Client, { target, incoming, outgoing }: Exchange): Promise<void> {
  const { path, query } = target;
  if (incoming.method !== "GET" || !DESCRIPTIONS.test(path)) {
    throw refusal(403, "Forbidden", `The operator does not pass on ${incoming.method} ${path}.`);
  }
  const accept = incoming.headers.accept ?? JSON_TYPE;
  const asked = { path, query: { hash: query.hash }, headers: { accept } };
  if (path.startsWith("/openapi/")) {
    const bytes = await client.request<Buffer>({ ...asked, bytes: true });
    outgoing.writeHead(200, { "content-type": bytes[0] === 0x7b ? JSON_TYPE : "application/octet-stream" });
    return void outgoing.end(bytes);
  }
  const reply = await client.request<Partial<KubeObject>>({
    ...asked,
    headers: { accept: onlyJson(accept) },
  });
  // Go clients tell aggregated discovery by its content type.
  const [group, version] = String(reply.apiVersion).split("/");
  const shape = reply.kind === "APIGroupDiscoveryList" ? `;g=${group};v=${version};as=${reply.kind}` : "";
  send(outgoing, 200, reply, JSON_TYPE + shape);
}

function onlyJson(accept: string): string {
  return [...accept.split(",").filter((type) => type.trim().startsWith(JSON_TYPE)), JSON_TYPE].join();
}

async function answerAboutKind(options: GatewayOptions, exchange: Exchange): Promise<void> {
  const { outgoing, signal, target } = exchange;
  let request = await requestOf(options, exchange);
  const reading = exchange.incoming.method === "GET";
  if (request.verb === "watch") return watch(options.client, request, exchange);
  if (!reading && options.amend) request = { ...request, body: await options.amend(request) };
  signal.throwIfAborted();
  let code = 200;
  const client = options.client.derive({
    signal: reading ? signal : undefined,
    afterAttempt: (_, attempt) => void (code = attempt.code ?? code),
  });
  const reply = await forward(client, request, target.query);
  options.observe?.(request, reply);
  send(outgoing, code, reply);
}

async function requestOf(options: GatewayOptions, exchange: Exchange): Promise<GatewayRequest> {
  const { verb = "get", namespace, subresource, query } = exchange.target;
  const { body, patchType } = await readBody(exchange.incoming);
  const kind = await permittedKind(options, exchange.target).catch((error: unknown) => {
    if (isApiError(error, 403)) exchange.refused(error.message);
    throw error;
  });
  const spans = verb === "list" || verb === "watch";
  if (kind.namespaced ? !namespace && !spans : namespace) {
    throw refusal(404, "NotFound", "the server could not find the requested resource");
  }
  const sent = (isRecord(body) ? body : {}) as Partial<KubeObject> & { readonly dryRun?: unknown };
  const name = exchange.target.name ?? (verb === "create" ? sent.metadata?.name : undefined);
  const inBody = verb.startsWith("delete") && Array.isArray(sent.dryRun) && sent.dryRun.length > 0;
  return { verb, kind, namespace, name, subresource, patchType, dryRun: inBody || "dryRun" in query, body };
}

async function watch(client: Client, request: GatewayRequest, exchange: Exchange): Promise<void> {
  const { outgoing, target } = exchange;
  const seconds = Math.min(Number(target.query.timeoutSeconds), 86_400);
  const timer = seconds > 0 ? setTimeout(() => outgoing.end(), seconds * 1000) : undefined;
  const open = (): void => {
    if (!outgoing.headersSent) outgoing.writeHead(200, { "content-type": JSON_TYPE }).flushHeaders();
  };
  const event = (seen: object): void => {
    open();
    if (!outgoing.writableEnded) outgoing.write(`${stringifyJson(seen)}\n`);
  };
  try {
    await forwardWatch(client.derive({ signal: exchange.signal }), request, target.query, { open, event });
    outgoing.end();
  } finally {
    clearTimeout(timer);
  }
}

function statusOf(error: unknown): Status {
  if (error instanceof ApiError) {
    // Programs know a missing kind by the server's own reason.
    const reason = error.reason === "KindNotFound" ? "NotFound" : error.reason;
    return { ...error.status, reason, message: error.status.message ?? error.message };
  }
  const message = messageOf(error);
  if (error instanceof ConnectionError) return { code: 502, reason: "InternalError", message };
  return { code: 403, reason: "Forbidden", message };
}

export function send(outgoing: ServerResponse, code: number, reply: unknown, type: string = JSON_TYPE): void {
  const isText = typeof reply === "string";
  outgoing.writeHead(code, { "content-type": isText ? "text/plain" : type });
  outgoing.end(isText ? reply : stringifyJson(reply));
}
