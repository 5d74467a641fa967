import type { IncomingHttpHeaders, OutgoingHttpHeaders } from "node:http";
import { messageOf } from "../wire/errors.ts";
import { parseJson } from "../wire/json.ts";
import { oneLine } from "../wire/text.ts";
import { serverUrl } from "./address.ts";
import type { Call } from "./api.ts";
import { type ClusterConfig, sourceOf } from "./cluster-config.ts";
import { type Credential, Credentials } from "./credentials.ts";
import { type ApiError, ConnectionError } from "./errors.ts";
import { exchange, isSuccess, MAX_REPLY_MIB, type Outcome, type Plan, type Sink } from "./exchange.ts";
import { describe, refusal } from "./refusals.ts";
import { type Scope, signalsOf } from "./scope.ts";
import type { Connection } from "./transport/connection.ts";
import type { Destination } from "./transport/dial.ts";
import { Pool } from "./transport/pool.ts";
import { pause, type Timing, unlessAborted } from "./waiting.ts";

/** How to run one attempt at a watch, which depends on the protocol. */
export interface Stream extends Omit<Plan, "signals"> {
  readonly path: string;
  readonly sink: Sink;
}

export interface Request {
  readonly call: Call;
  readonly headers: OutgoingHttpHeaders;
  readonly body?: string;
  readonly signal?: AbortSignal;
  readonly bytes?: boolean;
  /** Checks and completes a parsed reply; `undefined` rejects it. Without this, a reply may be any text. */
  decode?(reply: unknown): unknown;
  readonly stream?: (multiplexed: boolean) => Stream;
}

export interface Apart extends Pick<Credential, "tls"> {
  readonly destination: Destination;
  readonly prefix: string;
  readonly headers: OutgoingHttpHeaders;
  /** Call after a 401. Says whether another try may have new credentials. */
  renew(): boolean;
}

const MAX_RETRIES = 10;
const MAX_RETRIES_AFTER_RESET = 3;
const MAX_RETRY_AFTER_SECONDS = 60;
/** The same request would fail again: the caller has to act on these. */
const LASTING_CAUSES = ["ResourceVersionTooLarge", "DisruptionBudget"];

/** Sends requests to one server, with credentials, hooks and the retries that are safe. */
export class Sender {
  readonly config: ClusterConfig;
  readonly timing: Timing;
  readonly #closing = new AbortController();
  readonly #credentials: Credentials;
  readonly #destination: Destination;
  readonly #pool: Pool;
  readonly #prefix: string;
  readonly #userAgent: string;

  constructor(config: ClusterConfig, timing: Timing, userAgent: string) {
    const server = serverUrl(config.server, sourceOf(config));
    const closed = this.#closing.signal;
    this.config = config;
    this.timing = timing;
    this.#credentials = new Credentials(config, timing, closed);
    this.#destination = { config, server, timing, closed };
    this.#pool = new Pool(this.#destination);
    this.#prefix = server.pathname.replace(/\/+$/, "");
    this.#userAgent = userAgent;
  }

  close(): void {
    this.#closing.abort(new ConnectionError("The client is closed: connect again to send more requests."));
  }

  async send(scope: Scope, request: Request): Promise<unknown> {
    const signals = signalsOf(scope, request.signal);
    const closed = this.#closing.signal;
    let renewed = false;
    let resets = 0;
    for (let retries = 0; ; retries++) {
      let credential = this.#credentials.current;
      let connection: Connection | undefined;
      for (;;) {
        for (const signal of signals) signal.throwIfAborted();
        closed.throwIfAborted();
        connection = credential && this.#pool.take(credential.tls);
        if (credential && connection) break;
        credential = await this.#prepare(credential, scope, request.call, signals);
      }
      const [outcome, reply] = await this.#attempt(scope, request, signals, connection, credential);
      if (outcome.ended === "thrown") throw outcome.thrown;

      let waitMs: number | undefined;
      let error: Error;
      if (outcome.ended !== "whole") {
        closed.throwIfAborted();
        this.#distrust(connection, outcome, request);
        error = this.#interruption(outcome, request.call);
        if (outcome.ended === "refused") waitMs = retries * 50;
        else if (canRepeat(outcome, request) && resets < MAX_RETRIES_AFTER_RESET) waitMs = resets++ * 200;
      } else if (isSuccess(outcome.code)) {
        if (reply !== undefined || request.stream) return reply;
        throw this.#unreadable(outcome.body, request.call);
      } else {
        const refused = refusal(outcome.code, outcome.body, request.call, this.config);
        error = refused;
        waitMs = retryAfterMs(refused, outcome.headers, request.call);
        if (refused.code === 401 && this.#credentials.refused(credential) && !renewed) {
          renewed = true;
          waitMs = 0;
        }
      }
      if (waitMs === undefined || retries >= MAX_RETRIES) throw error;
      if (waitMs > 0) await pause(waitMs, [...signals, closed]);
    }
  }

  /** What a request needs that cannot share a connection, such as a WebSocket. */
  async apart(signals: readonly AbortSignal[]): Promise<Apart> {
    const credential = this.#credentials.current ?? (await unlessAborted(this.#credentials.load(), signals));
    const { authorization, tls } = credential;
    return {
      destination: this.#destination,
      tls,
      prefix: this.#prefix,
      headers: { "user-agent": this.#userAgent, ...(authorization && { authorization }) },
      renew: () => this.#credentials.refused(credential),
    };
  }

  /** Keeps later requests off a connection that failed, and off those that probably share its fate. */
  #distrust(connection: Connection, { ended }: Outcome, { stream }: Request): void {
    if (ended === "timeout") connection.retire();
    if (!connection.multiplexed || ended === "silent") this.#pool.dropIdle();
    if (!connection.multiplexed && ended === "timeout" && stream) this.#pool.dropUnproven();
  }

  /** Takes one step towards being able to send: first a credential, then a connection. */
  async #prepare(
    credential: Credential | undefined,
    scope: Scope,
    call: Call,
    signals: readonly AbortSignal[],
  ): Promise<Credential> {
    if (!credential) return unlessAborted(this.#credentials.load(), signals);
    const started = performance.now();
    try {
      await unlessAborted(this.#pool.grow(credential.tls), signals);
      return this.#credentials.current ?? credential;
    } catch (error) {
      if (!(error instanceof ConnectionError)) throw error;
      // The CA may have been replaced.
      this.#credentials.doubt();
      const attempt = { milliseconds: performance.now() - started };
      // Failing to connect is an attempt too, and hooks see the two ends of each.
      for (const hooks of scope.hooks) hooks.beforeSend?.(call);
      for (const hooks of scope.hooks) hooks.afterAttempt?.(call, attempt);
      throw error;
    }
  }

  async #attempt(
    scope: Scope,
    request: Request,
    signals: readonly AbortSignal[],
    connection: Connection,
    { authorization }: Credential,
  ): Promise<[Outcome, reply: unknown]> {
    const { body } = request;
    const stream = request.stream?.(connection.multiplexed);
    const call = stream ? { ...request.call, path: stream.path } : request.call;
    const headers = { "user-agent": this.#userAgent, ...request.headers, ...scope.impersonation };
    const sent: OutgoingHttpHeaders = headers;
    if (authorization) sent.authorization = authorization;
    if (body !== undefined) sent["content-length"] = Buffer.byteLength(body);

    for (const hooks of scope.hooks) hooks.beforeSend?.(call);
    for (const hooks of scope.hooks) {
      const added = hooks.headersFor?.(call);
      for (const name in added) sent[name.toLowerCase()] ??= added[name];
    }
    const started = performance.now();
    const report = (code: number | undefined, { warning }: IncomingHttpHeaders, reply?: unknown): void => {
      const attempt = { code, milliseconds: performance.now() - started, reply };
      for (const hooks of scope.hooks) hooks.afterAttempt?.(call, attempt);
      if (!warning) return;
      for (const text of warningsIn(warning)) for (const hooks of scope.hooks) hooks.onWarning?.(text, call);
    };
    const plan: Plan = stream
      ? { ...stream, signals, sink: reporting(stream.sink, report) }
      : { signals, quietMs: this.timing.requestMs, binary: request.bytes };
    const outgoing = { method: call.method, path: this.#prefix + call.path, headers, body };
    const outcome = await exchange(connection, outgoing, plan);

    if (stream && isSuccess(outcome.code)) return [outcome, undefined];
    const whole = outcome.ended === "whole";
    const reply = whole && isSuccess(outcome.code) ? decode(outcome, request) : undefined;
    const answered = whole && (reply !== undefined || !isSuccess(outcome.code));
    report(answered ? outcome.code : undefined, outcome.headers, reply);
    return [outcome, reply];
  }

  #interruption({ ended, cause }: Outcome & { cause?: unknown }, call: Call): ConnectionError {
    const { server } = this.config;
    const what = describe(call);
    if (ended === "oversized") {
      return new ConnectionError(
        `The answer to ${what} is over ${MAX_REPLY_MIB} MiB: ask for less at a time.`,
      );
    }
    const problem = {
      refused: `${server} keeps turning away ${what}`,
      timeout: `${server} did not answer ${what} in time`,
      silent: `The connection to ${server} went silent during ${what}`,
      reset: `The connection to ${server} broke during ${what}${cause ? ` (${oneLine(messageOf(cause))})` : ""}`,
    }[ended as "reset"];
    const remedy =
      call.method === "GET" || ended === "refused"
        ? "check the cluster and the network, then try again"
        : "the write may have landed, so read the object before trying again";
    return new ConnectionError(`${problem}: ${remedy}.`, { cause });
  }

  #unreadable(body: string, call: Call): ConnectionError {
    // The body is not shown: it may be half of a Secret.
    const what = body.trimStart().startsWith("<") ? "a web page" : "not what an API server sends";
    return new ConnectionError(
      `The answer of ${this.config.server} to ${describe(call)} is ${what}: check the server in ${sourceOf(this.config)}, and any proxy before it.`,
    );
  }
}

function reporting(sink: Sink, report: (code: number, headers: IncomingHttpHeaders) => void): Sink {
  return {
    open(code, headers): void {
      report(code, headers);
      sink.open(code, headers);
    },
    data: (chunk, wanted) => sink.data(chunk, wanted),
  };
}

function decode({ body, headers }: Outcome & { body: string }, request: Request): unknown {
  if (request.bytes) return Buffer.from(body, "latin1");
  if (
    !request.decode &&
    !(body && /^application\/([^;]*\+)?json\s*(;|$)/.test(headers["content-type"] ?? ""))
  ) {
    return body;
  }
  try {
    const reply = parseJson(body);
    return request.decode ? request.decode(reply) : reply;
  } catch {
    return undefined;
  }
}

/** Only a read is repeated. A watch that began, or has already waited out a dead connection, is the caller's. */
function canRepeat({ ended, code }: Outcome, { call, stream }: Request): boolean {
  if (call.method !== "GET") return false;
  return stream ? ended === "reset" && !isSuccess(code) : ended === "reset" || ended === "silent";
}

function retryAfterMs(
  { code, status }: ApiError,
  headers: IncomingHttpHeaders,
  call: Call,
): number | undefined {
  const seconds = /^\d+$/.test(headers["retry-after"] ?? "") ? Number(headers["retry-after"]) : undefined;
  if (seconds === undefined || seconds > MAX_RETRY_AFTER_SECONDS || (code !== 429 && code < 500))
    return undefined;
  // A gateway that lost the server, or gave up waiting for it, cannot know whether the write landed.
  if ((code === 502 || code === 504) && call.method !== "GET") return undefined;
  if (status.details?.causes?.some(({ reason = "" }) => LASTING_CAUSES.includes(reason))) return undefined;
  // Jitter keeps the clients that were turned away together from returning together.
  return seconds * 1000 * (1 + Math.random() / 10);
}

function warningsIn(header: string): string[] {
  const text = Buffer.from(header, "latin1").toString();
  return [...text.matchAll(/(\d{3}) \S+ "((?:[^"\\]|\\.)*)"/g)]
    .filter(([, code]) => code === "299")
    .map(([, , quoted = ""]) => oneLine(quoted.replace(/\\(.)/g, "$1"), 4096));
}
