import { HEAD_SIZE } from "./frames.ts";

const SLAB_SIZE = 2 ** 15;

/** Collects frames, so that all those of one turn of the event loop cost one TLS record and one system call. */
export class Outbox {
  readonly #write: (bytes: Buffer) => void;
  #slab = Buffer.allocUnsafeSlow(SLAB_SIZE);
  #start = 0;
  #end = 0;
  #due = false;

  constructor(write: (bytes: Buffer) => void) {
    this.#write = write;
  }

  /** Adds a frame whose payload is `size` bytes long in this encoding. */
  frame(
    type: number,
    flags: number,
    stream: number,
    payload: Buffer | string,
    size: number = payload.length,
    encoding: "latin1" | "utf8" = "latin1",
  ): void {
    if (this.#end + HEAD_SIZE + size > this.#slab.length) {
      this.flush();
      this.#slab = Buffer.allocUnsafeSlow(Math.max(SLAB_SIZE, HEAD_SIZE + size));
      this.#start = this.#end = 0;
    }
    const slab = this.#slab;
    const at = this.#end;
    slab.writeUInt32BE(size * 256 + type, at);
    slab[at + 4] = flags;
    slab.writeUInt32BE(stream, at + 5);
    if (typeof payload === "string") slab.write(payload, at + HEAD_SIZE, size, encoding);
    else slab.set(payload, at + HEAD_SIZE);
    this.#end += HEAD_SIZE + size;
    if (this.#due) return;
    this.#due = true;
    setImmediate(this.#flushDue);
  }

  /** Adds a frame whose payload is one number. */
  number(type: number, stream: number, value: number): void {
    const payload = Buffer.allocUnsafe(4);
    payload.writeUInt32BE(value);
    this.frame(type, 0, stream, payload);
  }

  flush(): void {
    if (this.#end > this.#start) this.#write(this.#slab.subarray(this.#start, this.#end));
    this.#start = this.#end;
  }

  readonly #flushDue = (): void => {
    this.#due = false;
    this.flush();
  };
}
