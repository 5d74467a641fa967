import { messageOf, SetpointError } from "../wire/errors.ts";
import type { Result } from "./record.ts";

/** Throw it for a fault that retrying cannot mend. The object is `Stalled` until something changes. */
export class TerminalError extends Error {
  override name = "TerminalError";
  /** One CamelCase word for the condition, such as "InvalidSchedule". */
  readonly reason: string;

  constructor(reason: string, message: string = reason, options?: ErrorOptions) {
    super(message, options);
    this.reason = reason;
  }
}

/** A fault that the framework found in a reconcile, with the reason that its condition shows. */
export class ReconcileError extends SetpointError {
  override name = "ReconcileError";
  readonly reason: string;

  constructor(reason: string, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** The object changed or went after the reconcile read it. */
export class SupersededError extends SetpointError {
  override name = "SupersededError";

  constructor() {
    super("The object changed during the reconcile, which will run again.");
  }
}

/** How a reconcile ended. */
export interface Outcome {
  readonly result: Result;
  readonly reason: string;
  readonly message: string;
  readonly error?: unknown;
}

export const READY: Outcome = { result: "ready", reason: "Reconciled", message: "" };
export const FINALIZED: Outcome = { result: "finalized", reason: "Finalized", message: "" };
export const SUPERSEDED: Outcome = { result: "superseded", reason: "Superseded", message: "" };

export function outcomeOf(error: unknown): Outcome {
  if (error instanceof SupersededError) return SUPERSEDED;
  const message = messageOf(error);
  if (error instanceof TerminalError) return { result: "stalled", reason: error.reason, message, error };
  return {
    result: "failed",
    reason: error instanceof ReconcileError ? error.reason : "ReconcileFailed",
    message,
    error,
  };
}
