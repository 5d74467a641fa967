import type { Stored } from "../wire/object.ts";

/** An object, as a record names it. */
export interface ObjectName {
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
}

/** Why a reconcile ran. "kinds" means that an optional kind came or went. */
export interface Cause {
  readonly type: "start" | "created" | "changed" | "deleted" | "retry" | "timer" | "trigger" | "kinds";
  /** The object that was created, changed or deleted. */
  readonly object?: ObjectName;
  /** The first few fields that changed. */
  readonly fields?: readonly string[];
}

/** What a reconcile read: one object if there is a `name`, and otherwise a list. */
export interface Read {
  readonly via: "get" | "list" | "children" | "client";
  readonly kind: string;
  readonly namespace?: string;
  readonly name?: string;
  readonly selector?: string;
  /** How many objects it found. */
  readonly found: number;
  /** The resourceVersion of the one object. */
  readonly version?: string;
}

/** One field of a diff. No `from` means that it was added, and no `to` that it was removed. */
export interface FieldChange {
  readonly path: string;
  readonly from?: unknown;
  readonly to?: unknown;
}

/** A write that a reconcile made. "sent" is a call whose outcome cannot be seen, such as an eviction. */
export interface Write {
  readonly action:
    | "created"
    | "updated"
    | "repaired"
    | "deleted"
    | "pruned"
    | "status"
    | "finalizer"
    | "sent";
  readonly object: ObjectName;
  /** For "sent": the subresource, or the method and path of a raw request. */
  readonly request?: string;
  readonly diff?: readonly FieldChange[];
  /** The diff has more fields than are listed. */
  readonly truncated?: boolean;
}

/** An act outside Kubernetes. "unfinished" means that the reconcile was cut off first; only `plan` gives "planned". */
export interface Effect {
  readonly description: string;
  readonly result: "done" | "failed" | "unfinished" | "planned";
}

/** Why an object is being slowed: its reconcile keeps waking itself, or someone keeps undoing its writes. */
export interface Slowdown {
  readonly type: "loop" | "fight";
  readonly object: ObjectName;
  readonly field: string;
  /** The other side of a fight, if the server recorded it. */
  readonly manager?: string;
  readonly message: string;
  /** Milliseconds for which the next round is held back. */
  readonly delay: number;
}

/** How a reconcile ended. "superseded" means that the object changed under it, so it runs again. */
export type Result = "ready" | "waiting" | "failed" | "stalled" | "paused" | "finalized" | "superseded";

/** What one reconcile did. Values from Secrets are redacted. */
export interface ReconcileRecord {
  readonly controller: string;
  readonly object: ObjectName;
  readonly uid: string;
  /** The generation that it worked on. */
  readonly generation?: number;
  readonly startedAt: string;
  readonly milliseconds: number;
  readonly causes: readonly Cause[];
  readonly reads: readonly Read[];
  readonly writes: readonly Write[];
  readonly effects: readonly Effect[];
  /** How many reads, writes and effects are left out to bound the record. */
  readonly omitted?: number;
  readonly result: Result;
  readonly reason?: string;
  readonly message?: string;
  readonly slowed?: Slowdown;
  /** Milliseconds until the next run that is already planned. */
  readonly nextIn?: number;
  readonly traceId?: string;
}

export function objectName({ kind, metadata: { namespace, name } }: Stored): ObjectName {
  return namespace ? { kind, namespace, name } : { kind, name };
}

/** An object for people: "Deployment shop/web". */
export function titleOf({ kind, namespace, name }: ObjectName): string {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}
