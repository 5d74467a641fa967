import { once } from "node:events";
import { connect, createServer, type Server, type Socket } from "node:net";
import { LOOPBACK, listenOnFreePort } from "../ports.ts";

interface Link {
  readonly id: number;
  readonly outer: Socket;
  readonly inner: Socket;
  frozen: boolean;
}

/** The proxy's TCP side: it relays bytes to the TLS server, so that it can stop them as a network would. */
export class Connections {
  readonly #server: Server = createServer({ noDelay: true }, (socket) => this.#accept(socket));
  readonly #links = new Set<Link>();
  readonly #innerPort: number;
  #port = 0;
  #count = 0;
  #freezing: Set<Link> | undefined;

  constructor(innerPort: number) {
    this.#innerPort = innerPort;
  }

  /** How many have been accepted. */
  get count(): number {
    return this.#count;
  }

  async listen(): Promise<number> {
    if (this.#port === 0) this.#port = await listenOnFreePort(this.#server);
    else if (!this.#server.listening) await once(this.#server.listen(this.#port, LOOPBACK), "listening");
    return this.#port;
  }

  async close(): Promise<void> {
    const closed = this.#server.listening && once(this.#server.close(), "close");
    this.reset();
    await closed;
  }

  /** The number of the connection that reaches the TLS server from this port. */
  idOf(port: number | undefined): number {
    return [...this.#links].find(({ inner }) => inner.localPort === port)?.id ?? 0;
  }

  /** Resets one connection, or all. */
  reset(id?: number): void {
    for (const link of this.#links) {
      if (id !== undefined && link.id !== id) continue;
      this.#links.delete(link);
      // A socket that is already closing cannot be reset.
      if (link.outer.writable) link.outer.resetAndDestroy();
      else link.outer.destroy();
      link.inner.destroy();
    }
  }

  /** Stops every byte, and word of either side closing. Returns the way to undo it. */
  freeze(newOnesToo: boolean): () => void {
    const frozen = new Set([...this.#links].filter((link) => !link.frozen));
    for (const link of frozen) {
      link.frozen = true;
      link.outer.unpipe(link.inner).pause();
      link.inner.unpipe(link.outer).pause();
    }
    if (newOnesToo) this.#freezing = frozen;
    return () => {
      if (this.#freezing === frozen) this.#freezing = undefined;
      for (const link of frozen) this.#flow(link);
      frozen.clear();
    };
  }

  #accept(outer: Socket): void {
    const inner = connect({ host: LOOPBACK, port: this.#innerPort, noDelay: true });
    const link = { id: ++this.#count, outer, inner, frozen: true };
    this.#links.add(link);
    for (const socket of [outer, inner]) {
      socket.on("error", () => {});
      socket.on("close", () => link.frozen || this.#settle(link));
    }
    if (this.#freezing) this.#freezing.add(link);
    else this.#flow(link);
  }

  #flow(link: Link): void {
    link.frozen = false;
    if (link.outer.destroyed || link.inner.destroyed) this.#settle(link);
    else link.outer.pipe(link.inner).pipe(link.outer);
  }

  #settle(link: Link): void {
    link.inner.destroy();
    if (link.outer.destroyed) this.#links.delete(link);
    else link.outer.destroySoon();
  }
}
