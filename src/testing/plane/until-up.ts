import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { lastLinesOf, type OwnedProcess } from "../process.ts";

const START_LIMIT = 120_000;

/** Waits for the last of the programs to pass the check, and fails at once if any of them ends. */
export async function untilUp(
  programs: readonly OwnedProcess[],
  signal: AbortSignal,
  check: (signal: AbortSignal) => unknown,
  otherLogs: readonly string[] = [],
): Promise<void> {
  const deadline = Date.now() + START_LIMIT;
  const death = Promise.race(programs.map(async (program) => ({ program, how: await program.ended })));
  for (;;) {
    signal.throwIfAborted();
    let failure = "";
    const attempt = async (): Promise<boolean> => {
      try {
        if (await check(AbortSignal.timeout(2000))) return true;
      } catch (error) {
        failure = ` (${messageOf(error).slice(0, 300)})`;
      }
      return sleep(50, false);
    };
    const outcome = await Promise.race([death, attempt()]);
    if (outcome === true) return;
    if (outcome) {
      signal.throwIfAborted();
      const { program, how } = outcome;
      throw new SetpointError(
        `${program.name} ended while starting (${how}): its last lines say why.${await program.lastLines()}`,
      );
    }
    const last = programs.at(-1);
    if (last && Date.now() > deadline) {
      throw new SetpointError(
        `${last.name} was not ready after ${START_LIMIT / 1000} s${failure}: its last lines may say why.${await last.lastLines()}${(await Promise.all(otherLogs.map((log) => lastLinesOf(log, 4)))).join("")}`,
      );
    }
  }
}
