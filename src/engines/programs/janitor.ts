import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";

/** A process group, or a folder. */
type Litter = number | string;

// It waits for the end of its standard input, which the kernel closes however the operator dies.
// It is Node and not a shell because images have none.
const SCRIPT = `
const litter = new Set();
const each = (type, act) => litter.forEach((it) => { try { if (typeof it === type) act(it); } catch {} });
const lines = require("node:readline").createInterface({ input: process.stdin });
lines.on("line", (line) => litter[line[0] === "+" ? "add" : "delete"](JSON.parse(line.slice(1))));
lines.on("close", () => {
  each("number", (group) => process.kill(-group, "SIGKILL"));
  each("string", (path) => require("node:fs").rmSync(path, { recursive: true, force: true, maxRetries: 5 }));
});`;
const LINGER = 10_000;

/** Kills programs and removes folders if this process dies first, even by kill -9. It runs only while needed. */
export class Janitor {
  readonly #litter = new Set<Litter>();
  #process: ChildProcess | undefined;
  #idle: NodeJS.Timeout | undefined;

  /** Takes on a process group or a folder, until the returned function is called. */
  mind(litter: Litter): () => void {
    clearTimeout(this.#idle);
    // When the first process of a container ends, the kernel ends the rest, and would end a janitor too.
    if (process.pid !== 1) this.#process ??= this.#start();
    this.#litter.add(litter);
    this.#tell("+", litter);
    return () => {
      if (!this.#litter.delete(litter)) return;
      this.#tell("-", litter);
      if (this.#litter.size === 0) this.#idle = setTimeout(() => this.#dismiss(), LINGER).unref();
    };
  }

  #tell(sign: "+" | "-", litter: Litter, to = this.#process): void {
    to?.stdin?.write(`${sign}${JSON.stringify(litter)}\n`);
  }

  #dismiss(): void {
    this.#process?.stdin?.end();
    this.#process = undefined;
  }

  #start(): ChildProcess {
    const child = spawn(process.execPath, ["--input-type=commonjs", "--eval", SCRIPT], {
      cwd: "/",
      env: {},
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
    const forget = (): void => {
      if (this.#process === child) this.#process = undefined;
    };
    child.on("error", forget).on("exit", forget).unref();
    (child.stdin as Socket | null)?.on("error", forget).unref();
    for (const litter of this.#litter) this.#tell("+", litter, child);
    return child;
  }
}
