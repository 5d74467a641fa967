import { dirname, join } from "node:path";
import type { Client } from "../../client/api.ts";
import { startConsole } from "../../console/server.ts";
import { isEngineFile } from "../../engines/files/locate.ts";
import type { LogLevel } from "../../runtime/log.ts";
import type { WebhookServing } from "../../webhooks/options.ts";
import { compile, endCompiler } from "../load/compile.ts";
import { withScratch } from "../load/load.ts";
import { locateOperator, shownPath } from "../load/locate.ts";
import { say, sayError } from "../terminal.ts";
import { type ClusterChoice, DevCluster } from "./cluster.ts";
import { engineSources, possibleEngineSources } from "./engine-sources.ts";
import { Samples } from "./samples.ts";
import { Version } from "./version.ts";
import { Snapshot, until } from "./watch.ts";

export interface DevOptions extends ClusterChoice {
  readonly logLevel: LogLevel;
  readonly webhooks?: WebhookServing;
  /** Runs once the cluster is up. The session ends when it does. */
  readonly alongside?: (client: Client) => Promise<void>;
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Runs the operator, and again after each save, until a signal comes. Then it removes what it started. */
export async function develop(path: string, options: DevOptions): Promise<void> {
  const entry = locateOperator(path);
  const stopping = new AbortController();
  const { signal } = stopping;
  // A repeat is ignored: npm passes on the Ctrl-C that the terminal has already sent.
  const stop = (): void => stopping.abort();
  for (const name of SIGNALS) process.on(name, stop);
  try {
    const cluster = await DevCluster.open(options, signal).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
    if (!cluster) return;
    let failure: { readonly error: unknown } | undefined;
    void options
      .alongside?.(cluster.client)
      .catch((error: unknown) => {
        if (!signal.aborted) failure = { error };
      })
      .finally(stop);
    await withScratch(async (scratch) => {
      say(`The console is at ${await startConsole(cluster.client, { signal })}`);
      return new Session({ ...options, entry, scratch, cluster, signal }).run();
    }).finally(() => cluster.close());
    if (failure) throw failure.error;
  } finally {
    for (const name of SIGNALS) process.off(name, stop);
  }
}

interface Setting extends DevOptions {
  readonly entry: string;
  readonly scratch: string;
  readonly cluster: DevCluster;
  readonly signal: AbortSignal;
}

class Session {
  readonly #setting: Setting;
  readonly #samples: Samples;
  #sources = new Snapshot();
  #running: Version | undefined;
  #installed = false;

  constructor(setting: Setting) {
    this.#setting = setting;
    this.#samples = new Samples(setting.entry);
  }

  async run(): Promise<void> {
    const { signal, cluster } = this.#setting;
    const samplesDue = (): boolean => this.#installed && this.#samples.due().length > 0;
    try {
      await this.#reload();
      for (;;) {
        await until(() => this.#sources.changed() || samplesDue(), signal);
        if (signal.aborted) return;
        await (this.#sources.changed() ? this.#reload() : this.#samples.apply(cluster.client, signal));
      }
    } finally {
      await this.#stopRunning();
    }
  }

  async #reload(): Promise<void> {
    const { entry, scratch, cluster, signal, namespace, logLevel, webhooks = {} } = this.#setting;
    const bundle = join(scratch, "operator.mjs");
    const settled = new AbortController();
    let next: Version | undefined;
    try {
      await this.#compile(bundle);
      const scope = namespace === undefined ? undefined : [namespace];
      next = new Version({ bundle, entry, namespace: cluster.client.namespace, scope, logLevel, webhooks });
      // A version that hangs as it loads must not hold up the next save, or Ctrl-C.
      const overtaken = until(() => this.#sources.changed(), AbortSignal.any([signal, settled.signal]));
      const needs = await Promise.race([next.needs, overtaken]);
      if (!needs) return;
      if (isEngineFile(entry)) this.#narrowTo(engineSources(entry, needs.files));
      await cluster.install(needs.crds, needs.borrowed);
      await this.#stopRunning();
      await cluster.expectWebhooks(needs.registers, webhooks.url);
      const kubeconfig = await cluster.grant(needs.rbac, join(scratch, "kubeconfig"));
      if (!(await Promise.race([next.start(kubeconfig), overtaken]))) return;
      this.#keep(next);
      say(`${needs.name} is running under its own RBAC. Save ${shownPath(entry)} to reload it.`);
    } catch (error) {
      if (signal.aborted) return;
      // In a script, nobody is there to save a mended file.
      if (!this.#installed && !process.stderr.isTTY) throw error;
      sayError(error);
      say(
        `${this.#running ? "The last good version is still running" : "Nothing is running"}. Waiting for a save.`,
      );
    } finally {
      settled.abort();
      if (next !== this.#running) await next?.stop();
    }
  }

  async #compile(bundle: string): Promise<void> {
    const { entry } = this.#setting;
    const sources = isEngineFile(entry) ? possibleEngineSources(entry, this.#sources) : new Snapshot();
    const sought: string[] = [];
    this.#sources = sources;
    sources.note(entry);
    for (let folder = dirname(entry); folder !== dirname(folder); folder = dirname(folder)) {
      for (const name of ["package.json", "package-lock.json", "tsconfig.json"])
        sources.note(join(folder, name));
    }
    try {
      await compile(entry, bundle, {
        file: (path) => sources.note(path),
        missing: (path) => sought.push(path),
      });
    } catch (error) {
      // Creating the missing file changes its folder.
      for (const folder of sought) sources.note(folder);
      throw error;
    } finally {
      await endCompiler();
    }
  }

  /** Unless that would forget a save. */
  #narrowTo(sources: Snapshot): void {
    if (!this.#sources.changed()) this.#sources = sources;
  }

  #keep(version: Version): void {
    this.#running = version;
    this.#installed = true;
    this.#samples.retryFailed();
    void version.ended.then((reason) => {
      if (this.#running !== version) return;
      this.#running = undefined;
      sayError(reason);
      say("Nothing is running. Waiting for a save.");
    });
  }

  async #stopRunning(): Promise<void> {
    const version = this.#running;
    this.#running = undefined;
    await version?.stop();
  }
}
