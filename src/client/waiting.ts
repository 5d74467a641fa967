import { setMaxListeners } from "node:events";

/** How long the client waits, in milliseconds. */
export interface Timing {
  /** For a connection, proxy and TLS handshakes included. */
  readonly connectMs: number;
  /** For the next byte of an ordinary reply. The server's own limit is 60 s. */
  readonly requestMs: number;
  /** For a sign of life, before a connection counts as dead. */
  readonly silenceMs: number;
  /** The shortest time that a watch is asked to last. The longest is twice that. */
  readonly watchMs: number;
  /** Between readings of token, certificate and CA files. */
  readonly rereadMs: number;
  /** For an exec plugin that has no terminal to ask questions on. */
  readonly execMs: number;
}

export const DEFAULT_TIMING: Timing = {
  connectMs: 10_000,
  requestMs: 65_000,
  silenceMs: 18_000,
  watchMs: 300_000,
  rereadMs: 30_000,
  execMs: 60_000,
};

export const TICKS = 12;

/**
 * A timeout that counts ticks, not time. However long the event loop was blocked, that costs one tick,
 * so an answer that waits unread in a socket is never taken for silence. It keeps the process alive.
 */
export class Deadline {
  #ticks = 0;
  readonly #timer: NodeJS.Timeout;

  constructor(milliseconds: number, expire: () => void) {
    this.#timer = setInterval(
      () => {
        if (++this.#ticks < TICKS) return;
        this.cancel();
        expire();
      },
      Math.ceil(milliseconds / TICKS),
    );
  }

  restart(): void {
    this.#ticks = 0;
  }

  cancel(): void {
    clearInterval(this.#timer);
  }
}

/** Calls `abort` with the reason when one of the signals fires. Returns a function that stops listening. */
export function onAbort(signals: readonly AbortSignal[], abort: (reason: unknown) => void): () => void {
  const listener = (event: Event): void => abort((event.target as AbortSignal).reason);
  for (const signal of signals) {
    // Many requests at once on one signal are no leak.
    setMaxListeners(0, signal);
    signal.addEventListener("abort", listener);
  }
  return () => {
    for (const signal of signals) signal.removeEventListener("abort", listener);
  };
}

/** Waits for work that others may share, so an abort ends the wait and not the work. */
export function unlessAborted<T>(work: Promise<T>, signals: readonly AbortSignal[]): Promise<T> {
  return new Promise((resolve, reject) => {
    void work.then(resolve, reject).finally(onAbort(signals, reject));
    const aborted = signals.find((signal) => signal.aborted);
    if (aborted) reject(aborted.reason);
  });
}

export async function pause(milliseconds: number, signals: readonly AbortSignal[]): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  let stopListening: (() => void) | undefined;
  for (const signal of signals) signal.throwIfAborted();
  try {
    await new Promise((resolve, reject) => {
      timer = setTimeout(resolve, milliseconds);
      stopListening = onAbort(signals, reject);
    });
  } finally {
    clearTimeout(timer);
    stopListening?.();
  }
}
