import { randomBytes } from "node:crypto";
import type { Client } from "../client/api.ts";
import { isApiError } from "../client/errors.ts";
import { kind } from "../schema/kind.ts";
import { messageOf } from "../wire/errors.ts";
import { childName } from "../wire/names.ts";
import type { Stored } from "../wire/object.ts";
import { timestamp } from "../wire/time.ts";
import type { Logger } from "./log.ts";
import { clip, legalReason } from "./status/conditions.ts";

const Event = kind({ apiVersion: "v1", kind: "Event", plural: "events", namespaced: true });

const MAX_QUEUED = 1000;
const MAX_OBJECTS = 4096;
const BURST = 25;
const REFILL = 300_000;

export interface EventNote {
  readonly type: "Normal" | "Warning";
  readonly reason: string;
  readonly message: string;
}

/** What has been sent for one object and type of Event. */
interface Budget {
  tokens: number;
  at: number;
  readonly sent: Map<string, { readonly name: string; count: number }>;
}

/** Sends Events in the background, one at a time. Repeats raise a count, and a flood is dropped. */
export class EventRecorder {
  readonly #component: string;
  readonly #log: Logger;
  readonly #budgets = new Map<string, Budget>();
  #queued = 0;
  #tail: Promise<void> = Promise.resolve();

  constructor(component: string, log: Logger) {
    this.#component = component;
    this.#log = log;
  }

  record(client: Client, object: Stored, note: EventNote): void {
    const budget = this.#budget(`${object.metadata.uid} ${note.type}`);
    if (budget.tokens < 1 || this.#queued >= MAX_QUEUED) return;
    budget.tokens--;
    this.#queued++;
    this.#tail = this.#tail
      .then(() => this.#send(client, object, note, budget))
      .catch((error: unknown) => {
        const report = isApiError(error, 400, 403, 422) && !messageOf(error).includes("being terminated");
        this.#log[report ? "warn" : "debug"]("Could not record an Event", { error: messageOf(error) });
      })
      .finally(() => this.#queued--);
  }

  /** Resolves when all that was recorded so far has been sent or given up. */
  flushed(): Promise<void> {
    return this.#tail;
  }

  #budget(key: string): Budget {
    const now = performance.now();
    const budget = this.#budgets.get(key) ?? { tokens: BURST, at: now, sent: new Map() };
    budget.tokens = Math.min(BURST, budget.tokens + (now - budget.at) / REFILL);
    budget.at = now;
    this.#budgets.delete(key);
    this.#budgets.set(key, budget);
    dropOldest(this.#budgets, MAX_OBJECTS);
    return budget;
  }

  async #send(client: Client, object: Stored, note: EventNote, { sent }: Budget): Promise<void> {
    const { name: objectName, namespace, uid } = object.metadata;
    const where = { namespace: namespace ?? "default" };
    const reason = legalReason(note.reason);
    const message = clip(note.message, 1024);
    const now = timestamp();
    const earlier = sent.get(`${reason} ${message}`);
    if (earlier) {
      try {
        await client.patch(Event, earlier.name, { count: ++earlier.count, lastTimestamp: now }, where);
        return;
      } catch (error) {
        // Events expire after an hour.
        if (!isApiError(error, 404)) throw error;
      }
    }
    const name = `${childName(objectName)}.${randomBytes(8).toString("hex")}`;
    await client.create(Event, {
      metadata: { name, ...where },
      involvedObject: { apiVersion: object.apiVersion, kind: object.kind, name: objectName, namespace, uid },
      type: note.type,
      reason,
      message,
      count: 1,
      firstTimestamp: now,
      lastTimestamp: now,
      source: { component: this.#component },
      reportingComponent: this.#component,
    });
    sent.set(`${reason} ${message}`, { name, count: 1 });
    dropOldest(sent, BURST);
  }
}

function dropOldest(entries: Map<string, unknown>, most: number): void {
  if (entries.size > most) entries.delete(entries.keys().next().value as string);
}
