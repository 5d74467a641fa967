import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import type { Client } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import type { Lease as LeaseObject } from "../../kinds/generated/coordination.ts";
import { kind } from "../../schema/kind.ts";
import { type Duration, milliseconds } from "../../wire/duration.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import type { Stored } from "../../wire/object.ts";
import { backoff, pause } from "../../wire/time.ts";
import type { Logger } from "../log.ts";

export const Lease = kind<LeaseObject>({
  apiVersion: "coordination.k8s.io/v1",
  kind: "Lease",
  plural: "leases",
  namespaced: true,
});
export type StoredLease = Stored<LeaseObject>;

/** One process's part in a set of Leases. Times are in milliseconds, in client-go's proportions. */
export interface Candidate {
  /** Its calls default to the Leases' namespace. */
  readonly client: Client;
  readonly identity: string;
  /** How long others wait after a Lease last changed. */
  readonly duration: number;
  /** How long the holder acts after it sent a renewal that landed. */
  readonly validity: number;
  /** The time between renewals. */
  readonly interval: number;
  readonly log: Logger | undefined;
}

export function leaseLength(given: Duration): number {
  const length = milliseconds(given);
  if (length >= 1000 && length <= 3_600_000 && length % 1000 === 0) return length;
  throw new SetpointError(
    `A lease cannot last ${JSON.stringify(given)}: give whole seconds, from "1s" to "1h".`,
  );
}

export function candidateOf(
  client: Client,
  options: { readonly identity?: string; readonly leaseDuration?: Duration; readonly log?: Logger },
): Candidate {
  const duration = leaseLength(options.leaseDuration ?? "15s");
  return {
    client,
    // A restarted Pod keeps its name, and must not take its former self's Lease for its own.
    identity: `${options.identity ?? hostname()}_${randomBytes(6).toString("hex")}`,
    duration,
    validity: (duration * 2) / 3,
    interval: (duration * 2) / 15,
    log: options.log,
  };
}

/** A client for one short exchange, so that a hung request leaves time for another. */
export function briefly({ client, validity }: Candidate, signal?: AbortSignal): Client {
  return client.derive({ signal }).derive({ signal: AbortSignal.timeout(Math.ceil(validity / 2)) });
}

/** Now, with the six fractional digits that a Lease's times must have. */
export function microTime(): string {
  return new Date().toISOString().replace("Z", "000Z");
}

export function holderOf(lease: StoredLease | undefined): string | undefined {
  return lease?.spec?.holderIdentity || undefined;
}

/** Frees a Lease that is still exactly as given. */
export function vacate(client: Client, lease: StoredLease): Promise<StoredLease> {
  const spec = { ...lease.spec, holderIdentity: "", leaseDurationSeconds: 1, renewTime: microTime() };
  return client.update(Lease, { ...lease, spec });
}

/** Long enough for a role or a namespace that was applied a moment ago to take effect. */
const SETTLING = 2500;

/** Paces the retries of a loop over Leases, and gives up if it has never worked and never will. */
export class Setbacks {
  readonly #candidate: Candidate;
  readonly #startedAt = performance.now();
  #inARow = 0;
  #hasWorked = false;

  constructor(candidate: Candidate) {
    this.#candidate = candidate;
  }

  worked(): void {
    this.#inARow = 0;
    this.#hasWorked = true;
  }

  async endure(error: unknown, signal: AbortSignal): Promise<void> {
    const { client, log, interval } = this.#candidate;
    if (signal.aborted) return;
    const hopeless = !this.#hasWorked && isApiError(error, 400, 401, 403, 404, 422);
    if (hopeless && performance.now() - this.#startedAt > SETTLING) {
      const message = `Cannot keep a Lease in namespace "${client.namespace}": ${messageOf(error)}`;
      throw new SetpointError(message, { cause: error });
    }
    // Losing a race is how Leases work.
    if (!hopeless && !isApiError(error, 409))
      log?.warn("Could not reach a Lease", { error: messageOf(error) });
    await pause(backoff(++this.#inARow, 50, interval), signal);
  }
}
