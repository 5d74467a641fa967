import { Script } from "node:vm";

/** Whether the work ended in time. For strangers' rules and patterns: nothing else can stop a regular expression. */
export function withinTime(milliseconds: number, work: () => void): boolean {
  try {
    new Script("work()").runInNewContext({ work }, { timeout: Math.max(1, Math.ceil(milliseconds)) });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return false;
    throw error;
  }
}
