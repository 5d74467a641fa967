import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync } from "node:fs";
import { mkdtemp, open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { stripVTControlCharacters } from "node:util";

// Each script waits for the end of its standard input, a pipe that only the owner holds. The kernel
// closes it however the owner dies, so cleaning up needs no signal handler and survives kill -9.
const RUN_UNTIL_ORPHANED = `exec 3<&0; (read _ <&3; kill -9 0) & exec "$@" </dev/null 3<&-`;
// The second pass takes what a dying program wrote during the first.
const REMOVE_WHEN_ORPHANED = `read _; rm -rf -- "$1"; sleep 1; rm -rf -- "$1"`;

export interface ProcessOptions {
  /** The file that its output is added to. A pipe would stall it whenever the owner is busy. */
  readonly log: string;
  /** What errors call it; the program's file name by default. */
  readonly name?: string;
  readonly cwd?: string;
  readonly env?: Readonly<Record<string, string | undefined>>;
}

/** A program that ends, with everything that it started, no later than this process. */
export class OwnedProcess {
  readonly name: string;
  /** Resolves to how it ended: "exit code 1", "signal SIGKILL". */
  readonly ended: Promise<string>;
  readonly #child: ChildProcess;
  readonly #log: string;

  constructor(program: string, args: readonly string[], { log, name, cwd, env = {} }: ProcessOptions) {
    this.name = name ?? basename(program);
    this.#log = log;
    const output = openSync(log, "a", 0o600);
    this.#child = spawn("/bin/sh", ["-c", RUN_UNTIL_ORPHANED, "setpoint", program, ...args], {
      cwd,
      env,
      detached: true,
      stdio: ["pipe", output, output],
    });
    closeSync(output);
    this.ended = new Promise((resolve) => {
      this.#child.once("error", (error) => resolve(error.message));
      this.#child.once("exit", (code, signal) => resolve(signal ? `signal ${signal}` : `exit code ${code}`));
    });
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  get isRunning(): boolean {
    return this.#child.exitCode === null && this.#child.signalCode === null;
  }

  get succeeded(): boolean {
    return this.#child.exitCode === 0;
  }

  async stop(): Promise<void> {
    this.#child.kill("SIGKILL");
    await this.ended;
  }

  /** The end of its output, indented to follow an error's first line. */
  lastLines(count = 10): Promise<string> {
    return lastLinesOf(this.#log, count);
  }
}

export async function lastLinesOf(log: string, count: number): Promise<string> {
  if (!existsSync(log)) return "";
  const file = await open(log);
  try {
    const position = Math.max(0, (await file.stat()).size - 16_384);
    const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(16_384), position });
    const lines = stripVTControlCharacters(buffer.toString("utf8", 0, bytesRead)).split(/[\r\n]+/);
    const kept = lines.filter((line) => line.trim()).slice(-count);
    return kept.map((line) => `\n  ${line.slice(0, 400)}`).join("");
  } finally {
    await file.close();
  }
}

/** A folder that only this user can enter, and that does not outlive this process. */
export interface OwnedFolder {
  readonly path: string;
  remove(): Promise<void>;
}

export async function ownedFolder(): Promise<OwnedFolder> {
  const path = await mkdtemp(join(tmpdir(), "setpoint-"));
  const janitor = spawn("/bin/sh", ["-c", REMOVE_WHEN_ORPHANED, "setpoint", path], {
    cwd: "/",
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  await once(janitor, "spawn");
  const exited = once(janitor, "exit");
  janitor.unref();
  return {
    path,
    async remove(): Promise<void> {
      await rm(path, { recursive: true, force: true, maxRetries: 3 });
      janitor.ref();
      janitor.kill("SIGKILL");
      await exited;
    },
  };
}
