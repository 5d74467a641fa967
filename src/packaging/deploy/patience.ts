import { pause } from "../../wire/time.ts";

/** How a long step reports, and how long it may take. */
export interface Patience {
  readonly progress: (message: string) => void;
  /** In milliseconds, for each wait. */
  readonly timeout: number;
}

/** Looks until nothing is pending, and reports each change. If time runs out, resolves to what still is. */
export async function outwait(
  { progress, timeout }: Patience,
  pending: () => Promise<string | undefined>,
): Promise<string | undefined> {
  const deadline = performance.now() + timeout;
  for (let said: string | undefined; ; await pause(300)) {
    const now = await pending();
    if (now === undefined || performance.now() > deadline) return now;
    if (now !== said) progress(`Waiting: ${now}`);
    said = now;
  }
}
