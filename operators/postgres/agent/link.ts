// An agent's whole contact with the operator, which is through the API server.
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "setpoint/client";
import { ConfigMap, Secret } from "setpoint/kinds";
import { followObject } from "setpoint/stateful";
import { type Ledger, ledgerSchema } from "../ledger.ts";
import { BRIEF_KEY, type Brief, REPORT_KEY, type Report } from "../messages.ts";
import { nameOf, reportName } from "../names.ts";
import { messageOf } from "../server/programs.ts";
import { Bell } from "./bell.ts";

const API_PATIENCE = 3000;

export class Link {
  /** The last that were heard of. They never go back, and outlast their objects. */
  ledger: Ledger | undefined;
  brief: Brief | undefined;
  readonly client: Client;
  readonly #cluster: string;
  readonly #instance: string;
  readonly #news = new Bell();
  #report: string | undefined;
  #stored: ConfigMap | undefined;
  #complaint = "";

  constructor(client: Client, cluster: string, instance: string) {
    this.client = client;
    this.#cluster = cluster;
    this.#instance = instance;
  }

  /** Calls `changed` after each change to the ledger or the brief, until the signal aborts. */
  async listen(changed: () => void, signal: AbortSignal): Promise<void> {
    const options = { signal, complain: (error: unknown): void => this.#complain(error) };
    const hearLedger = (found: ConfigMap | undefined): void => {
      this.ledger = ledgerIn(found) ?? this.ledger;
      changed();
    };
    const hearBrief = (found: Secret | undefined): void => {
      const text = found?.data?.[BRIEF_KEY];
      if (text) this.brief = JSON.parse(Buffer.from(text, "base64").toString()) as Brief;
      changed();
    };
    const hearReport = (found: ConfigMap | undefined): void => {
      this.#stored = found;
      this.#news.ring();
    };
    await Promise.all([
      followObject(this.client, ConfigMap, nameOf(this.#cluster, "ledger"), hearLedger, options),
      followObject(this.client, Secret, nameOf(this.#cluster, "brief"), hearBrief, options),
      followObject(this.client, ConfigMap, reportName(this.#instance), hearReport, options),
      this.#keepReport(signal),
    ]);
  }

  /** The ledger as it is this moment, or `undefined` if the API server does not say. */
  async fetchLedger(): Promise<Ledger | undefined> {
    const signal = AbortSignal.timeout(API_PATIENCE);
    return this.client
      .get(ConfigMap, nameOf(this.#cluster, "ledger"), { signal })
      .then(ledgerIn, () => undefined);
  }

  tell(report: Report): void {
    this.#report = JSON.stringify(report);
    this.#news.ring();
  }

  /** Each write is conditional, so one that lands late cannot undo a newer one. */
  async #keepReport(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await this.#news.wait(60_000, signal);
      const [report, stored] = [this.#report, this.#stored];
      if (!report || !stored || stored.data?.[REPORT_KEY] === report) continue;
      const patch = {
        metadata: { resourceVersion: stored.metadata?.resourceVersion },
        data: { [REPORT_KEY]: report },
      };
      try {
        const options = { signal: AbortSignal.timeout(API_PATIENCE) };
        const written = await this.client.patch(ConfigMap, reportName(this.#instance), patch, options);
        if (this.#stored === stored) this.#stored = written;
      } catch (error) {
        this.#complain(error);
        await sleep(250);
        this.#news.ring();
      }
    }
  }

  #complain(error: unknown): void {
    const message = messageOf(error);
    if (message !== this.#complaint) console.error(`agent: ${message}`);
    this.#complaint = message;
  }
}

function ledgerIn(found: ConfigMap | undefined): Ledger | undefined {
  try {
    return ledgerSchema.parse(JSON.parse(found?.data?.["ledger.json"] ?? ""));
  } catch {
    return undefined;
  }
}
