import type { Client } from "../client/api.ts";
import { ConfigError, ConnectionError, isApiError } from "../client/errors.ts";
import { type Kind, resourceName } from "../schema/kind.ts";
import { messageOf, SetpointError } from "../wire/errors.ts";
import type { Stored } from "../wire/object.ts";
import { type Requirement, satisfies } from "../wire/selector.ts";
import { ListWatch } from "./list-watch.ts";
import { type Change, Mirror } from "./mirror.ts";
import { isSecret, withoutValues } from "./secrets.ts";

/** What one list-and-watch covers. No namespace means all of them. */
export interface Coverage {
  readonly kind: Kind;
  readonly namespace?: string;
  readonly selector: readonly Requirement[];
}

/** Long enough for a CRD or a role that was applied a moment ago to take effect. */
const SETTLING = 2500;
const SYNC_TIMEOUT = 120_000;

/** One shared list-and-watch, and those who listen to it. */
export class Informer {
  readonly coverage: Coverage;
  readonly mirror: Mirror;
  readonly #listeners: ((change: Change) => void)[] = [];

  constructor(coverage: Coverage) {
    this.coverage = coverage;
    this.mirror = new Mirror((change) => {
      for (const listener of this.#listeners) listener(change);
    });
  }

  listen(listener: (change: Change) => void): void {
    this.#listeners.push(listener);
  }

  spans(namespace: string | undefined): boolean {
    return this.coverage.namespace === undefined || this.coverage.namespace === namespace;
  }

  learn(object: Stored): void {
    this.mirror.learn(this.#trim(object), satisfies(object.metadata.labels, this.coverage.selector));
  }

  /** Resolves after the first list, and goes on until the signal aborts. Later faults go to `onError`. */
  start(client: Client, signal: AbortSignal, onError: (error: unknown) => void): Promise<void> {
    const { kind, namespace, selector } = this.coverage;
    const startedAt = performance.now();
    let synced = false;
    return new Promise((resolve, reject) => {
      const listWatch = new ListWatch({
        client,
        kind,
        mirror: this.mirror,
        select: {
          namespace,
          allNamespaces: namespace === undefined,
          labels: { matchExpressions: selector },
          metadataOnly: isSecret(kind),
        },
        trim: (object) => this.#trim(object),
        onSynced: () => {
          synced = true;
          resolve();
        },
        onError: (error) => {
          const patience = needsMending(error) ? SETTLING : SYNC_TIMEOUT;
          if (!synced && performance.now() - startedAt > patience) reject(explain(kind, error));
          else if (synced || !needsMending(error)) onError(explain(kind, error));
        },
      });
      void listWatch.run(signal).then(() => reject(signal.reason));
    });
  }

  #trim(object: Stored): Stored {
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
