import type { IncomingHttpHeaders } from "node:http";
import type { Breakage, Connection, Outgoing, Receiver } from "./transport/connection.ts";
import { Deadline, onAbort } from "./waiting.ts";

/** Takes a successful reply piece by piece. A throw ends the exchange. */
export interface Sink {
  open(code: number, headers: IncomingHttpHeaders): void;
  /** Returns true when it wants no more. `wanted` says whether the exchange is still on. */
  data(chunk: Buffer, wanted: () => boolean): boolean;
}

export interface Plan {
  readonly signals: readonly AbortSignal[];
  /** The longest wait for the next byte. */
  readonly quietMs: number;
  /** The longest that a successful reply may last. */
  readonly totalMs?: number;
  readonly sink?: Sink;
  /** Gives a successful reply one character for each byte. */
  readonly binary?: boolean;
}

/** How one exchange ended. `code` is there if the head of a reply came. */
export type Outcome = { readonly code?: number; readonly headers: IncomingHttpHeaders } & (
  | { readonly ended: "whole"; readonly code: number; readonly body: string }
  | { readonly ended: Breakage | "timeout" | "oversized"; readonly cause?: unknown }
  | { readonly ended: "thrown"; readonly thrown: unknown }
);

/** Just under the longest string that V8 can hold. */
export const MAX_REPLY_MIB = 500;

export function isSuccess(code: number | undefined): boolean {
  return code !== undefined && code >= 200 && code < 300;
}

/** Sends one request at once and follows its reply. It always resolves. */
export function exchange(connection: Connection, outgoing: Outgoing, plan: Plan): Promise<Outcome> {
  return new Promise((resolve) => new Exchange(plan, resolve).start(connection, outgoing));
}

class Exchange implements Receiver {
  readonly #plan: Plan;
  readonly #resolve: (outcome: Outcome) => void;
  readonly #quiet: Deadline;
  readonly #stopListening: () => void;
  readonly #chunks: Buffer[] = [];
  #total?: Deadline;
  #cancel?: () => void;
  #sink?: Sink;
  #code?: number;
  #headers: IncomingHttpHeaders = {};
  #size = 0;
  #over = false;

  constructor(plan: Plan, resolve: (outcome: Outcome) => void) {
    this.#plan = plan;
    this.#resolve = resolve;
    this.#quiet = new Deadline(plan.quietMs, () => this.#giveUp("timeout"));
    this.#stopListening = onAbort(plan.signals, (reason) => this.#throw(reason));
  }

  start(connection: Connection, outgoing: Outgoing): void {
    try {
      for (const signal of this.#plan.signals) signal.throwIfAborted();
      this.#cancel = connection.send(outgoing, this);
    } catch (error) {
      this.#throw(error);
    }
  }

  head(code: number, headers: IncomingHttpHeaders): void {
    if (this.#over) return;
    this.#code = code;
    this.#headers = headers;
    this.#quiet.restart();
    if (!isSuccess(code)) return;
    const { sink, totalMs } = this.#plan;
    if (totalMs) this.#total = new Deadline(totalMs, () => this.#giveUp("timeout"));
    this.#sink = sink;
    try {
      sink?.open(code, headers);
    } catch (error) {
      this.#throw(error);
    }
  }

  data(chunk: Buffer): void {
    if (this.#over) return;
    this.#quiet.restart();
    if (!this.#sink) {
      this.#chunks.push(chunk);
      this.#size += chunk.length;
      if (this.#size > MAX_REPLY_MIB * 2 ** 20) this.#giveUp("oversized");
      return;
    }
    try {
      if (!this.#sink.data(chunk, () => !this.#over)) return;
      this.end();
      this.#cancel?.();
    } catch (error) {
      this.#throw(error);
    }
  }

  end(): void {
    const chunks = this.#chunks;
    const encoding = this.#plan.binary && isSuccess(this.#code) ? "latin1" : "utf8";
    const body = (chunks.length > 1 ? Buffer.concat(chunks) : chunks[0])?.toString(encoding) ?? "";
    this.#finish({ ended: "whole", code: this.#code ?? 0, headers: this.#headers, body });
  }

  broken(ended: Breakage, cause?: unknown): void {
    this.#finish({ ended, cause, code: this.#code, headers: this.#headers });
  }

  #giveUp(ended: "timeout" | "oversized"): void {
    if (this.#finish({ ended, code: this.#code, headers: this.#headers })) this.#cancel?.();
  }

  #throw(thrown: unknown): void {
    if (this.#finish({ ended: "thrown", thrown, code: this.#code, headers: this.#headers })) this.#cancel?.();
  }

  #finish(outcome: Outcome): boolean {
    if (this.#over) return false;
    this.#over = true;
    this.#chunks.length = 0;
    this.#quiet.cancel();
    this.#total?.cancel();
    this.#stopListening();
    this.#resolve(outcome);
    return true;
  }
}
