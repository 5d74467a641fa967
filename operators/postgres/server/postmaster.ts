import { type ChildProcess, spawn } from "node:child_process";
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { environmentWith, lastWords } from "./programs.ts";

/** It names the process, which no client can forge, before anything that a client chose. */
export const LOG_PREFIX = "%m [%p] %b: %q%u@%d ";
const OWN_LINE =
  /^(?:[-\d]+ [\d:.]+ \S+ \[\d+\] )(?:(postmaster|startup|walreceiver|not initialized): )?((?:LOG|FATAL|PANIC|DETAIL): .*)/;

/** One run of the server. Its log goes to the container's. */
export class Postmaster {
  readonly ended: Promise<void>;
  isRunning = true;
  isStopping = false;
  readonly #child: ChildProcess;
  readonly #data: string;
  readonly #faults: string[] = [];

  /** `hear` is given the lines of the postmaster, of recovery and of the WAL receiver. */
  constructor(data: string, settings: string, hear: (line: string) => void, program = "postgres") {
    this.#data = data;
    // A volume's fsGroup can open it up, and the server then refuses it.
    chmodSync(data, 0o700);
    const child = spawn(program, ["-D", data, "-c", `config_file=${settings}`], {
      env: environmentWith({}),
      stdio: ["ignore", "inherit", "pipe"],
    });
    this.#child = child;
    createInterface({ input: child.stderr }).on("line", (line) => {
      console.error(line);
      const own = OWN_LINE.exec(line)?.[2];
      if (!own) return;
      if (/^(FATAL|PANIC|DETAIL)/.test(own)) this.#faults.splice(0, this.#faults.push(own) - 3);
      hear(own);
    });
    this.ended = new Promise((resolve) => {
      const end = (): void => {
        this.isRunning = false;
        resolve();
      };
      child.once("exit", end).once("error", end);
    });
  }

  get isAccepting(): boolean {
    try {
      const lines = readFileSync(join(this.#data, "postmaster.pid"), "utf8").split("\n");
      return this.isRunning && Number(lines[0]) === this.#child.pid && lines[7]?.trim() === "ready";
    } catch {
      return false;
    }
  }

  /** `check` can end the wait by throwing. */
  async untilAccepting(check: () => void): Promise<void> {
    while (!this.isAccepting) {
      check();
      await sleep(25);
      if (this.isRunning) continue;
      // Its last lines may still be in the pipe.
      await sleep(100);
      throw new Error(`PostgreSQL did not start: ${lastWords(this.#faults.join("\n")) || "see its log"}`);
    }
  }

  reload(): void {
    this.#child.kill("SIGHUP");
  }

  /** Both end every session. "fast" writes a checkpoint first. */
  stop(mode: "fast" | "immediate"): Promise<void> {
    this.isStopping = true;
    this.#child.kill(mode === "fast" ? "SIGINT" : "SIGQUIT");
    if (mode === "immediate") setTimeout(() => this.#child.kill("SIGKILL"), 8000).unref();
    return this.ended;
  }

  /** Fast, unless that takes longer than this. */
  async stopWithin(patience: number): Promise<void> {
    const timer = setTimeout(() => void this.stop("immediate"), patience);
    await this.stop("fast");
    clearTimeout(timer);
  }
}
