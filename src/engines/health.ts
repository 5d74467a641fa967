import type { Waiting } from "../runtime/context.ts";

/** An object by its title, and how ready it is. */
export interface Standing {
  readonly title: string;
  readonly state: string;
  readonly message: string;
}

/** What a parent waits for: the first child that has failed, or else the first that is not ready. */
export function waitingFor(children: readonly Standing[]): Waiting | undefined {
  const failed = children.find(({ state }) => state === "failed");
  const worst = failed ?? children.find(({ state }) => state !== "ready");
  return (
    worst && { reason: failed ? "Unhealthy" : "RollingOut", message: `${worst.title}: ${worst.message}` }
  );
}
