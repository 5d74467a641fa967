import type { Client } from "../client/api.ts";
import { isApiError } from "../client/errors.ts";
import type { Log } from "../runtime/log.ts";
import type { Kind } from "../schema/kind.ts";
import type { Identity } from "../wire/certificates.ts";
import { messageOf } from "../wire/errors.ts";
import { backoff, pause } from "../wire/time.ts";
import { advance, bundleOf, issueGeneration, type Keys, type Policy, stepOf } from "./certificates/keys.ts";
import type { KeyStore } from "./certificates/store.ts";
import type { Target } from "./registration/targets.ts";

export interface KeeperOptions {
  /** Its calls end when the signal aborts. */
  readonly client: Client;
  readonly signal: AbortSignal;
  readonly log: Log;
  readonly store: KeyStore;
  readonly policy: Policy;
  present(identity: Identity): void;
}

/** One object, to be watched by name. */
export interface Watched {
  readonly kind: Kind;
  readonly name: string;
  readonly namespace?: string;
}

/** How often to check on another copy that serves in our place. */
const CHECK_INTERVAL = 1000;
/** Timers stand still while a machine sleeps, and certificates do not. */
const LONGEST_WAIT = 600_000;

/** Keeps the certificate fresh and trusted. Every replica runs one; compare-and-swap keeps them in step. */
export class Keeper {
  readonly #options: KeeperOptions;
  #keys: Keys | undefined;
  /** The bundle that every target has been seen to hold, and since when. */
  #trusted: { readonly bundle: string; readonly since: number } | undefined;
  #woken = new AbortController();

  constructor(options: KeeperOptions) {
    this.#options = options;
  }

  /** Brings the keys and the targets in line. Resolves to the milliseconds until that is needed again. */
  async settle(targets: readonly Target[]): Promise<number> {
    for (let conflicts = 1; ; conflicts++) {
      try {
        const wait = await this.#pass(targets);
        if (wait > 0) return wait;
      } catch (error) {
        // Another replica was first, and has probably done the same.
        if (!isApiError(error, 409) || conflicts > 20) throw error;
        await pause(backoff(conflicts, 10, 500), this.#options.signal);
      }
    }
  }

  /** Settles again whenever something changes or falls due, until the signal aborts. Never rejects. */
  async keep(targets: readonly Target[], watched: readonly Watched[]): Promise<void> {
    const { signal, log } = this.#options;
    signal.addEventListener("abort", () => this.#woken.abort(), { once: true });
    const watches = watched.map((each) => this.#watch(each));
    for (let failures = 0; !signal.aborted; ) {
      this.#woken = new AbortController();
      let wait: number;
      try {
        wait = await this.settle(targets);
        failures = 0;
      } catch (error) {
        if (signal.aborted) break;
        log.warn("Cannot keep the webhook certificate, and will try again", { error: messageOf(error) });
        wait = backoff(++failures, 200, 30_000);
      }
      await pause(Math.min(wait, LONGEST_WAIT), this.#woken.signal);
      // Someone who keeps undoing our writes must not make this loop spin.
      await pause(50, signal);
    }
    await Promise.all(watches);
  }

  async #pass(targets: readonly Target[]): Promise<number> {
    const { client, store, policy } = this.#options;
    // Read before the keys, and written only if unchanged: so an older bundle never replaces a newer one.
    const live = await Promise.all(targets.map(({ kind, name }) => client.find(kind, name)));
    const keys = await this.#load();
    const bundle = bundleOf(keys);
    const trusted = this.#trusted?.bundle === bundle ? this.#trusted : undefined;
    this.#trusted = undefined;
    const results = [];
    for (const [at, target] of targets.entries()) results.push(await target.mend(live[at], bundle));
    const since = trusted && !results.includes("written") ? trusted.since : performance.now();
    this.#trusted = { bundle, since };

    const step = stepOf(keys, policy, Date.now(), performance.now() - since);
    if (step.wait > 0) return results.includes("lent") ? Math.min(step.wait, CHECK_INTERVAL) : step.wait;
    await store.save(await advance(keys, step, policy));
    return 0;
  }

  async #load(): Promise<Keys> {
    const { store, policy } = this.#options;
    let keys = await store.load();
    if (!keys) {
      // A lost Secret gets back what is being served, which is what is trusted.
      keys = this.#keys ?? { current: await issueGeneration(policy) };
      await store.save(keys);
    }
    this.#keys = keys;
    this.#options.present(keys.current);
    return keys;
  }

  async #watch({ kind, name, namespace }: Watched): Promise<void> {
    const { client, signal, log } = this.#options;
    const wake = (): void => this.#woken.abort();
    // RBAC can limit a watch to one name only if it selects that name.
    const options = { namespace, fields: `metadata.name=${name}`, metadataOnly: true, onOpen: wake };
    for (let failures = 0; !signal.aborted; await pause(backoff(failures + 1, 250, 30_000), signal)) {
      const startedAt = performance.now();
      await client
        .watch(kind, options, ({ type }) => type === "BOOKMARK" || wake())
        .catch((error: unknown) => {
          if (!signal.aborted) log.warn(`Cannot watch the ${kind.kind} ${name}`, { error: messageOf(error) });
        });
      failures = performance.now() - startedAt > 10_000 ? 0 : failures + 1;
    }
  }
}
