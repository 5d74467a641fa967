import { type ClientHttp2Session, type ClientHttp2Stream, connect, constants } from "node:http2";
import type { Socket } from "node:net";
import { TICKS } from "../waiting.ts";
import type { Breakage, Connection, Outgoing, Receiver } from "./connection.ts";

const STREAM_WINDOW = 4 * 2 ** 20;
const SESSION_WINDOW = 2 ** 28;
/** Node's default of 10 MB resets streams when a few large writes are queued. */
const SESSION_MEMORY_MB = 4096;
/** Stream numbers end at 2^31. */
const LAST_STREAM = 2 ** 30;

export class Http2Connection implements Connection {
  readonly multiplexed = true;
  readonly unproven = false;
  /** Resolves once the server has stated its limits. */
  readonly ready: Promise<void>;
  readonly #session: ClientHttp2Session;
  readonly #socket: Socket;
  readonly #receivers = new Set<Receiver>();
  #streamLimit = 0;
  #retired = false;

  constructor(server: URL, socket: Socket, silenceMs: number) {
    const session = connect(server.origin, {
      createConnection: () => socket,
      maxSessionMemory: SESSION_MEMORY_MB,
      settings: { enablePush: false, initialWindowSize: STREAM_WINDOW },
    });
    this.#session = session;
    this.#socket = socket;
    // Each request's deadline keeps the process alive, so an idle connection does not.
    session.unref();
    this.ready = new Promise((resolve, reject) => {
      session.on("remoteSettings", ({ maxConcurrentStreams = 100 }) => {
        this.#streamLimit = maxConcurrentStreams;
        resolve();
      });
      session.on("error", reject);
      session.on("close", () => reject(new Error("the server closed the connection")));
    });
    session.on("connect", () => session.destroyed || session.setLocalWindowSize(SESSION_WINDOW));
    const monitor = this.#monitor(silenceMs);
    socket.on("close", () => {
      clearInterval(monitor);
      // The streams first get to deliver what they hold.
      setImmediate(() => this.#fail("reset"));
    });
  }

  get available(): boolean {
    const { closed, destroyed } = this.#session;
    return !this.#retired && !closed && !destroyed && this.#receivers.size < this.#streamLimit;
  }

  get idle(): boolean {
    return this.#receivers.size === 0;
  }

  send({ method, path, headers, body }: Outgoing, receiver: Receiver): () => void {
    headers[":method"] = method;
    headers[":path"] = path;
    const stream = this.#session.request(headers, { endStream: body === undefined });
    if ((stream.id ?? 0) > LAST_STREAM) this.#retired = true;
    this.#receivers.add(receiver);
    this.#relay(stream, receiver);
    if (body !== undefined) stream.end(body);
    return () => stream.close(constants.NGHTTP2_CANCEL);
  }

  retire(): void {
    this.#retired = true;
    if (this.idle) this.destroy();
  }

  destroy(): void {
    this.#fail("reset");
  }

  #relay(stream: ClientHttp2Stream, receiver: Receiver): void {
    let answered = false;
    let ended = false;
    let cause: unknown;
    stream.on("response", (headers) => {
      answered = true;
      receiver.head(headers[":status"] ?? 0, headers);
    });
    stream.on("data", (chunk: Buffer) => receiver.data(chunk));
    stream.on("end", () => {
      // Node also says "end" for a stream that was cut.
      if (!answered || stream.rstCode || this.#session.destroyed) return;
      ended = true;
      // The server answered before it had read the whole body.
      if (!stream.writableFinished) stream.destroy();
      else if (stream.closed) this.#receivers.delete(receiver);
      receiver.end();
    });
    stream.on("error", (error) => {
      cause = error;
    });
    stream.on("close", () => {
      this.#receivers.delete(receiver);
      const refused = !answered && stream.rstCode === constants.NGHTTP2_REFUSED_STREAM;
      if (!ended) receiver.broken(refused ? "refused" : "reset", cause);
      if (this.#retired && this.idle) this.destroy();
    });
  }

  /** Probes a quiet connection, and ends one that stays quiet. Like `Deadline`, it counts ticks. */
  #monitor(silenceMs: number): NodeJS.Timeout {
    let bytes = 0;
    let quiet = 0;
    const tick = (): void => {
      quiet = this.#socket.bytesRead === bytes ? quiet + 1 : 1;
      bytes = this.#socket.bytesRead;
      if (quiet >= TICKS) this.#fail("silent");
      if (quiet !== TICKS / 2 || this.#session.destroyed) return;
      // After a GOAWAY Node sends no PING, but SETTINGS are acknowledged just the same.
      if (this.#session.closed) this.#session.settings({ enablePush: false });
      else this.#session.ping(() => {});
    };
    return setInterval(tick, Math.ceil(silenceMs / TICKS)).unref();
  }

  #fail(how: Breakage): void {
    const receivers = [...this.#receivers];
    this.#receivers.clear();
    this.#retired = true;
    for (const receiver of receivers) receiver.broken(how);
    this.#session.destroy();
    // The session alone would wait for a dead peer to take its goodbye.
    this.#socket.destroy();
  }
}
