import { randomBytes } from "node:crypto";
import type { IncomingMessage, OutgoingHttpHeaders } from "node:http";
import { Agent, request } from "node:https";
import { isIP } from "node:net";
import { checkServerIdentity } from "node:tls";
import { hostOf } from "../../client/address.ts";
import { Credentials } from "../../client/credentials.ts";
import type { ClusterConfig } from "../../client/index.ts";
import { DEFAULT_TIMING } from "../../client/waiting.ts";
import { SetpointError } from "../../wire/errors.ts";

export interface Forwarded {
  readonly method: string;
  readonly path: string;
  readonly headers: OutgoingHttpHeaders;
  readonly authorization: string | undefined;
  readonly body: Buffer;
}

/**
 * The way to the real server. A caller's own token passes through. A client certificate cannot, so its
 * holder is given a secret token, and only requests with that token are sent with the certificate.
 */
export class Upstream {
  readonly #server: URL;
  readonly #agent: Agent;
  readonly #standIns = new Map<string, Credentials>();
  readonly #closing = new AbortController();

  constructor({ server, ca, insecure, tlsServerName, proxy }: ClusterConfig) {
    this.#server = new URL(server);
    if (proxy || this.#server.protocol !== "https:") {
      throw new SetpointError(
        `The fault proxy cannot stand before ${server}: use a cluster that is reached directly over https.`,
      );
    }
    const name = tlsServerName ?? hostOf(this.#server);
    this.#agent = new Agent({
      ca,
      rejectUnauthorized: !insecure,
      servername: isIP(name) ? "" : name,
      checkServerIdentity: (_host, certificate) => checkServerIdentity(name, certificate),
      keepAlive: true,
      // Idle connections go before the server's 90 s limit, so that none closes under a request.
      timeout: 30_000,
    });
  }

  /** The token with which to be this identity at the proxy. */
  tokenFor(config: ClusterConfig): string | undefined {
    if (!config.cert && !config.exec && !config.basicAuth && !config.files?.token) return config.token;
    const token = randomBytes(24).toString("hex");
    this.#standIns.set(`Bearer ${token}`, new Credentials(config, DEFAULT_TIMING, this.#closing.signal));
    return token;
  }

  async send({ method, path, headers, body, ...caller }: Forwarded): Promise<IncomingMessage> {
    const standIn = this.#standIns.get(caller.authorization ?? "");
    const credential = standIn && (standIn.current ?? (await standIn.load()));
    const { authorization } = credential ?? caller;
    this.#closing.signal.throwIfAborted();
    const options = {
      method,
      path: `${this.#server.pathname.replace(/\/$/, "")}${path}`,
      headers: { ...headers, "content-length": body.length, ...(authorization && { authorization }) },
      // The agent keeps the connections of each certificate apart.
      agent: this.#agent,
      cert: credential?.secrets.cert,
      key: credential?.secrets.key,
    };
    return new Promise((resolve, reject) => {
      request(this.#server, options, resolve).on("error", reject).end(body);
    });
  }

  close(): void {
    this.#closing.abort();
    this.#agent.destroy();
  }
}
