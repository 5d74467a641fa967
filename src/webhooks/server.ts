import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer, type Server } from "node:https";
import type { AddressInfo, Socket } from "node:net";
import type { Identity } from "../wire/certificates.ts";
import { messageOf, SetpointError } from "../wire/errors.ts";
import { parseJson, stringifyJson } from "../wire/json.ts";
import { BadRequest } from "./review.ts";

/** What answers at one path. */
export interface Route {
  readonly maxBytes: number;
  answer(body: unknown): object | Promise<object>;
  /** Called as a request comes. What it returns is called with the answer's status code. */
  observe?(): (code: number) => void;
}

/** The bodies of all requests under way, which anyone who can reach the port may send. */
const MAX_HELD_BYTES = 256 * 1024 * 1024;
/** A body up to this size is always read, so that large ones cannot crowd out ordinary admissions. */
const SMALL_BYTES = 1024 * 1024;
const LIMITS = {
  handshakeTimeout: 10_000,
  headersTimeout: 10_000,
  requestTimeout: 30_000,
  connectionsCheckingInterval: 2000,
  // Longer than the API server's 90 s, so that we never close a connection just as it is used again.
  keepAliveTimeout: 120_000,
};

class Refusal extends Error {
  readonly code: number;

  constructor(code: number, message: string) {
    super(message);
    this.code = code;
  }
}

/** An HTTPS server of JSON requests, whose certificate can change while it runs. */
export class WebhookServer {
  readonly #server: Server;
  readonly #routes: ReadonlyMap<string, Route>;
  readonly #sockets = new Set<Socket>();
  readonly #underWay = new Set<Promise<void>>();
  #cert: string | undefined;
  #held = 0;
  #draining = false;

  constructor(routes: ReadonlyMap<string, Route>) {
    this.#routes = routes;
    this.#server = createServer(LIMITS, (request, response) => {
      const answered = this.#respond(request, response).finally(() => this.#underWay.delete(answered));
      this.#underWay.add(answered);
    });
    this.#server.on("connection", (socket: Socket) => {
      this.#sockets.add(socket.once("close", () => this.#sockets.delete(socket)));
    });
  }

  /** Resolves to the port. No host means every interface, and port 0 a free one. */
  async listen({ host, port }: { readonly host?: string; readonly port: number }): Promise<number> {
    try {
      await once(this.#server.listen(port, host), "listening");
    } catch (error) {
      const cause = (error as NodeJS.ErrnoException).code ?? messageOf(error);
      throw new SetpointError(
        `Cannot serve webhooks on ${host ?? ""}:${port} (${cause}): choose another address with --webhook-address.`,
      );
    }
    // A failed accept, as when descriptors run out, loses one connection and no more.
    this.#server.on("error", () => {});
    return (this.#server.address() as AddressInfo).port;
  }

  /** Presents this certificate on new connections. Returns whether it differs from the last. */
  present({ cert, key }: Identity): boolean {
    if (cert === this.#cert) return false;
    this.#server.setSecureContext({ cert, key, minVersion: "TLSv1.2" });
    this.#cert = cert;
    return true;
  }

  /** Goes on answering, but asks each caller to take its next request elsewhere. */
  drain(): void {
    this.#draining = true;
  }

  /** Takes no more connections, and finishes the requests under way. */
  async close(): Promise<void> {
    this.drain();
    const closed = new Promise((resolve) => this.#server.close(resolve));
    const cut = (): void => {
      for (const socket of this.#sockets) socket.destroy();
    };
    const limit = setTimeout(cut, 10_000);
    while (this.#underWay.size > 0) await Promise.all(this.#underWay);
    clearTimeout(limit);
    cut();
    await closed;
  }

  async #respond(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const sent = new Promise((resolve) => response.once("close", resolve));
    const route = this.#routes.get(request.url?.split("?")[0] ?? "");
    const finish = route?.observe?.();
    const lease = { bytes: 0 };
    let [code, type, text] = [200, "application/json", ""];
    try {
      if (!route) throw new Refusal(404, "No webhook is served at this path.");
      text = stringifyJson(await route.answer(await this.#read(request, route.maxBytes, lease)));
    } catch (error) {
      code = error instanceof Refusal ? error.code : error instanceof BadRequest ? 400 : 500;
      [type, text] = ["text/plain; charset=utf-8", `${messageOf(error)}\n`];
    }
    this.#held -= lease.bytes;
    finish?.(code);
    // Closing on unread input would reset the connection, and the caller could miss the answer.
    request.resume();
    const headers = { "content-type": type, "content-length": Buffer.byteLength(text) };
    response.writeHead(code, this.#draining ? { ...headers, connection: "close" } : headers).end(text);
    await sent;
  }

  async #read(request: IncomingMessage, maxBytes: number, lease: { bytes: number }): Promise<unknown> {
    if (request.method !== "POST") throw new Refusal(405, "Use POST.");
    if (!/^application\/json\s*(;|$)/i.test(request.headers["content-type"] ?? "")) {
      throw new Refusal(415, "The Content-Type must be application/json.");
    }
    const tooLarge = (): Refusal => new Refusal(413, `The body is over ${maxBytes / 2 ** 20} MiB.`);
    if (Number(request.headers["content-length"]) > maxBytes) throw tooLarge();
    const chunks: Buffer[] = [];
    for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      lease.bytes += chunk.length;
      this.#held += chunk.length;
      if (lease.bytes > maxBytes) throw tooLarge();
      if (lease.bytes > SMALL_BYTES && this.#held > MAX_HELD_BYTES)
        throw new Refusal(503, "Too many large requests are under way.");
      chunks.push(chunk);
    }
    try {
      return parseJson(Buffer.concat(chunks).toString());
    } catch {
      throw new BadRequest("The body is not JSON.");
    }
  }
}
