import { TerminalError } from "../../../runtime/outcome.ts";
import { messageOf } from "../../../wire/errors.ts";
import { oneLine } from "../../../wire/text.ts";
import type { Work } from "../model.ts";
import type { Run } from "../plans/run.ts";
import { type Attempt, apply } from "./apply.ts";
import type { Children } from "./children.ts";
import { deleteAll } from "./delete.ts";
import { pipe } from "./pipe.ts";

async function attempt(children: Children, work: Work, run: Run<Work>): Promise<Attempt> {
  switch (work.kind) {
    case "Apply":
      return await apply(children, work, run);
    case "Pipe":
      return await pipe(children, work, run.id);
    case "Delete":
      return await deleteAll(children, work.objects);
    case "Dummy":
      if (work.wantErr)
        return { state: work.fatal ? "FATAL_ERROR" : "ERROR", message: "The Dummy task failed" };
      return work.done
        ? { state: "COMPLETE" }
        : { state: "IN_PROGRESS", message: "The Dummy task never ends" };
  }
}

/** Takes a task as far as it can go without waiting. It may be called again at any point, as after a crash. */
export async function perform(children: Children, work: Work, run: Run<Work>): Promise<Attempt> {
  try {
    return await attempt(children, work, run);
  } catch (error) {
    children.ctx.signal.throwIfAborted();
    return {
      state: error instanceof TerminalError ? "FATAL_ERROR" : "ERROR",
      message: oneLine(messageOf(error), 1000),
    };
  }
}
