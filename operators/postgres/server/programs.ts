// PostgreSQL's own programs, from the image.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";

export interface RunOptions {
  readonly env?: Readonly<Record<string, string>>;
  readonly stdin?: string;
  readonly cwd?: string;
  readonly signal?: AbortSignal;
}

const LONGEST = 600;

/** Their messages are read, so they are in English. What the Pod sets for a person's psql must not steer them. */
export function environmentWith(more: RunOptions["env"]): Record<string, string | undefined> {
  const own = Object.entries(process.env).filter(([name]) => !/^(PG|LC_|LANG)/.test(name));
  return { ...Object.fromEntries(own), LC_MESSAGES: "C", PGCLIENTENCODING: "UTF8", ...more };
}

/** Resolves to the standard output, or throws the program's last words. */
export async function run(
  program: string,
  args: readonly string[],
  options: RunOptions = {},
): Promise<string> {
  const { env, stdin, cwd, signal } = options;
  signal?.throwIfAborted();
  // In a group of its own, since pg_basebackup forks.
  const child = spawn(program, args, { cwd, env: environmentWith(env), detached: true });
  const kill = (): void => {
    if (child.pid && child.exitCode === null && child.signalCode === null)
      process.kill(-child.pid, "SIGKILL");
  };
  signal?.addEventListener("abort", kill);
  child.stdin.on("error", () => {}).end(stdin);
  try {
    const [output, errors, [code]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, "close"),
    ]);
    signal?.throwIfAborted();
    if (code !== 0) throw new Error(lastWords(errors || output) || `${program} ended with code ${code}.`);
    return output;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    throw new Error(`The image has no ${program} on its PATH.`);
  } finally {
    signal?.removeEventListener("abort", kill);
  }
}

/** In one line, without times and process numbers, so that the same fault reads the same each time. */
export function lastWords(output: string): string {
  const lines = output.split("\n").map((line) => line.replace(/^[-\d]+ [\d:.]+ \S+ \[\d+\] /, "").trim());
  return lines.filter(Boolean).slice(-6).join(" ").slice(-LONGEST).toWellFormed();
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Such as "17.6". */
export async function versionOf(program = "postgres"): Promise<string> {
  return /\d[\w.]*/.exec(await run(program, ["--version"]))?.[0] ?? "";
}
