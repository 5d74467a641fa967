import { once } from "node:events";
import { connect, isIP, type Socket } from "node:net";
import { checkServerIdentity, connect as connectTls, type SecureContext, TLSSocket } from "node:tls";
import { messageOf } from "../../wire/errors.ts";
import { oneLine } from "../../wire/text.ts";
import { hostOf, portOf, proxyUrl } from "../address.ts";
import { type ClusterConfig, sourceOf } from "../cluster-config.ts";
import { ConnectionError } from "../errors.ts";
import { Deadline, type Timing, unlessAborted } from "../waiting.ts";
import type { Connection } from "./connection.ts";
import { Http2Connection } from "./http2/connection.ts";

export interface Destination {
  readonly config: ClusterConfig;
  readonly server: URL;
  readonly timing: Timing;
  /** Fires when the client is closed. */
  readonly closed: AbortSignal;
}

/** Opens a connection, in the protocol that the server chooses. `onClose` hears when it has gone. */
export function dial(
  destination: Destination,
  tls: SecureContext,
  onClose: (connection: Connection) => void,
): Promise<Connection> {
  return openSocket(destination, tls, ["h2", "http/1.1"], async (socket) => {
    const connection = await speak(socket, destination);
    if (!connection.available) throw new Error("the server takes no requests");
    socket.on("close", () => onClose(connection));
    return connection;
  });
}

/** Opens a socket to the server, through any proxy. `greet` counts as part of connecting. */
export async function openSocket<T>(
  destination: Destination,
  tls: SecureContext,
  protocols: readonly string[],
  greet: (socket: Socket) => Promise<T>,
): Promise<T> {
  const { config, server, timing, closed } = destination;
  const proxy = config.proxy ? proxyUrl(config.proxy, sourceOf(config)) : undefined;
  const timeout = new AbortController();
  const deadline = new Deadline(timing.connectMs, () =>
    timeout.abort(new Error(`no answer in ${timing.connectMs / 1000} s`)),
  );
  const step = <T>(work: Promise<T>): Promise<T> => unlessAborted(work, [timeout.signal, closed]);
  const layers: Socket[] = [];
  const open = async (socket: Socket, event: string): Promise<Socket> => {
    // Errors reach whoever uses the socket; this covers the moments when nobody does.
    layers.push(socket.on("error", () => {}).unref());
    await step(once(socket, event));
    return socket;
  };
  let atProxy = proxy;
  try {
    const first = proxy ?? server;
    const address = { host: hostOf(first), port: portOf(first), noDelay: true, autoSelectFamily: true };
    // Node gives each address of a name only 250 ms by default, which a distant server misses.
    let socket = await open(connect({ ...address, autoSelectFamilyAttemptTimeout: 2000 }), "connect");
    if (proxy?.protocol === "https:") socket = await open(secure(socket, hostOf(proxy)), "secureConnect");
    if (proxy) await step((await import("./tunnel.ts")).openTunnel(socket, proxy, server));
    atProxy = undefined;
    if (server.protocol === "https:") {
      // With no buffer, pausing the socket stops its system calls too.
      const options = { secureContext: tls, ALPNProtocols: protocols, highWaterMark: 1 };
      const name = config.tlsServerName ?? hostOf(server);
      socket = await open(secure(socket, name, config.insecure, options), "secureConnect");
    }
    return await step(greet(socket));
  } catch (error) {
    for (const socket of layers.reverse()) socket.destroy();
    closed.throwIfAborted();
    throw new ConnectionError(explain(error, destination, atProxy), { cause: error });
  } finally {
    deadline.cancel();
  }
}

function secure(socket: Socket, name: string, insecure: boolean = false, options: object = {}): TLSSocket {
  return connectTls({
    ...options,
    socket,
    servername: isIP(name) ? undefined : name,
    rejectUnauthorized: !insecure,
    checkServerIdentity: (_host, certificate) => checkServerIdentity(name, certificate),
  });
}

async function speak(socket: Socket, { server, timing }: Destination): Promise<Connection> {
  if (!(socket instanceof TLSSocket) || socket.alpnProtocol !== "h2") {
    return new (await import("./http1.ts")).Http1Connection(server, socket);
  }
  const connection = new Http2Connection(server, socket, timing.silenceMs);
  await connection.ready;
  return connection;
}

const PLAIN_WORDS: Readonly<Record<string, string>> = {
  ECONNREFUSED: "connection refused",
  ECONNRESET: "connection reset",
  ENOTFOUND: "no such host",
  EAI_AGAIN: "the name lookup failed",
};

function explain(error: unknown, { config, server }: Destination, proxy: URL | undefined): string {
  const { code = "", reason } = error as { code?: string; reason?: string };
  const problem = PLAIN_WORDS[code] ?? oneLine(reason ?? messageOf(error));
  const source = sourceOf(config);
  if (proxy) {
    return `Cannot reach ${server.origin} through the proxy ${proxy.protocol}//${proxy.host} (${problem}): check proxy-url or HTTPS_PROXY, or add the server to NO_PROXY.`;
  }
  if (code === "ERR_TLS_CERT_ALTNAME_INVALID") {
    return `The certificate of ${server.origin} is for another name (${problem}): correct the server or set tls-server-name in ${source}.`;
  }
  if (code === "CERT_HAS_EXPIRED" || code === "CERT_NOT_YET_VALID") {
    return `The certificate of ${server.origin} is out of date (${problem}): check this machine's clock, or renew the certificate.`;
  }
  if (/^ERR_SSL_.*ALERT.*(CERTIFICATE|UNKNOWN_CA)/.test(code)) {
    return `${server.origin} refused the client certificate (${problem}): get new credentials for ${source}.`;
  }
  if (/CERT|SIGNATURE|INVALID_CA/.test(code)) {
    return `The certificate of ${server.origin} is not trusted (${problem}): put the cluster's certificate-authority in ${source}, or fetch a new kubeconfig.`;
  }
  if (/WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/.test(code)) {
    return `${server.origin} does not speak TLS: check the scheme and port of the server in ${source}.`;
  }
  return `Cannot reach the cluster at ${server.origin} (${problem}): check that it is running, and that ${source} is the one you mean.`;
}
