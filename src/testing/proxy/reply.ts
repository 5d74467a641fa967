import type { OutgoingHttpHeaders, ServerResponse } from "node:http";
import { Http2ServerResponse } from "node:http2";
import { setImmediate as nextTurn } from "node:timers/promises";
import { gate } from "../gate.ts";

/** The proxy's side of one reply, over either protocol. Its steps happen in the order asked for. */
export class Reply {
  /** Resolves when the reply is over, for whatever reason. */
  readonly closed: Promise<void>;
  /** The largest piece to send at once. */
  chunkSize = Number.POSITIVE_INFINITY;
  readonly #response: Http2ServerResponse | ServerResponse;
  #queue: Promise<void> = Promise.resolve();
  #open = true;
  #wake = (): void => {};

  constructor(response: Http2ServerResponse | ServerResponse) {
    this.#response = response;
    const closed = gate();
    this.closed = closed.opened;
    response.on("error", () => {});
    response.once("close", () => {
      this.#open = false;
      this.#wake();
      closed.open();
    });
  }

  get open(): boolean {
    return this.#open;
  }

  head(code: number, headers: OutgoingHttpHeaders): void {
    if (!this.#open) return;
    const response = this.#response;
    if (response instanceof Http2ServerResponse) response.writeHead(code, headers);
    else response.writeHead(code, headers).flushHeaders();
  }

  write(data: Buffer): Promise<void> {
    return this.#step(async () => {
      for (let start = 0; start < data.length && this.#open; start += this.chunkSize) {
        const piece = data.subarray(start, start + this.chunkSize);
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
          (this.#response as ServerResponse).write(piece, () => resolve());
        });
      }
    });
  }

  end(): Promise<void> {
    return this.#step(() => {
      this.#open = false;
      this.#response.end();
    });
  }

  /** Resets the stream. HTTP/1.1 has no streams, so there it closes the connection. */
  cut(): Promise<void> {
    return this.#step(async () => {
      this.#open = false;
      // A reset would overtake headers that are still queued.
      await nextTurn();
      this.#response.destroy(new Error("cut by the fault proxy"));
    });
  }

  #step(step: () => unknown): Promise<void> {
    this.#queue = this.#queue.then(async () => {
      if (this.#open) await step();
    });
    return this.#queue;
  }
}
