import type { IncomingHttpHeaders, IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import type { Http2ServerRequest, Http2ServerResponse } from "node:http2";
import { buffer } from "node:stream/consumers";
import { parseTarget } from "../../client/target.ts";
import { parseJson, stringifyJson } from "../../wire/json.ts";
import type { KubeObject } from "../../wire/object.ts";
import type { Connections } from "./connections.ts";
import { protobufName } from "./protobuf.ts";
import { Reply } from "./reply.ts";
import { isWrite, type ProxiedRequest } from "./request.ts";
import type { Rules } from "./rules.ts";
import type { Upstream } from "./upstream.ts";
import { WatchRelay } from "./watch.ts";

/** Where a request goes instead. The query is added to its own. */
export type Detour = Partial<Pick<ProxiedRequest, "path" | "query">>;

/** Follows each request. `before` and `after` hold it up, and a rule that they add applies to it. */
export interface Tap {
  before(request: ProxiedRequest): Promise<Detour | undefined>;
  /** The server has answered. The `reply` to a write or a refusal is given, as JSON whatever was asked for. */
  after(request: ProxiedRequest, reply: unknown): Promise<void>;
  /** It is over, with or without an answer. */
  done(request: ProxiedRequest): void;
}

export interface Parts {
  /** The tap for a request that arrives now. */
  readonly tap?: () => Tap | undefined;
  readonly rules: Rules;
  readonly upstream: Upstream;
  readonly connections: Connections;
  readonly log: ProxiedRequest[];
  readonly watches: Set<WatchRelay>;
}

type Entry = { -readonly [Key in keyof ProxiedRequest]: ProxiedRequest[Key] };

const HOP_BY_HOP =
  /^(:.*|host|connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|http2-settings|expect|content-length)$/;

/** Serves one request, with whatever faults the rules call for. It rejects only if a rule's own function throws. */
export async function exchange(
  parts: Parts,
  incoming: Http2ServerRequest | IncomingMessage,
  response: Http2ServerResponse | ServerResponse,
): Promise<void> {
  const reply = new Reply(response);
  const connection = parts.connections.idOf(incoming.socket.remotePort);
  const bytes = await buffer(incoming).catch(() => undefined);
  if (!bytes || incoming.aborted) return;
  const { method = "GET", url = "/" } = incoming;
  const { authorization, ...headers } = endToEnd(incoming.headers);
  const request: Entry = {
    method,
    ...parseTarget(method, url),
    headers,
    time: Date.now(),
    connection,
    open: true,
  };
  if (bytes.length > 0) request.body = decode(bytes);
  if (request.verb === "create")
    request.name ??= (request.body as KubeObject | null | undefined)?.metadata?.name ?? protobufName(bytes);
  parts.log.push(request);
  void reply.closed.then(() => {
    request.open = false;
  });
  const tap = parts.tap?.();
  try {
    const { path = request.path, query: added } = (await tap?.before(request)) ?? {};
    if (await stopsEarly(parts, request, reply)) return;
    const rewrite = parts.rules.take("rewriteQuery", request);
    const asked = { ...request.query, ...added };
    const query =
      rewrite || added ? `?${queryText(rewrite?.fault(asked) ?? asked)}` : url.slice(request.path.length);
    const answer = await parts.upstream
      .send({
        method,
        path: path + query,
        headers: { ...readable(headers, Boolean(tap && request.verb)), ...repeated(incoming.rawHeaders) },
        authorization,
        body: bytes,
      })
      .catch(() => undefined);
    if (!answer) return await reply.cut();
    request.code = answer.statusCode;
    answer.on("error", () => {});
    const wanted = tap && (isWrite(request) || Number(answer.statusCode) >= 400);
    const body = wanted ? await buffer(answer).catch(() => null) : undefined;
    if (body === null) return await reply.cut();
    void reply.closed.then(() => answer.complete || answer.destroy());
    await tap?.after(request, body && decode(body));
    await passOn(parts, request, answer, reply, body);
  } catch (error) {
    await reply.cut();
    throw error;
  } finally {
    tap?.done(request);
  }
}

/** Applies the rules that act before the server sees the request. */
async function stopsEarly(parts: Parts, request: Entry, reply: Reply): Promise<boolean> {
  // A held write lands on release even if its caller has given up, as one delayed in a network does.
  await parts.rules.take("holdRequest", request)?.released;
  const reset = parts.rules.take("reset", request);
  if (reset) {
    await cut(parts, request, reply, reset.fault);
    return true;
  }
  const refusal = parts.rules.take("refuse", request)?.fault;
  if (!refusal) return false;
  request.code = refusal.code;
  reply.head(refusal.code, refusal.headers);
  await reply.write(Buffer.from(refusal.body));
  await reply.end();
  return true;
}

async function passOn(
  parts: Parts,
  request: Entry,
  answer: IncomingMessage,
  reply: Reply,
  body: Buffer | undefined,
): Promise<void> {
  const { rules } = parts;
  await rules.take("holdReply", request)?.released;
  const lose = rules.take("loseReply", request);
  if (lose) return cut(parts, request, reply, lose.fault);
  const headers: OutgoingHttpHeaders = endToEnd(answer.headers);
  const warnings = [...(answer.headersDistinct.warning ?? [])];
  const warn = rules.take("warn", request);
  if (warn) warnings.push(`299 - "${Buffer.from(warn.fault.replace(/["\\]/g, "\\$&")).toString("latin1")}"`);
  if (warnings.length > 0) Object.assign(headers, { warning: warnings });
  reply.head(answer.statusCode ?? 502, headers);

  if (request.verb === "watch" && answer.statusCode === 200) {
    const watch = new WatchRelay(request, reply, rules);
    parts.watches.add(watch);
    return watch.relay(answer).finally(() => parts.watches.delete(watch));
  }
  reply.chunkSize = rules.take("splitChunks", request)?.fault.bytes ?? reply.chunkSize;
  const rewrite = rules.take("rewriteReply", request);
  const whole = body ?? (rewrite && (await buffer(answer).catch(() => undefined)));
  if (rewrite && !whole) return reply.cut();
  const chunks = whole
    ? [rewrite ? encode(rewrite.fault(decode(whole) as never)) : whole]
    : (answer as AsyncIterable<Buffer>);
  const cutAt = rules.take("cutReply", request)?.fault.afterBytes;
  let left = cutAt ?? Number.POSITIVE_INFINITY;
  try {
    for await (const chunk of chunks) {
      await reply.write(chunk.subarray(0, left));
      left -= chunk.length;
      if (left <= 0) break;
    }
  } catch {
    return reply.cut();
  }
  return cutAt === undefined ? reply.end() : reply.cut();
}

async function cut(
  parts: Parts,
  request: Entry,
  reply: Reply,
  { connection }: { connection: boolean },
): Promise<void> {
  if (connection) parts.connections.reset(request.connection);
  else await reply.cut();
}

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));
}

/** Asks for a reply that rules can read: uncompressed, and JSON if the caller accepts it or `always`. */
function readable({ accept, ...headers }: IncomingHttpHeaders, always: boolean): OutgoingHttpHeaders {
  const kept = accept?.split(",").filter((type) => !/vnd\.kubernetes\.protobuf|cbor/.test(type));
  return {
    ...headers,
    "accept-encoding": "identity",
    ...(accept && { accept: kept?.join(",").trim() || (always ? "application/json" : accept) }),
  };
}

/** Node joins a repeated header with commas, which the server would read as the name of one group. */
function repeated(raw: readonly string[]): OutgoingHttpHeaders {
  const headers: Record<string, string[]> = {};
  for (let at = 0; at < raw.length; at += 2) {
    const [name, value] = [raw[at]?.toLowerCase() ?? "", raw[at + 1] ?? ""];
    if (name.startsWith("impersonate-")) headers[name] = [...(headers[name] ?? []), value];
  }
  return headers;
}

function queryText(query: Readonly<Record<string, string | undefined>>): string {
  return new URLSearchParams(
    Object.entries(query).filter((entry): entry is [string, string] => entry[1] !== undefined),
  ).toString();
}

function decode(bytes: Buffer): unknown {
  try {
    return parseJson(bytes.toString());
  } catch {
    return bytes.toString();
  }
}

function encode(body: unknown): Buffer {
  return Buffer.from(typeof body === "string" ? body : stringifyJson(body));
}
