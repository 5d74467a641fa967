import { LOG_LEVELS, Log } from "../../runtime/log.ts";
import { type ConnectFlags, withClient } from "../connect.ts";
import { oneOf, scopeOf } from "../flags.ts";
import { logLines } from "../format.ts";
import { loadOperator } from "../load/load.ts";
import { type OutputFlags, printerFor } from "../output.ts";
import { changesAnything, isIncomplete, makePlan } from "../plan/plan.ts";
import { planLines } from "../plan/render.ts";
import { say } from "../terminal.ts";

export interface PlanFlags extends ConnectFlags, OutputFlags {
  readonly namespace?: readonly string[];
  readonly exitCode?: boolean;
  readonly logLevel: string;
}

export async function plan(path: string, flags: PlanFlags): Promise<void> {
  const show = printerFor(flags);
  const scope = scopeOf("--namespace", flags.namespace);
  const log = new Log((entry) => say(...logLines(entry)), oneOf("--log-level", flags.logLevel, LOG_LEVELS));
  const made = await withClient(flags, async (client) => {
    const operator = await loadOperator(path);
    // One object's stray promise must not lose the plan of the others. Its text may hold a secret.
    process.on("unhandledRejection", () => log.warn('A promise failed and nothing awaited it. Add "await".'));
    return makePlan(operator, { client, scope, log });
  });
  show(made, () => planLines(made));
  if (isIncomplete(made) || (flags.exitCode && changesAnything(made))) process.exitCode = 1;
}
