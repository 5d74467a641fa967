import { Duplex } from "node:stream";

/** A stream with the methods of a socket, which `node:http` and database drivers call without asking. */
export class Forwarded extends Duplex {
  timeout: number | undefined;
  #idle: NodeJS.Timeout | undefined;

  setTimeout(milliseconds: number, onTimeout?: () => void): this {
    clearTimeout(this.#idle);
    this.timeout = milliseconds;
    const expire = (): boolean => !this.destroyed && this.emit("timeout");
    this.#idle = milliseconds > 0 ? setTimeout(expire, milliseconds).unref() : undefined;
    return onTimeout ? this.once("timeout", onTimeout) : this;
  }

  /** Data has passed, so it is not idle. */
  stir(): void {
    this.#idle?.refresh();
  }

  // These concern the connection to the API server, which is the client's to tune.
  setKeepAlive(): this {
    return this;
  }

  setNoDelay(): this {
    return this;
  }

  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }
}
