import { ReconcileError } from "../outcome.ts";
import type { Effect } from "../record.ts";
import type { Pass } from "./pass.ts";

/** Runs an act outside Kubernetes, or under `plan` only lists it. */
export async function effect<T>(
  pass: Pass,
  description: string,
  act: (signal: AbortSignal) => T | Promise<T>,
): Promise<T | undefined> {
  if (typeof description !== "string" || typeof act !== "function") {
    throw new ReconcileError("InvalidEffect", "ctx.effect needs a description, and then a function.");
  }
  pass.demandActive();
  const noted: { description: string; result: Effect["result"] } = { description, result: "planned" };
  pass.journal.effects.push(noted);
  if (pass.wiring.planning) return undefined;
  noted.result = "unfinished";
  try {
    const value = await act(pass.signal);
    noted.result = "done";
    return value;
  } catch (error) {
    noted.result = "failed";
    throw error;
  }
}
