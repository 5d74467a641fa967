// Operator SDK's conditions, which stand beside the standard ones.
import type { Context } from "../../runtime/context.ts";
import type { Condition } from "../../wire/object.ts";
import { timestamp } from "../../wire/time.ts";
import type { EngineObject } from "../files/index.ts";
import type { Counts } from "./output.ts";

const NO_RESULT = { ansibleResult: null };

function resultOf(counts: Counts | undefined): Readonly<Record<string, unknown>> {
  return counts ? { ansibleResult: { ...counts, completion: timestamp() } } : NO_RESULT;
}

export function markRunning(ctx: Context): void {
  const running = { reason: "Running", message: "Running reconciliation" };
  ctx.condition("Running", { status: true, ...running, extra: NO_RESULT });
  ctx.condition("Successful", { status: false, reason: "Running" });
}

export function markSucceeded(ctx: Context, counts: Counts | undefined): void {
  const reason = "Successful";
  const message = "Awaiting next reconciliation";
  ctx.condition("Running", { status: true, reason, message, extra: resultOf(counts) });
  ctx.condition("Successful", { status: true, reason, message: "Last reconciliation succeeded" });
  ctx.condition("Failure", { status: false, reason, extra: NO_RESULT });
}

/** A retry that fails in the same way changes nothing, and so costs no write. */
export function markFailed(
  ctx: Context,
  object: EngineObject,
  message: string,
  counts: Counts | undefined,
): void {
  const reason = "Failed";
  const again = conditionOf(object, "Failure")?.message === message;
  ctx.condition("Running", { status: false, reason, extra: NO_RESULT });
  ctx.condition("Successful", { status: false, reason });
  ctx.condition("Failure", { status: true, reason, message, extra: again ? undefined : resultOf(counts) });
}

export function conditionOf({ status }: EngineObject, type: string): Condition | undefined {
  return (status?.conditions as readonly Condition[] | undefined)?.find((each) => each.type === type);
}
