// Not node:http2, which builds a Duplex for each request and cannot leave its socket unread: see `Pacing`.
import type { Socket } from "node:net";
import { BusyMap } from "../../../wire/busy-map.ts";
import { TICKS } from "../../waiting.ts";
import type { Breakage, Connection, Outgoing, Receiver } from "../connection.ts";
import {
  FLAG,
  FRAME,
  FRAME_SIZE,
  type FrameListener,
  FrameReader,
  ProtocolError,
  SETTING,
} from "./frames.ts";
import { HeaderDecoder } from "./header-decoder.ts";
import { HeaderEncoder } from "./header-encoder.ts";
import { Outbox } from "./outbox.ts";
import { Pacing } from "./pacing.ts";

const PREFACE = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const FIRST_WINDOW = 65_535;
const STREAM_WINDOW = 4 * 2 ** 20;
const SESSION_WINDOW = 2 ** 28;
/** Stream numbers end at 2^31. */
const LAST_STREAM = 2 ** 30;
const CODE = { refused: 7, cancel: 8 } as const;

interface Stream {
  readonly id: number;
  readonly receiver: Receiver;
  /** When it was sent; absent once the head of its reply has come. */
  sentAt: number | undefined;
  /** How much more the server's window takes, and what waits for it to open. */
  window: number;
  unsent: Buffer | undefined;
  /** What the server has used of our window. */
  spent: number;
  /** How much of the reply is still to come; NaN if that is not known. */
  expected: number;
}

export class Http2Connection implements Connection, FrameListener {
  readonly multiplexed = true;
  readonly unproven = false;
  /** Resolves once the server has stated its limits. */
  readonly ready: Promise<void>;
  readonly #socket: Socket;
  readonly #outbox: Outbox;
  readonly #encoder: HeaderEncoder;
  readonly #decoder = new HeaderDecoder();
  readonly #reader = new FrameReader(this);
  readonly #pacing = new Pacing();
  readonly #streams = new BusyMap<number, Stream>();
  #greeting: { resolve(): void; reject(error: unknown): void } | undefined;
  #nextStream = 1;
  #streamLimit = 0;
  #streamWindow = FIRST_WINDOW;
  #window = FIRST_WINDOW;
  #spent = 0;
  #retired = false;
  #resting = false;

  constructor(server: URL, socket: Socket, silenceMs: number) {
    this.#socket = socket;
    this.#encoder = new HeaderEncoder(server.host);
    this.#outbox = new Outbox((bytes) => socket.destroyed || socket.write(bytes));
    this.ready = new Promise((resolve, reject) => (this.#greeting = { resolve, reject }));
    const monitor = this.#monitor(silenceMs);
    socket.on("data", (chunk: Buffer) => this.#read(chunk));
    socket.on("error", (error) => this.#fail("reset", error));
    socket.on("end", () => this.#fail("reset"));
    socket.on("close", () => {
      clearInterval(monitor);
      this.#fail("reset");
    });
    const settings = Buffer.alloc(12);
    settings.writeUInt16BE(SETTING.enablePush, 0);
    settings.writeUInt16BE(SETTING.window, 6);
    settings.writeUInt32BE(STREAM_WINDOW, 8);
    socket.write(PREFACE);
    this.#outbox.frame(FRAME.settings, 0, 0, settings);
    this.#outbox.number(FRAME.windowUpdate, 0, SESSION_WINDOW - FIRST_WINDOW);
  }

  get available(): boolean {
    return !this.#retired && !this.#socket.destroyed && this.#streams.size < this.#streamLimit;
  }

  get idle(): boolean {
    return this.#streams.size === 0;
  }

  send(outgoing: Outgoing, receiver: Receiver): () => void {
    const { method, body } = outgoing;
    const block = this.#encoder.encode(outgoing);
    const id = this.#nextStream;
    this.#nextStream += 2;
    if (id > LAST_STREAM) this.#retired = true;
    for (let at = 0; at < block.length; at += FRAME_SIZE) {
      const flags =
        (at === 0 && !body ? FLAG.endStream : 0) | (at + FRAME_SIZE >= block.length ? FLAG.endHeaders : 0);
      this.#outbox.frame(
        at ? FRAME.continuation : FRAME.headers,
        flags,
        id,
        block.slice(at, at + FRAME_SIZE),
      );
    }
    const stream: Stream = {
      id,
      receiver,
      sentAt: performance.now(),
      window: this.#streamWindow,
      unsent: undefined,
      spent: 0,
      expected: method === "HEAD" ? 0 : Number.NaN,
    };
    this.#streams.set(id, stream);
    this.#pacing.sent();
    if (body) this.#sendBody(stream, body);
    return () => void this.#close(stream, true);
  }

  retire(): void {
    this.#retired = true;
    if (this.idle) this.destroy();
  }

  destroy(): void {
    this.#fail("reset");
  }

  headers(id: number, block: Buffer, last: boolean): void {
    const headers = this.#decoder.decode(block);
    const stream = this.#streams.get(id);
    if (!stream) return;
    // Trailers and interim replies say nothing that we need.
    const code = Number(headers[":status"]);
    if (stream.sentAt !== undefined && code >= 200) {
      this.#pacing.settled(performance.now() - stream.sentAt);
      stream.sentAt = undefined;
      if (stream.expected !== 0 && code !== 304) stream.expected = Number(headers["content-length"]);
      stream.receiver.head(code, headers);
    }
    if (last) this.#end(stream);
  }

  data(id: number, piece: Buffer, spent: number, last: boolean): void {
    if ((this.#spent += spent) > SESSION_WINDOW / 2) {
      this.#outbox.number(FRAME.windowUpdate, 0, this.#spent);
      this.#spent = 0;
    }
    const stream = this.#streams.get(id);
    if (!stream) return;
    if (stream.sentAt !== undefined) throw new ProtocolError("a body came before its headers");
    stream.expected -= piece.length;
    if (piece.length > 0) stream.receiver.data(piece);
    if (last) return this.#end(stream);
    if ((stream.spent += spent) < STREAM_WINDOW / 2) return;
    this.#outbox.number(FRAME.windowUpdate, id, stream.spent);
    stream.spent = 0;
  }

  control(type: number, flags: number, id: number, payload: Buffer): void {
    const stream = this.#streams.get(id);
    if (type === FRAME.windowUpdate) {
      const more = payload.readUInt32BE(0) & 0x7fffffff;
      if (id === 0) this.#window += more;
      else if (stream) stream.window += more;
      this.#sendUnsent();
    } else if (type === FRAME.reset && stream) {
      const code = payload.readUInt32BE(0);
      const how = code === CODE.refused && stream.sentAt !== undefined ? "refused" : "reset";
      this.#close(stream, false);
      stream.receiver.broken(how, new Error(`the server reset the stream with code ${code}`));
    } else if (type === FRAME.goAway) {
      this.#goAway(payload.readUInt32BE(0) & 0x7fffffff);
    } else if (type === FRAME.pushPromise) {
      throw new ProtocolError("the server pushed, which was not allowed");
    } else if (!(flags & FLAG.ack)) {
      if (type === FRAME.settings) this.#takeSettings(payload);
      if (type === FRAME.ping) this.#outbox.frame(FRAME.ping, FLAG.ack, 0, payload);
    }
  }

  #read(chunk: Buffer): void {
    try {
      this.#reader.push(chunk);
    } catch (error) {
      return this.#fail("reset", error);
    }
    if (this.#resting) return;
    this.#resting = true;
    setImmediate(this.#rest);
  }

  /** Runs once all that had come has been read. */
  readonly #rest = (): void => {
    const rest = this.#pacing.nextRest();
    this.#resting = false;
    if (rest === 0) return;
    this.#socket.pause();
    setTimeout(() => this.#socket.resume(), rest);
  };

  #takeSettings(payload: Buffer): void {
    if (this.#greeting) this.#streamLimit = Infinity;
    for (let at = 0; at < payload.length; at += 6) {
      const [setting, value] = [payload.readUInt16BE(at), payload.readUInt32BE(at + 2)];
      if (setting === SETTING.tableSize) this.#encoder.limit(value);
      if (setting === SETTING.maxStreams) this.#streamLimit = value;
      if (setting !== SETTING.window) continue;
      for (const stream of this.#streams.values()) stream.window += value - this.#streamWindow;
      this.#streamWindow = value;
    }
    this.#outbox.frame(FRAME.settings, FLAG.ack, 0, "");
    this.#sendUnsent();
    this.#greeting?.resolve();
    this.#greeting = undefined;
  }

  /** The server will finish the streams up to this one, and has done nothing about the others. */
  #goAway(lastTaken: number): void {
    for (const stream of this.#streams.values()) {
      if (stream.id <= lastTaken) continue;
      const how = stream.sentAt === undefined ? "reset" : "refused";
      this.#close(stream, false);
      stream.receiver.broken(how);
    }
    this.retire();
  }

  #sendBody(stream: Stream, body: string): void {
    const size = Buffer.byteLength(body);
    if (size > Math.min(FRAME_SIZE, stream.window, this.#window)) {
      stream.unsent = Buffer.from(body);
      return this.#sendUnsent();
    }
    this.#window -= size;
    this.#outbox.frame(FRAME.data, FLAG.endStream, stream.id, body, size, "utf8");
  }

  #sendUnsent(): void {
    for (const stream of this.#streams.values()) {
      while (stream.unsent && stream.window > 0 && this.#window > 0) {
        const { unsent } = stream;
        const size = Math.min(unsent.length, FRAME_SIZE, stream.window, this.#window);
        stream.window -= size;
        this.#window -= size;
        stream.unsent = size < unsent.length ? unsent.subarray(size) : undefined;
        this.#outbox.frame(
          FRAME.data,
          stream.unsent ? 0 : FLAG.endStream,
          stream.id,
          unsent.subarray(0, size),
        );
      }
    }
  }

  #end(stream: Stream): void {
    const whole = stream.sentAt === undefined && !stream.expected;
    // The server may answer before it has read the whole body.
    if (!this.#close(stream, stream.unsent !== undefined)) return;
    if (whole) stream.receiver.end();
    else stream.receiver.broken("reset", new ProtocolError("the reply is not as long as it said"));
  }

  /** Says whether the stream was open. */
  #close(stream: Stream, cancel: boolean): boolean {
    if (!this.#streams.delete(stream.id)) return false;
    if (stream.sentAt !== undefined) this.#pacing.settled();
    if (cancel) this.#outbox.number(FRAME.reset, stream.id, CODE.cancel);
    if (this.#retired && this.idle) this.destroy();
    return true;
  }

  /** Probes a quiet connection, and ends one that stays quiet. Like `Deadline`, it counts ticks. */
  #monitor(silenceMs: number): NodeJS.Timeout {
    let bytes = 0;
    let quiet = 0;
    const tick = (): void => {
      quiet = this.#socket.bytesRead === bytes ? quiet + 1 : 1;
      bytes = this.#socket.bytesRead;
      if (quiet >= TICKS) this.#fail("silent");
      else if (quiet === TICKS / 2) this.#outbox.frame(FRAME.ping, 0, 0, "setpoint");
    };
    return setInterval(tick, Math.ceil(silenceMs / TICKS)).unref();
  }

  #fail(how: Breakage, cause?: unknown): void {
    const streams = [...this.#streams.values()];
    for (const { id } of streams) this.#streams.delete(id);
    this.#retired = true;
    this.#greeting?.reject(cause ?? new Error("the server closed the connection"));
    for (const { receiver } of streams) receiver.broken(how, cause);
    this.#socket.destroy();
  }
}
