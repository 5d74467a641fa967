import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import {
  createSecureServer,
  type Http2ServerRequest,
  type Http2ServerResponse,
  type Http2Session,
} from "node:http2";
import { createServer } from "node:https";
import type { AddressInfo, Socket } from "node:net";
import { join } from "node:path";
import type { Client } from "../../client/api.ts";
import { type ClusterConfig, createClient } from "../../client/index.ts";
import { createAuthority, issueCertificate } from "../../wire/certificates.ts";
import type { Credentials } from "../credentials.ts";
import { writeKubeconfig } from "../kubeconfig.ts";
import { LOOPBACK } from "../ports.ts";
import { ownedFolder } from "../process.ts";
import { Connections } from "./connections.ts";
import { exchange, type Parts } from "./exchange.ts";
import { type FaultRules, faultRules } from "./faults.ts";
import { isWrite, type Match, matches, type ProxiedRequest } from "./request.ts";
import { Rules } from "./rules.ts";
import { Upstream } from "./upstream.ts";

/** How to start a fault proxy. */
export interface ProxyOptions {
  /** Offer HTTP/1.1 alone, as some load balancers do. */
  readonly http1?: boolean;
  /** The identity of the proxy's own `config`, `kubeconfig` and `client`; the administrator by default. */
  readonly as?: ClusterConfig;
}

/** A TLS proxy in front of the real API server, which logs requests and causes faults. */
export interface FaultProxy extends FaultRules, Credentials, AsyncDisposable {
  /** A client that goes through the proxy. */
  readonly client: Client;
  /** The same identity as `config`, by way of the proxy. */
  configFor(config: ClusterConfig): ClusterConfig;
  /** The logged requests, oldest first. */
  requests(match?: Match): ProxiedRequest[];
  /** The logged creates, updates, patches and deletes, whether or not they succeeded. */
  writes(match?: Match): ProxiedRequest[];
  clearLog(): void;
  /** How many TCP connections it has accepted. */
  connections(): number;
  /** Silences the open connections, PINGs included. New ones work unless `newConnections` is set. */
  freeze(options?: { readonly newConnections?: boolean }): { release(): void };
  /** Resets every open connection. */
  resetConnections(): void;
  /** Sends GOAWAY on every HTTP/2 connection, and lets open requests finish. */
  goAway(): void;
  /** Resets every connection, and refuses new ones until `up()`. */
  down(): Promise<void>;
  up(): Promise<void>;
  /** Releases every rule and freeze. */
  releaseAll(): void;
  /** Closes the proxy. It rejects if a function in one of its rules threw. */
  stop(): Promise<void>;
}

export async function startProxy(
  cluster: ClusterConfig,
  options: ProxyOptions = {},
  tap?: Parts["tap"],
): Promise<FaultProxy> {
  const upstream = new Upstream(cluster);
  const authority = await createAuthority({ name: "setpoint-proxy", lifetime: "720h" });
  const identity = await issueCertificate(authority, {
    name: "proxy",
    hosts: [LOOPBACK, "localhost"],
    lifetime: "720h",
  });
  const server = options.http1
    ? createServer({ ...identity, keepAliveTimeout: 90_000 })
    : createSecureServer({ ...identity, allowHTTP1: true, maxSessionMemory: 1000 });
  await once(server.listen(0, LOOPBACK), "listening");
  const connections = new Connections((server.address() as AddressInfo).port);
  const parts: Parts = {
    tap,
    connections,
    rules: new Rules(),
    upstream,
    log: [],
    watches: new Set(),
  };
  const sessions = new Set<Http2Session>();
  const sockets = new Set<Socket>();
  const thaws: (() => void)[] = [];
  const failures: unknown[] = [];
  server.on(
    "request",
    (request: Http2ServerRequest | IncomingMessage, response: Http2ServerResponse | ServerResponse) => {
      exchange(parts, request, response).catch((error: unknown) => failures.push(error));
    },
  );
  server.on("session", (session: Http2Session) =>
    sessions.add(session.once("close", () => sessions.delete(session))),
  );
  server.on("connection", (socket: Socket) =>
    sockets.add(socket.once("close", () => sockets.delete(socket))),
  );

  const port = await connections.listen();
  const configFor = (config: ClusterConfig): ClusterConfig => ({
    server: `https://${LOOPBACK}:${port}`,
    ca: authority.cert,
    namespace: config.namespace,
    token: upstream.tokenFor(config),
    impersonate: config.impersonate,
  });
  const config = configFor(options.as ?? cluster);
  const client = createClient(config);
  const folder = await ownedFolder();
  const requests = (match: Match = {}): ProxiedRequest[] =>
    parts.log.filter((request) => matches(match, request));
  let stopped: Promise<void> | undefined;
  const stop = (): Promise<void> => {
    stopped ??= (async () => {
      client.close();
      // First, so that a held request is dropped and does not land after the test.
      upstream.close();
      await connections.close();
      parts.rules.clear();
      for (const socket of sockets) socket.destroy();
      server.close();
      await folder.remove();
      if (failures.length > 0) throw failures[0];
    })();
    return stopped;
  };

  return {
    ...faultRules(parts.rules, parts.watches),
    config,
    kubeconfig: await writeKubeconfig(join(folder.path, "kubeconfig"), config),
    client,
    configFor,
    requests,
    writes: (match) => requests(match).filter(isWrite),
    clearLog: () => void parts.log.splice(0),
    connections: () => connections.count,
    freeze({ newConnections = false } = {}): { release(): void } {
      const release = connections.freeze(newConnections);
      thaws.push(release);
      return { release };
    },
    resetConnections: () => connections.reset(),
    goAway(): void {
      for (const session of sessions) session.close();
    },
    down: () => connections.close(),
    up: async () => void (stopped ?? (await connections.listen())),
    releaseAll(): void {
      parts.rules.clear();
      for (const thaw of thaws.splice(0)) thaw();
    },
    stop,
    [Symbol.asyncDispose]: stop,
  };
}
