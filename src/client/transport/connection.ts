import type { IncomingHttpHeaders, OutgoingHttpHeaders } from "node:http";

export interface Outgoing {
  readonly method: string;
  readonly path: string;
  /** Names are in lower case. The connection may add to this object. */
  readonly headers: OutgoingHttpHeaders;
  readonly body?: string;
}

/**
 * Why an exchange ended early. "refused": the server promises that it did nothing.
 * "reset": the stream or connection broke. "silent": the connection stopped answering.
 */
export type Breakage = "refused" | "reset" | "silent";

/** Hears one reply. After `end` or `broken`, it must ignore whatever else it is told. */
export interface Receiver {
  head(code: number, headers: IncomingHttpHeaders): void;
  data(chunk: Buffer): void;
  end(): void;
  broken(how: Breakage, cause?: unknown): void;
}

/** One socket to the server. */
export interface Connection {
  /** Whether it carries many requests and notices its own death, as HTTP/2 does. */
  readonly multiplexed: boolean;
  /** Whether it can take a request now. */
  readonly available: boolean;
  readonly idle: boolean;
  /** Whether it awaits a reply on a socket that it took from the pool, and cannot tell if that is dead. */
  readonly unproven: boolean;
  /** Returns a function that cancels the request. */
  send(outgoing: Outgoing, receiver: Receiver): () => void;
  /** Takes no more requests, and closes after the last. */
  retire(): void;
  destroy(): void;
}
