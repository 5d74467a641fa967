import type { SecureContext } from "node:tls";
import type { Connection } from "./connection.ts";
import { type Destination, dial } from "./dial.ts";

/**
 * A client's connections. Over HTTP/2 that is one, and another only while the server's stream limit
 * is reached, so that a write never queues behind watches. Over HTTP/1.1 it is one for each request.
 */
export class Pool {
  readonly #destination: Destination;
  /** Each with the certificates that it was opened with. */
  readonly #connections = new Map<Connection, SecureContext>();
  #dialing?: Promise<void>;
  #multiplexed = true;

  constructor(destination: Destination) {
    this.#destination = destination;
    destination.closed.addEventListener("abort", () => {
      for (const connection of this.#connections.keys()) connection.destroy();
    });
  }

  /** A connection that has room now. It must be used before anything is awaited. */
  take(tls: SecureContext): Connection | undefined {
    for (const [connection, openedWith] of this.#connections) {
      if (openedWith !== tls) connection.retire();
      else if (connection.available) return connection;
    }
    return undefined;
  }

  /** Opens a connection, or joins the opening of one that can be shared. */
  grow(tls: SecureContext): Promise<void> {
    if (!this.#multiplexed) return this.#add(tls);
    this.#dialing ??= this.#add(tls).finally(() => {
      this.#dialing = undefined;
    });
    return this.#dialing;
  }

  /** What killed one socket has probably killed its idle neighbours, and only a request would show it. */
  dropIdle(): void {
    for (const connection of this.#connections.keys()) if (connection.idle) connection.destroy();
  }

  /** Fails the requests that went out on old sockets and have heard nothing, sooner than their timeout would. */
  dropUnproven(): void {
    for (const connection of this.#connections.keys()) if (connection.unproven) connection.destroy();
  }

  async #add(tls: SecureContext): Promise<void> {
    const connection = await dial(this.#destination, tls, (gone) => this.#connections.delete(gone));
    this.#multiplexed = connection.multiplexed;
    this.#connections.set(connection, tls);
    if (this.#destination.closed.aborted) connection.destroy();
  }
}
