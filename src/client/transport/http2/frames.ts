// The framing of HTTP/2 (RFC 9113).

export const FRAME = {
  data: 0,
  headers: 1,
  reset: 3,
  settings: 4,
  pushPromise: 5,
  ping: 6,
  goAway: 7,
  windowUpdate: 8,
  continuation: 9,
} as const;
export const FLAG = { endStream: 1, ack: 1, endHeaders: 4, padded: 8, priority: 32 } as const;
export const SETTING = { tableSize: 1, enablePush: 2, maxStreams: 3, window: 4 } as const;
export const HEAD_SIZE = 9;
/** The largest payload that either side may send, until the other allows more. We never do. */
export const FRAME_SIZE = 16_384;
const MAX_HEADER_BLOCK = 2 ** 18;
const EXACT_SIZES: Readonly<Record<number, number>> = {
  [FRAME.reset]: 4,
  [FRAME.ping]: 8,
  [FRAME.windowUpdate]: 4,
};

/** The peer broke the protocol, so the connection cannot go on. */
export class ProtocolError extends Error {
  override name = "ProtocolError";
}

/** Hears frames in order. The buffers are its to keep. */
export interface FrameListener {
  /** A piece of a body. `spent` is what it took of the flow-control windows. */
  data(stream: number, piece: Buffer, spent: number, last: boolean): void;
  headers(stream: number, block: Buffer, last: boolean): void;
  /** Any other frame, of the right size for its type. */
  control(type: number, flags: number, stream: number, payload: Buffer): void;
}

/** Cuts bytes into frames. A body is passed on as it comes, uncopied. */
export class FrameReader {
  readonly #listener: FrameListener;
  /** The start of a frame that cannot be read yet. */
  #held: Buffer | undefined;
  #body: { readonly stream: number; readonly last: boolean; left: number } | undefined;
  #block: { readonly stream: number; readonly last: boolean; bytes: Buffer } | undefined;

  constructor(listener: FrameListener) {
    this.#listener = listener;
  }

  push(chunk: Buffer): void {
    const bytes = this.#held ? Buffer.concat([this.#held, chunk]) : chunk;
    let at = this.#body ? this.#passBody(bytes, 0) : 0;
    while (bytes.length - at >= HEAD_SIZE) {
      const size = bytes.readUIntBE(at, 3);
      const type = bytes[at + 3] as number;
      const flags = bytes[at + 4] as number;
      const stream = bytes.readUInt32BE(at + 5) & 0x7fffffff;
      const start = at + HEAD_SIZE;
      if (size > FRAME_SIZE) throw new ProtocolError(`a frame has ${size} bytes`);
      if (
        this.#block
          ? type !== FRAME.continuation || stream !== this.#block.stream
          : type === FRAME.continuation
      )
        throw new ProtocolError("headers are out of order");
      if (type === FRAME.data && !(flags & FLAG.padded)) {
        this.#body = { stream, last: (flags & FLAG.endStream) !== 0, left: size };
        at = this.#passBody(bytes, start);
      } else if (start + size <= bytes.length) {
        at = start + size;
        this.#frame(type, flags, stream, bytes.subarray(start, at));
      } else break;
    }
    this.#held = at < bytes.length ? bytes.subarray(at) : undefined;
  }

  #passBody(bytes: Buffer, start: number): number {
    const body = this.#body as { stream: number; last: boolean; left: number };
    const size = Math.min(body.left, bytes.length - start);
    body.left -= size;
    if (body.left === 0) this.#body = undefined;
    this.#listener.data(body.stream, bytes.subarray(start, start + size), size, body.last && body.left === 0);
    return start + size;
  }

  #frame(type: number, flags: number, stream: number, payload: Buffer): void {
    const last = (flags & FLAG.endStream) !== 0;
    const size = payload.length;
    if (type === FRAME.data) return this.#listener.data(stream, unpadded(payload, flags, 0), size, last);
    if (type === FRAME.headers) {
      this.#block = { stream, last, bytes: unpadded(payload, flags, flags & FLAG.priority ? 5 : 0) };
    } else if (this.#block) {
      this.#block.bytes = Buffer.concat([this.#block.bytes, payload]);
    } else {
      const fits =
        type === FRAME.settings
          ? size % 6 === 0
          : type === FRAME.goAway
            ? size >= 8
            : (EXACT_SIZES[type] ?? size) === size;
      if (!fits) throw new ProtocolError(`a frame of type ${type} has ${size} bytes`);
      return this.#listener.control(type, flags, stream, payload);
    }
    const block = this.#block;
    if (block.bytes.length > MAX_HEADER_BLOCK) throw new ProtocolError("headers are over 256 KiB");
    if (!(flags & FLAG.endHeaders)) return;
    this.#block = undefined;
    this.#listener.headers(block.stream, block.bytes, block.last);
  }
}

function unpadded(payload: Buffer, flags: number, skipped: number): Buffer {
  const padded = (flags & FLAG.padded) !== 0;
  if (!padded && !skipped) return payload;
  const [start, end] = [skipped + Number(padded), payload.length - (padded ? (payload[0] ?? 0) : 0)];
  if (start > end) throw new ProtocolError("a frame is shorter than its padding");
  return payload.subarray(start, end);
}
