import { lookup } from "node:dns";
import { once } from "node:events";
import { type IncomingMessage, request as plainRequest } from "node:http";
import { connect, isIP, type LookupFunction, type Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import { connect as connectTls } from "node:tls";
import { hostOf, portOf, proxyFromEnvironment } from "../../client/address.ts";
import type { Environment } from "../../client/environment.ts";
import { openTunnel } from "../../client/transport/tunnel.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { oneLine } from "../../wire/text.ts";
import type { Bytes } from "./content.ts";

export interface Call {
  readonly method: "GET" | "HEAD" | "POST" | "PUT";
  readonly url: URL;
  readonly headers?: Readonly<Record<string, string | number>>;
  /** Called again if the request is repeated. */
  readonly body?: () => Bytes;
}

export interface Network {
  readonly env: Environment;
  /** How long a server may be silent. */
  readonly silenceMs: number;
  readonly signal: AbortSignal | undefined;
  /** Throws for an IP address that must not be connected to. */
  readonly guard?: ((address: string) => void) | undefined;
}

/** No answer came, or it broke off. */
export class Unreachable extends SetpointError {
  readonly code: string;
  readonly reason: string;

  constructor(url: URL, cause: unknown) {
    const { code = "", reason } = cause as { code?: string; reason?: string };
    const remedy = /CERT|SIGNATURE|INVALID_CA/.test(code)
      ? "name its certificate authority's file in NODE_EXTRA_CA_CERTS"
      : NOT_TLS.test(code)
        ? "it does not speak TLS, so name it with --insecure-registry if you trust the network"
        : "check its name, the network and HTTPS_PROXY";
    const said = oneLine(reason ?? messageOf(cause), 120);
    super(`Cannot reach the registry at ${url.host} (${said}): ${remedy}.`);
    this.reason = said;
    this.code = code;
  }
}

export const NOT_TLS = /WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG|EPROTO/;

export function isLoopback(url: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
}

/** One request, on a connection of its own: an image takes few, and they are large. */
export async function send({ method, url, headers, body }: Call, network: Network): Promise<IncomingMessage> {
  try {
    const socket = await dial(url, network);
    return await new Promise((resolve, reject) => {
      const options = { method, headers: { host: url.host, "user-agent": "setpoint", ...headers } };
      const request = plainRequest({
        ...options,
        path: url.pathname + url.search,
        createConnection: () => socket,
      });
      request.on("response", resolve).on("error", reject);
      async function* content(): AsyncGenerator<Uint8Array> {
        try {
          yield* body?.() ?? [];
        } catch (error) {
          // Before the request fails for it, with a vaguer reason.
          reject(error as Error);
          throw error;
        }
      }
      pipeline(content, request).catch(reject);
    });
  } catch (error) {
    network.signal?.throwIfAborted();
    throw error instanceof SetpointError ? error : new Unreachable(url, error);
  }
}

/** The answer's bytes, with a break in them explained. */
export async function* bodyOf(response: IncomingMessage, url: URL): AsyncGenerator<Uint8Array> {
  try {
    yield* response;
  } catch (error) {
    throw new Unreachable(url, error);
  }
}

async function dial(url: URL, { env, silenceMs, signal, guard }: Network): Promise<Socket> {
  const setting = isLoopback(url) ? undefined : proxyFromEnvironment(url, env);
  const proxy = setting ? new URL(setting) : undefined;
  const open = async (socket: Socket, event: string): Promise<Socket> => {
    socket.on("error", () => {});
    socket.setTimeout(silenceMs, () => socket.destroy(new Error(`no answer in ${silenceMs / 1000} s`)));
    await once(socket, event);
    return socket;
  };
  const secure = async (socket: Socket, peer: URL): Promise<Socket> => {
    if (peer.protocol !== "https:") return socket;
    const host = hostOf(peer);
    const options = { socket: socket.setTimeout(0), host, servername: isIP(host) ? undefined : host };
    return open(connectTls(options), "secureConnect");
  };
  const first = proxy ?? url;
  const address = { host: hostOf(first), port: portOf(first), autoSelectFamilyAttemptTimeout: 2000, signal };
  if (isIP(hostOf(url))) guard?.(hostOf(url));
  const checked = guard && !proxy ? { ...address, lookup: guarded(guard) } : address;
  const wire = await open(connect(checked), "connect");
  try {
    const socket = await secure(wire, first);
    if (!proxy) return socket;
    await openTunnel(socket, proxy, url);
    return await secure(socket, url);
  } catch (error) {
    wire.destroy();
    throw error;
  }
}

/** Checks the very addresses that the socket will use, so a name cannot change its answer in between. */
function guarded(guard: (address: string) => void): LookupFunction {
  return (host, options, done) =>
    lookup(host, options, (error, found, family) => {
      try {
        if (!error) for (const each of [found].flat()) guard(typeof each === "string" ? each : each.address);
      } catch (refusal) {
        return done(refusal as Error, "");
      }
      done(error, found, family);
    });
}
