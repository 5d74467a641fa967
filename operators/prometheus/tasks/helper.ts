import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "setpoint/client";
import { Secret, ServiceAccount, TokenRequest } from "setpoint/kinds";
import { followObject } from "setpoint/stateful";
import { type Bundle, indexOf, unpack } from "../exchange/bundle.ts";
import { dataOf, type Report, reportIn } from "../exchange/report.ts";
import { configFile, fallbackName, reportName, wantedName } from "../names.ts";
import { Checker } from "./check.ts";
import { LiveFolder } from "./folder.ts";
import { bytesIn, healthOf, SeriesHistory, steady } from "./health.ts";
import { Loader } from "./loader.ts";
import type { Identity } from "./render.ts";
import { LocalServer } from "./server.ts";

export interface Setting extends Identity {
  readonly client: Client;
  readonly base: string;
  readonly uid: string;
  /** promtool or amtool. */
  readonly tool: string;
  readonly port: number;
  readonly live: string;
  readonly data: string;
  readonly log: (line: string) => void;
}

/** How often the loops look at what is in memory. */
const TICK = 200;
const LOOK = 5000;
/** A token outlasts a long outage of the API server. */
const TOKEN_SECONDS = 6 * 3600;
const RENEW = 300_000;

/** Brings the configuration to one server, and reports on it. */
export class Helper {
  readonly #setting: Setting;
  readonly #folder: LiveFolder;
  readonly #server: LocalServer;
  #report: Report;
  #head: Secret["data"];
  #bundle: { readonly revision: string; readonly value: Bundle } | undefined;
  /** The report's Secret, as it was last seen. */
  #told: Secret | undefined;
  #complaint = "";

  constructor(setting: Setting) {
    const { app, live, port, uid } = setting;
    this.#setting = setting;
    this.#folder = new LiveFolder(live);
    this.#server = new LocalServer(app, port, configFile(app, live));
    this.#report = { uid, state: "Pending", rejected: [] };
  }

  /** Resolves once there is a configuration that the server can start with. */
  async prepare(stop: AbortSignal): Promise<void> {
    const done = new AbortController();
    const signal = AbortSignal.any([stop, done.signal]);
    const loader = await this.#loader(undefined, signal);
    const { client, base } = this.#setting;
    let tried: string | undefined;
    const preparing = this.#repeat(signal, async () => {
      const revision = indexOf(this.#head)?.revision;
      if (revision === tried) return;
      await this.#load(loader);
      const fallback = this.#folder.isEmpty && (await client.find(Secret, fallbackName(base)))?.data;
      if (fallback) await loader.load(await this.#unpack(fallback));
      tried = revision;
      if (!this.#folder.isEmpty) done.abort();
    });
    await Promise.all([preparing, this.#exchange(signal)]);
    stop.throwIfAborted();
  }

  /** Keeps the running server up to date, until the signal aborts. */
  async follow(signal: AbortSignal): Promise<void> {
    const loader = await this.#loader(this.#server, signal);
    const history = new SeriesHistory();
    let tried: string | undefined;
    const loading = this.#repeat(signal, async () => {
      const revision = indexOf(this.#head)?.revision;
      const isOpen = this.#report.state === "Pending";
      if (revision === tried && !(isOpen && (await this.#server.isReady()))) return;
      await this.#load(loader);
      tried = revision;
    });
    const measuring = this.#repeat(signal, async () => {
      const began = performance.now();
      const { health: earlier, usedBytes: used } = this.#report;
      const limits = this.#bundle?.value.growth;
      const health = limits && (await healthOf(this.#server, history, limits, earlier));
      const usedBytes = steady(used, await bytesIn(this.#setting.data), 0.03);
      this.#report = { ...this.#report, health, usedBytes };
      // The list of targets can be large, and must stay a small part of the server's work.
      const pause = Math.max(LOOK, Math.min(20 * (performance.now() - began), 60_000));
      await sleep(pause, undefined, { signal });
    });
    await Promise.all([loading, measuring, this.#keepToken(signal), this.#exchange(signal)]);
  }

  async #keepToken(signal: AbortSignal): Promise<void> {
    let due = 0;
    await this.#repeat(signal, async () => {
      const account = this.#bundle?.value.tokenOf;
      // An account that is made again needs a new one.
      if (!account) due = 0;
      if (!account || performance.now() < due) return;
      const { apiVersion, kind } = TokenRequest;
      const body = { apiVersion, kind, spec: { audiences: [], expirationSeconds: TOKEN_SECONDS } };
      const { client } = this.#setting;
      const reply = await client.subresource<TokenRequest>(ServiceAccount, account, "token", {
        verb: "create",
        body,
      });
      this.#folder.writeToken(reply.status?.token ?? "");
      due = performance.now() + RENEW;
    });
  }

  async #loader(server: LocalServer | undefined, signal: AbortSignal): Promise<Loader> {
    const { client, app, tool, live, pod } = this.#setting;
    const read = new AbortController();
    await this.#repeat(AbortSignal.any([signal, read.signal]), async () => {
      const earlier = reportIn((await client.get(Secret, reportName(pod))).data);
      // A helper that was restarted leaves its word as it is, until it knows better.
      this.#report =
        earlier?.uid === this.#report.uid ? earlier : { ...this.#report, rejected: earlier?.rejected ?? [] };
      read.abort();
    });
    const checker = new Checker(app, tool, live);
    const parts = { identity: this.#setting, folder: this.#folder, checker, server, signal };
    return new Loader(parts, this.#report.rejected);
  }

  async #load(loader: Loader): Promise<void> {
    const head = this.#head;
    const revision = indexOf(head)?.revision;
    if (!head || !revision) return;
    if (this.#bundle?.revision !== revision) this.#bundle = { revision, value: await this.#unpack(head) };
    const { state, problem, rejected } = await loader.load(this.#bundle.value);
    this.#report = { ...this.#report, revision, state, problem, rejected };
    this.#setting.log(
      `Revision ${revision}: ${state}${problem ? `: ${problem}` : ""}; ${rejected.length} left out.`,
    );
  }

  #unpack(head: NonNullable<Secret["data"]>): Promise<Bundle> {
    return unpack(head, async (name) => (await this.#setting.client.get(Secret, name)).data);
  }

  /** Hears of the configuration, and keeps the report's Secret true, even if someone deletes or edits it. */
  async #exchange(signal: AbortSignal): Promise<void> {
    const { client, base, pod } = this.#setting;
    const options = { signal, complain: (error: unknown): void => this.#complain(error) };
    let compared: readonly unknown[] = [];
    const telling = this.#repeat(signal, async () => {
      const [report, told] = [this.#report, this.#told];
      if (!told || (compared[0] === report && compared[1] === told)) return;
      const data = dataOf(report);
      if (told.data?.report !== data.report)
        this.#told = await client.patch(Secret, reportName(pod), { data });
      compared = [report, told];
    });
    await Promise.all([
      telling,
      followObject(client, Secret, wantedName(base), (secret) => (this.#head = secret?.data), options),
      followObject(client, Secret, reportName(pod), (secret) => (this.#told = secret), options),
    ]);
  }

  async #repeat(signal: AbortSignal, step: () => Promise<void>): Promise<void> {
    while (!signal.aborted) {
      let pause = TICK;
      try {
        await step();
      } catch (error) {
        if (!signal.aborted) this.#complain(error);
        pause = 5 * TICK;
      }
      await sleep(pause, undefined, { signal }).catch(() => {});
    }
  }

  #complain(error: unknown): void {
    const message = error instanceof Error ? error.message : String(error);
    if (message !== this.#complaint) this.#setting.log(message);
    this.#complaint = message;
  }
}
