import { Agent, request } from "node:http";
import type { Socket } from "node:net";
import type { Connection, Outgoing, Receiver } from "./connection.ts";

const IDLE_MS = 30_000;

/** One keep-alive socket. It has an agent of its own, so that the pool decides when to connect. */
export class Http1Connection implements Connection {
  readonly multiplexed = false;
  readonly #agent = new Agent({ keepAlive: true, timeout: IDLE_MS });
  readonly #socket: Socket;
  readonly #host: string;
  #busy = false;
  #reused = false;
  #answered = false;
  #retired = false;

  constructor(server: URL, socket: Socket) {
    this.#socket = socket;
    this.#host = server.host;
    Object.assign(this.#agent, { createConnection: () => socket });
    socket.unref();
    socket.on("free", () => {
      this.#busy = false;
      this.#reused = true;
      if (this.#retired) this.destroy();
    });
  }

  get available(): boolean {
    return !this.#busy && this.#socket.writable && this.#socket.readable;
  }

  get idle(): boolean {
    return !this.#busy;
  }

  get unproven(): boolean {
    return this.#reused && !this.#answered;
  }

  send({ method, path, headers, body }: Outgoing, receiver: Receiver): () => void {
    headers.host = this.#host;
    const sent = request({ agent: this.#agent, method, path, headers }, (reply) => {
      this.#answered = true;
      reply.on("data", (chunk: Buffer) => receiver.data(chunk));
      reply.on("end", () => receiver.end());
      reply.on("error", (error) => receiver.broken("reset", error));
      receiver.head(reply.statusCode ?? 0, reply.headers);
    });
    this.#busy = true;
    this.#answered = false;
    sent.on("error", (error) => receiver.broken("reset", error));
    // With a string, Node would write the headers as UTF-8 too, and so encode them twice.
    sent.end(body === undefined ? undefined : Buffer.from(body));
    return () => this.destroy();
  }

  retire(): void {
    this.#retired = true;
    if (this.idle) this.destroy();
  }

  destroy(): void {
    this.#socket.destroy();
  }
}
