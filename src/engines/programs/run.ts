import { spawn } from "node:child_process";
import { basename } from "node:path";
import type { Readable } from "node:stream";
import { type Duration, milliseconds } from "../../wire/duration.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import type { Janitor } from "./janitor.ts";

export interface RunOptions {
  readonly timeout: Duration;
  readonly env?: Readonly<Record<string, string | undefined>>;
  readonly cwd?: string;
  /** Its standard input. */
  readonly input?: string;
  /** The most bytes that it may print, on both streams together; 16 MiB by default. */
  readonly maxOutput?: number;
  /** How long it has between SIGTERM and SIGKILL when it must stop. By default it is killed at once. */
  readonly grace?: Duration;
  /** Hears what it had printed, if it was stopped. That may hold secrets, so the error does not carry it. */
  readonly onStopped?: (stdout: string) => void;
}

export interface Finished {
  /** As a shell gives it: 128 if a signal from elsewhere ended it. */
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** A program did not run to its own end. */
export class ProgramError extends SetpointError {
  override name = "ProgramError";
  readonly reason: "NotStarted" | "TimedOut" | "TooMuchOutput";

  constructor(reason: ProgramError["reason"], message: string) {
    super(message);
    this.reason = reason;
  }
}

const MAX_OUTPUT = 16 * 2 ** 20;
/** How long to read on after the exit. Only a descendant that left the group keeps the pipes open. */
const DRAIN = 2000;

/** Runs a program with no shell, in a process group of its own, which is dead when this settles. */
export async function runProgram(
  program: string,
  args: readonly string[],
  options: RunOptions & { readonly signal: AbortSignal; readonly janitor: Janitor },
): Promise<Finished> {
  const { env = {}, cwd, input = "", maxOutput = MAX_OUTPUT, grace = 0, signal, janitor } = options;
  const name = basename(program);
  const timeout = milliseconds(options.timeout);
  signal.throwIfAborted();
  const child = spawn(program, args, { cwd, env, detached: true });
  const { pid } = child;
  if (pid === undefined) {
    const error = await new Promise((resolve) => child.once("error", resolve));
    throw new ProgramError(
      "NotStarted",
      `Cannot start ${name} (${messageOf(error)}): check that it runs here.`,
    );
  }
  const forget = janitor.mind(pid);
  const timers: NodeJS.Timeout[] = [];
  const after = (delay: number, act: () => void): void => void timers.push(setTimeout(act, delay));
  let failure: { readonly error: unknown } | undefined;
  const stop = (error: unknown): void => {
    if (failure) return;
    failure = { error };
    signalGroup(pid, grace ? "SIGTERM" : "SIGKILL");
    if (grace) after(milliseconds(grace), () => signalGroup(pid, "SIGKILL"));
  };
  const abort = (): void => stop(signal.reason);
  signal.addEventListener("abort", abort);
  after(timeout, () =>
    stop(new ProgramError("TimedOut", `${name} was stopped after its limit of ${timeout / 1000} s.`)),
  );

  let size = 0;
  const collect = (stream: Readable): Buffer[] => {
    const chunks: Buffer[] = [];
    stream.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= maxOutput) chunks.push(chunk);
      else
        stop(new ProgramError("TooMuchOutput", `${name} was stopped for printing over ${maxOutput} bytes.`));
    });
    return chunks;
  };
  const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
  // A program need not read its input.
  child.stdin.on("error", () => {}).end(input);
  child.once("exit", () => {
    signalGroup(pid, "SIGKILL");
    after(DRAIN, () => [child.stdout, child.stderr].map((stream) => stream.destroy()));
  });

  const code = await new Promise<number | null>((resolve) => child.once("close", resolve));
  for (const timer of timers) clearTimeout(timer);
  signal.removeEventListener("abort", abort);
  forget();
  if (failure) {
    options.onStopped?.(String(Buffer.concat(stdout)));
    throw failure.error;
  }
  return { code: code ?? 128, stdout: String(Buffer.concat(stdout)), stderr: String(Buffer.concat(stderr)) };
}

function signalGroup(group: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-group, signal);
  } catch {
    // Nothing is left of it.
  }
}
