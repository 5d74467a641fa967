// What resources that each stand for one backup have in common.
import type * as z from "zod";
import type { Context } from "../runtime/context.ts";
import { TerminalError } from "../runtime/outcome.ts";
import type { Kind } from "../schema/kind.ts";
import { conditionOf } from "../wire/conditions.ts";
import type { Condition, Stored } from "../wire/object.ts";

const RESULT = "setpoint.dev/result";

/**
 * Records in an annotation that a backup is done, since tools that restore a namespace drop the status. Run again,
 * an old backup would push out the real ones. The controller needs the permission to patch its own kind.
 */
export async function recordResult(
  ctx: Pick<Context, "client">,
  kind: Kind,
  { metadata: { name, uid } }: Stored,
  result: object,
): Promise<void> {
  const annotations = { [RESULT]: JSON.stringify({ of: name, result }) };
  await ctx.client.patch(kind, name, { metadata: { uid, annotations } });
}

/** What `recordResult` stored. A copy under another name has none: it asks for a new backup. */
export function recordedResult<T>({ metadata }: Stored, schema: z.ZodType<T>): T | undefined {
  try {
    const { of, result } = JSON.parse(metadata.annotations?.[RESULT] ?? "{}") as {
      of?: string;
      result?: unknown;
    };
    return of === metadata.name ? schema.parse(result) : undefined;
  } catch {
    throw new TerminalError(
      "ResultUnreadable",
      `The annotation ${RESULT} was edited: put it back as it was.`,
    );
  }
}

/** Why a backup is in trouble: it is not ready, for a reason other than `Running` or `Waiting`. */
export function problemOfBackup(backup: {
  readonly status?: { readonly conditions?: readonly Condition[] };
}): string | undefined {
  const ready = conditionOf(backup, "Ready");
  return ready?.status === "False" && !["Running", "Waiting"].includes(ready.reason)
    ? ready.message
    : undefined;
}
