import { setFlagsFromString } from "node:v8";

/**
 * V8's defaults suit a browser's tab, with memory and cores to spare. These are set here and not on the command
 * line, where a later Node that lacks one would refuse to start. docs/performance.md says what each is for.
 */
const FLAGS = ["--heap-growing-percent=50", "--no-parallel-scavenge"];

/** Tunes V8 for a process whose one job is an operator. A flag that the user gave to Node stands. */
export function tuneEngine(): void {
  const nameOf = (flag: string): string => flag.replaceAll("_", "-").replace(/^--(no-)?|=.*/g, "");
  const given = process.execArgv.map(nameOf);
  for (const flag of FLAGS) if (!given.includes(nameOf(flag))) setFlagsFromString(flag);
}
