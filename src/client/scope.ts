import type { OutgoingHttpHeaders } from "node:http";
import { SetpointError } from "../wire/errors.ts";
import type { Derivation } from "./api.ts";
import type { ClusterConfig, Impersonation } from "./cluster-config.ts";

/** A client's defaults and hooks: all its derivations, added up. */
export interface Scope {
  readonly namespace: string;
  readonly fieldManager: string;
  readonly dryRun: boolean;
  readonly signals: readonly AbortSignal[];
  readonly impersonation?: OutgoingHttpHeaders;
  /** The oldest ancestor's come first. */
  readonly hooks: readonly Derivation[];
}

export function rootScope({ namespace, impersonate }: ClusterConfig): Scope {
  const impersonation = impersonate && impersonationHeaders(impersonate);
  return { namespace, fieldManager: "setpoint", dryRun: false, signals: [], impersonation, hooks: [] };
}

export function deriveScope(parent: Scope, derivation: Derivation): Scope {
  const { namespace, fieldManager, dryRun, signal, impersonate } = derivation;
  return {
    namespace: namespace ?? parent.namespace,
    fieldManager: fieldManager ?? parent.fieldManager,
    dryRun: parent.dryRun || dryRun === true,
    signals: signalsOf(parent, signal),
    impersonation: impersonate ? impersonationHeaders(impersonate) : parent.impersonation,
    hooks: [...parent.hooks, derivation],
  };
}

export function signalsOf({ signals }: Scope, signal: AbortSignal | undefined): readonly AbortSignal[] {
  return signal && !signals.includes(signal) ? [...signals, signal] : signals;
}

function impersonationHeaders({ user, uid, groups = [], extra = {} }: Impersonation): OutgoingHttpHeaders {
  const headers: OutgoingHttpHeaders = { "impersonate-user": headerValue(user) };
  if (uid) headers["impersonate-uid"] = headerValue(uid);
  if (groups.length > 0) headers["impersonate-group"] = groups.map(headerValue);
  for (const [key, values] of Object.entries(extra)) {
    const escaped = Buffer.from(key)
      .toString("latin1")
      .replace(/[^a-z\d._-]/g, (byte) => `%${byte.charCodeAt(0).toString(16).padStart(2, "0")}`);
    headers[`impersonate-extra-${escaped}`] = values.map(headerValue);
  }
  return headers;
}

function headerValue(name: string): string {
  // An empty or malformed header is dropped on the way, and the request would run with our own rights.
  if (!name || name !== name.trim() || /\p{Cc}/u.test(name)) {
    throw new SetpointError(
      `Cannot impersonate ${JSON.stringify(name)}: give a name with no control characters or outer spaces.`,
    );
  }
  return Buffer.from(name).toString("latin1");
}
