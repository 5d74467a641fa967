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
}

/** A write that a reconcile made. */
export interface Write {
  readonly action: "created" | "updated" | "repaired" | "deleted" | "pruned" | "status" | "finalizer";
  readonly object: ObjectName;
}

/** An act outside Kubernetes. "unfinished" means that the reconcile was cut off first; only `plan` gives "planned". */
export interface Effect {
  readonly description: string;
  readonly result: "done" | "failed" | "unfinished" | "planned";
}

/** How a reconcile ended. "superseded" means that the object changed under it, so it runs again. */
export type Result = "ready" | "waiting" | "failed" | "stalled" | "paused" | "finalized" | "superseded";

/** What one reconcile did. Values from Secrets are redacted. */
export interface ReconcileRecord {
  readonly controller: string;
  readonly object: ObjectName;
  readonly startedAt: string;
  readonly milliseconds: number;
  readonly causes: readonly Cause[];
  readonly writes: readonly Write[];
  readonly effects?: readonly Effect[];
  readonly result: Result;
  readonly reason?: string;
  readonly message?: string;
  /** Milliseconds until the next run that is already planned. */
  readonly nextIn?: number;
}
