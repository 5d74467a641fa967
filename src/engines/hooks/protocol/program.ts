import { type ChildProcess, spawn } from "node:child_process";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { resolve } from "node:path";
import type { Readable } from "node:stream";
import { environment } from "../../../client/environment.ts";
import { unlessAborted } from "../../../client/waiting.ts";
import type { TriggerContext } from "../../../runtime/controller.ts";
import type { Logger } from "../../../runtime/log.ts";
import { ReconcileError } from "../../../runtime/outcome.ts";
import { backoff, pause } from "../../../wire/time.ts";
import { Janitor } from "../../programs/janitor.ts";

const HOST = "127.0.0.1";
const START_LIMIT = 60_000;
const MAX_LINE = 4096;

/** One start of the program. */
interface Life {
  readonly address: Promise<URL>;
  readonly ending: AbortController;
  /** How many calls have ended other than by running out of time. */
  answers: number;
}

/** A hook's server, run beside the operator for as long as that needs it, and started again if it ends or hangs. */
export class HookProgram {
  readonly #command: readonly string[];
  readonly #folder: string;
  readonly #janitor = new Janitor();
  #users = 0;
  #log: Logger | undefined;
  #life: Life | undefined;
  /** Starts in a row that never listened. */
  #failures = 0;

  constructor(command: readonly string[], folder: string) {
    this.#command = command;
    this.#folder = folder;
  }

  /** The program is ended when the last of these is disposed of. */
  retain(): Disposable {
    this.#users++;
    return {
      [Symbol.dispose]: (): void => {
        if (--this.#users === 0) this.#life?.ending.abort();
      },
    };
  }

  /** Starts it ahead of the first call, and logs its output until the operator stops. */
  serve({ signal, log }: Pick<TriggerContext, "signal" | "log">): void {
    const held = this.retain();
    this.#log = log;
    signal.addEventListener("abort", () => held[Symbol.dispose](), { once: true });
    this.#current();
  }

  async use<T>(call: (origin: URL) => Promise<T>, signal: AbortSignal): Promise<T> {
    using _ = this.retain();
    const life = this.#current();
    const origin = await unlessAborted(life.address, [signal]);
    const before = life.answers;
    let hung = false;
    try {
      return await call(origin);
    } catch (error) {
      hung = error instanceof ReconcileError && error.reason === "HookTimedOut";
      throw error;
    } finally {
      // An endless loop over one object would otherwise stop the hook for all of them.
      if (hung && life.answers === before) life.ending.abort();
      if (!hung) life.answers++;
    }
  }

  #current(): Life {
    if (this.#life && !this.#life.ending.signal.aborted) return this.#life;
    const ending = new AbortController();
    const address = this.#start(ending);
    address.then(
      () => (this.#failures = 0),
      () => {
        this.#failures++;
        ending.abort();
      },
    );
    this.#life = { address, ending, answers: 0 };
    return this.#life;
  }

  async #start(ending: AbortController): Promise<URL> {
    const { signal } = ending;
    const failed = (problem: string): ReconcileError =>
      new ReconcileError("HookUnreachable", `The hook's program, ${this.#command[0]}, ${problem}`);
    if (this.#failures > 0) await pause(backoff(this.#failures, 100, 5000), signal);
    const port = await freePort();
    if (signal.aborted) throw failed("was stopped.");
    let fate = "was stopped.";
    const end = (why: string): void => {
      if (signal.aborted) return;
      fate = why;
      this.#log?.error(failed(why).message);
      ending.abort();
    };
    // Its output may hold another tenant's data, so the status only points to the log.
    this.#spawn(port, signal)
      .once("error", ({ code }: NodeJS.ErrnoException) =>
        end(`cannot be started (${code}). Check hooks.command.`),
      )
      .once("exit", (code, by) => end(`ended with ${by ?? `code ${code}`}. See the operator's log.`));
    const startedAt = performance.now();
    while (!signal.aborted) {
      if (await isListening(port)) return new URL(`http://${HOST}:${port}`);
      if (performance.now() - startedAt > START_LIMIT)
        end("does not listen on the port in the variable PORT.");
      await pause(20, signal);
    }
    throw failed(fate);
  }

  #spawn(port: number, signal: AbortSignal): ChildProcess {
    const [name = "", ...args] = this.#command;
    const program =
      name === "node" ? process.execPath : name.includes("/") ? resolve(this.#folder, name) : name;
    const inherited = Object.entries(environment()).filter(([key]) => !/KUBECONFIG$|^KUBERNETES_/.test(key));
    const env = { ...Object.fromEntries(inherited), HOST, PORT: String(port) };
    const child = spawn(program, args, {
      cwd: this.#folder,
      env,
      detached: true,
      stdio: ["ignore", "pipe", "pipe"],
    });
    const { pid } = child;
    if (pid === undefined) return child;
    const forget = this.#janitor.mind(pid);
    signal.addEventListener("abort", () => {
      try {
        process.kill(-pid, "SIGKILL");
      } catch {
        // Nothing is left of it.
      }
      forget();
    });
    child.unref();
    for (const input of [child.stdout, child.stderr]) {
      (input as Socket).unref();
      eachLine(input, (line) => this.#log?.info("The hook printed", { line }));
    }
    return child;
  }
}

/** A line is cut as it comes, so one that never ends takes no memory. */
function eachLine(input: Readable, hear: (line: string) => void): void {
  let open = "";
  input.setEncoding("utf8").on("data", (text: string) => {
    const lines = (open + text).split("\n").map((line) => line.slice(0, MAX_LINE));
    open = lines.pop() ?? "";
    for (const line of lines) hear(line.trimEnd());
  });
  input.once("end", () => open && hear(open));
}

function freePort(): Promise<number> {
  return new Promise((done, reject) => {
    const server = createServer().once("error", reject);
    server.listen(0, HOST, () => {
      const { port } = server.address() as AddressInfo;
      server.close(() => done(port));
    });
  });
}

function isListening(port: number): Promise<boolean> {
  return new Promise((done) => {
    const socket = connect(port, HOST).once("error", () => done(false));
    socket.once("connect", () => {
      // A socket that is given this very port connects to itself.
      done(socket.localPort !== port);
      socket.destroy();
    });
  });
}
