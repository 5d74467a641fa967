import { messageOf, SetpointError } from "../wire/errors.ts";

/** A wrong call, which exits with 2. */
export class UsageError extends SetpointError {
  override name = "UsageError";
}

/** The text on one line, with everything that a terminal would act on spelled out. */
export function harmless(text: string): string {
  return text.replace(/[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu, (character) =>
    character === "\n" ? "\\n" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** Tells the user of progress, on standard error. */
export function say(...lines: readonly string[]): void {
  process.stderr.write(lines.map((line) => `${harmless(line)}\n`).join(""));
}

/** Prints a line of results, on standard output. */
export function print(line: string): void {
  process.stdout.write(`${harmless(line)}\n`);
}

export function sayError(error: unknown): void {
  const lines = messageOf(error).trim().split("\n");
  say(`error: ${lines.map((line) => line.trim()).join(" ")}`);
}

/** Runs a command as the whole process, and exits with 0, 1 for a failure or 2 for a wrong call. */
export async function exitAfter(command: () => Promise<void>): Promise<never> {
  for (const stream of [process.stdout, process.stderr]) {
    stream.on("error", (error: NodeJS.ErrnoException) => {
      // A reader that has gone, as `head` does, is no failure. A full disk is.
      if (error.code === "EPIPE" || stream === process.stderr) return;
      say(`error: Cannot write the output: ${error.message}.`);
      process.exitCode = 1;
    });
  }
  try {
    await command();
  } catch (error) {
    sayError(error);
    process.exitCode = error instanceof UsageError ? 2 : 1;
  }
  for (const stream of [process.stdout, process.stderr]) {
    await new Promise((flushed) => stream.write("", () => setImmediate(flushed)));
  }
  // The author's code may hold a timer or a socket open.
  process.exit();
}
