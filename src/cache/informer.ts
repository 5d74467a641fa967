import type { Client } from "../client/api.ts";
import { ConfigError, ConnectionError, isApiError } from "../client/errors.ts";
import { type Kind, resourceName } from "../schema/kind.ts";
import { messageOf, SetpointError } from "../wire/errors.ts";
import type { Stored } from "../wire/object.ts";
import { type Requirement, satisfies } from "../wire/selector.ts";
import { untilCaughtUp } from "./catch-up.ts";
import { ListWatch, type ListWatchOptions } from "./list-watch.ts";
import { type Change, Mirror } from "./mirror.ts";
import { Projection } from "./projection.ts";
import { isSecret, withoutValues } from "./secrets.ts";

/** What one list-and-watch covers. No namespace means all of them. */
export interface Coverage {
  readonly kind: Kind;
  readonly namespace?: string;
  readonly selector: readonly Requirement[];
}

/** Picks the objects that a view needs. It reads only their metadata, and its answers may change. */
export type Filter = (object: Stored) => boolean;

/** Long enough for a CRD or a role that was applied a moment ago to take effect. */
const SETTLING = 2500;
const SYNC_TIMEOUT = 120_000;

/** One shared list-and-watch, and those who listen to it. */
export class Informer {
  readonly coverage: Coverage;
  readonly mirror: Mirror;
  readonly #listeners: ((change: Change) => void)[] = [];
  readonly #servingListeners: (() => void)[] = [];
  /** Absent once any view needs every object. */
  #filters: Filter[] | undefined = [];
  /** The fields that the views need, or `null` once one needs whole objects. */
  #projection: Projection | null | undefined;
  #optional = true;
  #served = true;
  #running: { readonly listWatch: ListWatch; readonly options: ListWatchOptions } | undefined;

  constructor(coverage: Coverage) {
    this.coverage = coverage;
    this.mirror = new Mirror((change) => {
      for (const listener of this.#listeners) listener(change);
    });
  }

  /** The first list is no change, and is not reported. */
  listen(listener: (change: Change) => void): void {
    this.#listeners.push(listener);
  }

  /** Adds what one more view needs. */
  serve(kind: Kind, needs: Filter | undefined): void {
    this.#filters = needs && this.#filters && [...this.#filters, needs];
    this.#optional &&= kind.optional === true;
    const whole = !kind.fields || this.#projection === null;
    this.#projection = whole ? null : new Projection([...(this.#projection?.paths ?? []), ...kind.fields]);
  }

  get isProjected(): boolean {
    return Boolean(this.#projection);
  }

  get isServed(): boolean {
    return this.#served;
  }

  listenToServing(listener: () => void): void {
    this.#servingListeners.push(listener);
  }

  /** For how many milliseconds the watch has been failing; 0 while it works. */
  get deadFor(): number {
    return this.#running?.listWatch.deadFor ?? 0;
  }

  async catchUp(signal: AbortSignal): Promise<void> {
    if (!this.#running) return;
    const { listWatch, options } = this.#running;
    // What the filters left out before can only come from a list.
    if (this.#filters || !this.#served || !(await untilCaughtUp(options, signal)))
      await listWatch.relist(signal);
  }

  evict(): void {
    if (this.#filters) this.mirror.evict((object) => this.#keeps(object));
  }

  spans(namespace: string | undefined): boolean {
    return this.coverage.namespace === undefined || this.coverage.namespace === namespace;
  }

  learn(object: Stored): void {
    const belongs = satisfies(object.metadata.labels, this.coverage.selector) && this.#keeps(object);
    this.mirror.learn(this.#trim(object), belongs);
  }

  /** Resolves after the first list, and goes on until the signal aborts. Later faults go to `onError`. */
  start(client: Client, signal: AbortSignal, onError: (error: unknown) => void): Promise<void> {
    const { kind, namespace, selector } = this.coverage;
    const startedAt = performance.now();
    let synced = false;
    return new Promise((resolve, reject) => {
      const options: ListWatchOptions = {
        client,
        kind,
        mirror: this.mirror,
        select: {
          namespace,
          allNamespaces: namespace === undefined,
          labels: { matchExpressions: selector },
          metadataOnly: isSecret(kind) || this.#projection?.isMetadataOnly,
        },
        optional: this.#optional,
        keeps: (object) => this.#keeps(object),
        trim: (object) => this.#trim(object),
        onSynced: (served) => {
          const changed = synced && served !== this.#served;
          this.#served = served;
          if (changed) for (const listener of this.#servingListeners) listener();
          synced = true;
          resolve();
        },
        onError: (error) => {
          const patience = needsMending(error) ? SETTLING : SYNC_TIMEOUT;
          if (!synced && performance.now() - startedAt > patience) reject(explain(kind, error));
          else if (synced || !needsMending(error)) onError(explain(kind, error));
        },
      };
      const listWatch = new ListWatch(options);
      this.#running = { listWatch, options };
      void listWatch.run(signal).then(() => reject(signal.reason));
    });
  }

  #keeps(object: Stored): boolean {
    return this.#filters?.some((needs) => needs(object)) ?? true;
  }

  #trim(object: Stored): Stored {
    if (this.#projection) return this.#projection.of(object);
    return isSecret(this.coverage.kind) ? withoutValues(object) : object;
  }
}

function needsMending(error: unknown): boolean {
  return error instanceof ConnectionError || error instanceof ConfigError || isApiError(error, 401, 403, 404);
}

function explain(kind: Kind, cause: unknown): unknown {
  if (cause instanceof ConnectionError || cause instanceof ConfigError) return cause;
  const cannot = `Cannot watch ${resourceName(kind)}`;
  if (isApiError(cause, 404) && kind.definition) {
    const remedy = 'Install it with "setpoint manifests <operator> --only crds | kubectl apply -f -".';
    return new SetpointError(`${cannot}: the cluster lacks the CRD for ${kind.apiVersion}. ${remedy}`, {
      cause,
    });
  }
  if (isApiError(cause, 403)) {
    const remedy =
      'Apply the roles from "setpoint manifests <operator> --only rbac", or scope the operator with -n.';
    return new SetpointError(`${cannot}: ${cause.status.message ?? "forbidden"}. ${remedy}`, { cause });
  }
  return new SetpointError(`${cannot}: ${messageOf(cause)}`, { cause });
}
