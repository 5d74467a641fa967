/** Waits, and resolves early when the signal aborts. */
export function pause(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const finish = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", finish);
      resolve();
    };
    const timer = setTimeout(finish, milliseconds);
    signal?.addEventListener("abort", finish);
  });
}

/** The wait after the nth failure in a row: `first`, doubling up to `most`, less up to a fifth as jitter. */
export function backoff(failures: number, first: number, most: number): number {
  return Math.round(Math.min(first * 2 ** (failures - 1), most) * (1 - Math.random() / 5));
}

/** Now, to the second, as Kubernetes writes times. */
export function timestamp(): string {
  return `${new Date().toISOString().slice(0, 19)}Z`;
}
