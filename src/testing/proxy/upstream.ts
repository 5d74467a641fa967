import { randomBytes } from "node:crypto";
import type { IncomingMessage, OutgoingHttpHeaders } from "node:http";
import { Agent, request } from "node:https";
import type { ClusterConfig } from "../../client/index.ts";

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
  readonly #trust: { readonly ca: string | undefined };
  readonly #anonymous: Agent;
  readonly #certified = new Map<string, Agent>();
  #closed = false;

  constructor(config: ClusterConfig) {
    this.#server = new URL(config.server);
    this.#trust = { ca: config.ca };
    this.#anonymous = this.#agent({});
  }

  /** A token that stands for the certificate at this proxy. */
  tokenFor({ cert, key }: ClusterConfig): string {
    const token = randomBytes(24).toString("hex");
    this.#certified.set(`Bearer ${token}`, this.#agent({ cert, key }));
    return token;
  }

  send({ method, path, headers, authorization, body }: Forwarded): Promise<IncomingMessage> {
    if (this.#closed) return Promise.reject(new Error("The proxy has stopped."));
    const certified = this.#certified.get(authorization ?? "");
    return new Promise((resolve, reject) => {
      const options = {
        method,
        path: `${this.#server.pathname.replace(/\/$/, "")}${path}`,
        agent: certified ?? this.#anonymous,
        headers: {
          ...headers,
          "content-length": body.length,
          ...(authorization && !certified && { authorization }),
        },
      };
      request(this.#server, options, resolve).on("error", reject).end(body);
    });
  }

  close(): void {
    this.#closed = true;
    for (const agent of [this.#anonymous, ...this.#certified.values()]) agent.destroy();
  }

  #agent(identity: { readonly cert?: string; readonly key?: string }): Agent {
    // Idle connections go before the server's 90 s limit, so that none closes under a request.
    return new Agent({ ...this.#trust, ...identity, keepAlive: true, timeout: 30_000 });
  }
}
