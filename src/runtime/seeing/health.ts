import type { Cache } from "../../cache/cache.ts";
import type { Client } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import { resourceName } from "../../schema/kind.ts";
import type { ControllerLoop } from "../loop.ts";

/** Readiness fails after this share of the time that liveness allows. */
const EARLY = 1 / 4;
const ASKING_LIMIT = 5000;

interface Fault {
  readonly text: string;
  readonly lasted: number;
}

/** From "syncing" on, the webhooks are served. */
export type Phase = "starting" | "syncing" | "working" | "stopping";

/** What the probes look at. */
export interface Vitals {
  readonly client: Client;
  readonly cache: Cache;
  readonly loops: readonly ControllerLoop[];
  /** For how many milliseconds a fault may last before liveness fails. */
  readonly patience: number;
  /** Whether the operator serves a conversion webhook. */
  readonly converts: boolean;
}

/** Answers the probes at once, with what is wrong. An empty list is a pass. */
export class Health {
  phase: Phase = "starting";
  readonly #vitals: Vitals;
  /** Since when the API server has answered, during the present faults. */
  #answeringSince: number | undefined;
  #asking = false;

  constructor(vitals: Vitals) {
    this.#vitals = vitals;
  }

  unready(): string[] {
    // Its own watches need that webhook, and a Service sends nothing to a Pod that is not ready.
    if (this.#vitals.converts && (this.phase === "syncing" || this.phase === "working")) return [];
    if (this.phase !== "working") return [`The operator is ${this.phase}.`];
    return this.#faultsOver(this.#vitals.patience * EARLY);
  }

  /** A restart cannot mend the API server, and every operator listing at once would hinder its recovery. */
  dead(): string[] {
    const { patience } = this.#vitals;
    if (this.phase !== "working" || this.#faults().length === 0) {
      this.#answeringSince = undefined;
      return [];
    }
    if (!this.#asking) void this.#askServer();
    const answering = performance.now() - (this.#answeringSince ?? Infinity);
    return answering > patience ? this.#faultsOver(patience) : [];
  }

  #faultsOver(limit: number): string[] {
    return this.#faults()
      .filter(({ lasted }) => lasted > limit)
      .map(({ text, lasted }) => `${text} for ${Math.round(lasted / 1000)} s.`);
  }

  #faults(): Fault[] {
    const watches = this.#vitals.cache.informers.map(({ coverage, deadFor }) => ({
      text: `The watch of ${resourceName(coverage.kind)} has been failing`,
      lasted: deadFor,
    }));
    const queues = this.#vitals.loops.map(({ queue, wiring: { controller } }) => ({
      text: `The queue of ${controller.name} has been stuck on a reconcile that is past its deadline`,
      lasted: (queue.ages[0] ?? 0) - controller.timeout,
    }));
    return [...watches, ...queues].filter(({ lasted }) => lasted > 0);
  }

  async #askServer(): Promise<void> {
    this.#asking = true;
    const answered = await this.#vitals.client
      .request({ path: "/readyz", signal: AbortSignal.timeout(ASKING_LIMIT) })
      .then(
        () => true,
        (error: unknown) => isApiError(error, 401, 403, 404),
      );
    this.#answeringSince = answered ? (this.#answeringSince ?? performance.now()) : undefined;
    this.#asking = false;
  }
}
