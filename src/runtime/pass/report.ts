import { messageOf, SetpointError } from "../../wire/errors.ts";
import { ReconcileError, TerminalError } from "../outcome.ts";
import { objectName, type ReconcileRecord } from "../record.ts";
import { clip } from "../status/conditions.ts";
import type { Pass } from "./pass.ts";
import { type Conclusion, Reconciliation } from "./reconciliation.ts";

/** Reconciles, and aborts `abort`, whose signal is the pass's, at the controller's deadline. */
export async function runInTime(pass: Pass, abort: AbortController): Promise<Conclusion> {
  const { timeout } = pass.wiring.controller;
  const overdue = (): void =>
    abort.abort(
      new ReconcileError("DeadlineExceeded", `The reconcile did not finish within ${timeout / 1000} s.`),
    );
  const deadline = setTimeout(overdue, timeout);
  try {
    return await new Reconciliation(pass).run();
  } finally {
    clearTimeout(deadline);
  }
}

export function recordOf(
  pass: Pass,
  { result, reason, message }: Conclusion,
  sequel?: Pick<ReconcileRecord, "nextIn" | "slowed" | "traceId">,
): ReconcileRecord {
  const { causes, reads, writes, effects, omitted } = pass.journal.entries();
  return {
    controller: pass.wiring.controller.name,
    object: objectName(pass.parent),
    uid: pass.parent.metadata.uid,
    generation: pass.generation,
    startedAt: new Date(pass.startedAt).toISOString(),
    milliseconds: Math.round(pass.age),
    causes,
    reads,
    writes,
    effects,
    omitted,
    result,
    reason: clip(String(reason), 256),
    message: clip(String(message)),
    slowed: sequel?.slowed,
    nextIn: sequel?.nextIn,
    traceId: sequel?.traceId,
  };
}

export function logConclusion({ log }: Pass, record: ReconcileRecord, error: unknown): void {
  const { result, reason, milliseconds, nextIn, writes, traceId } = record;
  const fields = { result, reason, milliseconds, nextIn, writes: writes.length, traceId };
  if (error === undefined && result !== "failed") return log.debug("Reconciled", fields);
  const expected =
    error instanceof SetpointError || error instanceof TerminalError || !(error instanceof Error);
  log.error("Reconcile failed", { ...fields, error: messageOf(error), stack: expected ? undefined : error });
}
