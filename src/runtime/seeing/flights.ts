import type { Call } from "../../client/api.ts";
import { BusyMap } from "../../wire/busy-map.ts";
import type { ObjectName } from "../record.ts";

/** A write that is not yet answered. */
interface Flight<Writer> {
  readonly writer: Writer;
  waiting?: (() => void)[];
  landing?: NodeJS.Immediate;
}

/** The writes that could have made an event, which can come before their replies. */
export interface Suspicion<Writer> {
  /** Who sent the first of them. */
  readonly writer: Writer;
  /** Resolves once all have been answered, or have failed. */
  readonly landed: Promise<unknown>;
}

/** An operator's writes that are under way. */
export class Flights<Writer> {
  readonly #open = new BusyMap<Call, Flight<Writer>>();

  sent(call: Call, writer: Writer): void {
    if (!call.kind || call.method === "GET" || call.dryRun) return;
    const retried = this.#open.get(call);
    if (retried) clearImmediate(retried.landing);
    else this.#open.set(call, { writer });
  }

  answered(call: Call): void {
    const flight = this.#open.get(call);
    if (!flight) return;
    clearImmediate(flight.landing);
    // The writer takes note of the reply a few microtasks after the client's hooks have seen it.
    flight.landing = setImmediate(() => {
      this.#open.delete(call);
      for (const resolve of flight.waiting ?? []) resolve();
    });
  }

  /** A request that a later hook refused is never answered. */
  abandon(writer: Writer): void {
    for (const [call, flight] of this.#open) if (flight.writer === writer) this.answered(call);
  }

  to({ kind, namespace, name }: ObjectName): Suspicion<Writer> | undefined {
    const suspects: Flight<Writer>[] = [];
    for (const [call, flight] of this.#open) {
      // A create may leave the name to the server.
      if ((call.name || name) === name && call.kind?.kind === kind && call.namespace === namespace)
        suspects.push(flight);
    }
    if (!suspects[0]) return undefined;
    const landingOf = (flight: Flight<Writer>): Promise<void> =>
      new Promise((resolve) => (flight.waiting ??= []).push(resolve));
    return { writer: suspects[0].writer, landed: Promise.all(suspects.map(landingOf)) };
  }
}
