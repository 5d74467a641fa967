import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { createWebSocketStream, WebSocket } from "ws";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import type { Call } from "../api.ts";
import { ConnectionError, isApiError } from "../errors.ts";
import { describe, refusal } from "../refusals.ts";
import { type Scope, signalsOf } from "../scope.ts";
import type { Apart, Sender } from "../sender.ts";
import { openSocket } from "../transport/dial.ts";
import { onAbort, unlessAborted } from "../waiting.ts";

/** A WebSocket in Kubernetes' channel protocol: the first byte of each message names its channel. */
export interface Channels {
  readonly protocol: string;
  /** Reads and writes whole messages. It fails with the reason of any signal that aborts. */
  readonly messages: Duplex;
}

export function message(channel: number, data: string | Uint8Array): Buffer {
  return Buffer.concat([Uint8Array.of(channel), Buffer.from(data)]);
}

export async function openChannels(
  sender: Sender,
  scope: Scope,
  call: Call,
  protocols: string[],
  signal: AbortSignal | undefined,
): Promise<Channels> {
  if (scope.dryRun) {
    throw new SetpointError(
      `There is no dry run of ${call.subresource}: in a reconcile, put it inside ctx.effect.`,
    );
  }
  const signals = signalsOf(scope, signal);
  for (let renewed = false; ; renewed = true) {
    const apart = await sender.apart(signals);
    try {
      return await attempt(apart, scope, call, protocols, [...signals, apart.destination.closed]);
    } catch (error) {
      if (!isApiError(error, 401) || !apart.renew() || renewed) throw error;
    }
  }
}

async function attempt(
  { destination, tls, prefix, headers }: Apart,
  scope: Scope,
  call: Call,
  protocols: string[],
  signals: readonly AbortSignal[],
): Promise<Channels> {
  const opening = openSocket(destination, tls, ["http/1.1"], async (socket) => socket);
  const started = performance.now();
  let socket: Socket | undefined;
  let code: number | undefined;
  try {
    socket = (await unlessAborted(opening, signals)).ref().setKeepAlive(true, destination.timing.silenceMs);
    for (const hooks of scope.hooks) hooks.beforeSend?.(call);
    const extra = scope.hooks.map((hooks) => hooks.headersFor?.(call));
    const web = new WebSocket(`ws://${destination.server.host}${prefix}${call.path}`, protocols, {
      createConnection: () => socket as Socket,
      headers: Object.assign({}, headers, scope.impersonation, ...extra),
      handshakeTimeout: destination.timing.requestMs,
      perMessageDeflate: false,
    });
    // Made at once, so that no early message is lost.
    const messages = createWebSocketStream(web, { readableObjectMode: true }).on("error", () => undefined);
    const opened = new Promise<IncomingMessage | undefined>((resolve, reject) => {
      web
        .once("open", () => resolve(undefined))
        .once("unexpected-response", (_request, reply) => resolve(reply));
      web.once("error", (error) => reject(broken(call, error)));
    });
    const refused = await unlessAborted(opened, signals);
    code = refused?.statusCode ?? 101;
    if (refused) throw refusal(code, await unlessAborted(text(refused), signals), call, destination.config);
    messages.once(
      "close",
      onAbort(signals, (reason) => void messages.destroy(reason as Error)),
    );
    return { protocol: web.protocol, messages };
  } catch (error) {
    void opening.then(
      (late) => late.destroy(),
      () => undefined,
    );
    throw error;
  } finally {
    const milliseconds = performance.now() - started;
    if (socket) for (const hooks of scope.hooks) hooks.afterAttempt?.(call, { code, milliseconds });
  }
}

export function broken(call: Call, cause: unknown): ConnectionError {
  const what = `${describe(call)} (${call.subresource})`;
  return new ConnectionError(`The connection broke during ${what}: ${messageOf(cause)}.`, { cause });
}
