import { Cron } from "croner";
import { TerminalError } from "../runtime/outcome.ts";

/**
 * A cron schedule's latest run at or before `now` (0 if there is none), and the first after it.
 * A sixth field in front gives seconds. It throws a `TerminalError` for a bad schedule or zone.
 */
export function runsAround(now: number, schedule: string, timeZone: string): { due: number; next: number } {
  try {
    new Intl.DateTimeFormat("en", { timeZone });
  } catch {
    throw new TerminalError(
      "InvalidTimeZone",
      `"${timeZone}" is no time zone: use one such as Europe/Lisbon.`,
    );
  }
  try {
    const cron = new Cron(schedule, { timezone: timeZone, mode: "5-or-6-parts", sloppyRanges: true });
    const next = cron.getPattern() && cron.nextRun(new Date(now));
    if (!next) throw new Error("it never recurs");
    return { due: cron.previousRuns(1, new Date(now + 1))[0]?.getTime() ?? 0, next: next.getTime() };
  } catch (error) {
    const problem = (error as Error).message.replace(/^Cron\w*: /, "");
    throw new TerminalError("InvalidSchedule", `"${schedule}" is no cron schedule: ${problem}`);
  }
}

/** `runsAround`, for a schedule that may be absent, and whose faults must stop nothing else. */
export function runsOrProblem(
  now: number,
  { schedule, timeZone = "UTC" }: { readonly schedule?: string; readonly timeZone?: string } = {},
): { due?: number; next?: number; problem?: string } {
  try {
    return schedule ? runsAround(now, schedule, timeZone) : {};
  } catch (error) {
    return { problem: (error as Error).message };
  }
}

/** Such as 20260131-235900, in UTC: it sorts by time, and fits in a name. */
export function stampOf(time: number): string {
  return new Date(time).toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
}
