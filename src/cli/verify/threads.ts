import { Worker } from "node:worker_threads";
import { environment } from "../../client/environment.ts";
import type { Launcher, Life } from "../../testing/verify/subject/subject.ts";
import { messageOf } from "../../wire/errors.ts";
import type { Answer, Job, Order } from "./worker.ts";

/** A thread that gives no answer for this long is in a loop that never awaits. */
const FROZEN = 45_000;

/** Runs the operator in a thread, so that its exit, its throws and its output are not the command's. */
export function threadLauncher(job: Job): Launcher {
  let thread: Thread | undefined;
  return {
    launch(): Life {
      if (!thread?.isAlive) thread = new Thread(job);
      const own = thread;
      return {
        died: own.ask("launch").then(String),
        isBusy: async () => (await own.ask("isBusy")) === true,
        kill: () => own.ask("kill").then(() => {}),
        stop: () => own.ask("stop").then(() => {}),
      };
    },
    close: async () => thread?.end("it was stopped"),
  };
}

class Thread {
  readonly #worker: Worker;
  readonly #asked = new Map<number, (value: unknown) => void>();
  #count = 0;
  #cause: string | undefined;

  constructor(job: Job) {
    this.#worker = new Worker(new URL("./worker.js", import.meta.url), {
      workerData: job,
      // Without nodes no image is pulled, so an operator with a helper need not have been built.
      env: { SETPOINT_IMAGE: "setpoint.invalid/unbuilt:0", ...environment() },
      stdout: true,
      stderr: true,
    });
    this.#worker.stdout.resume();
    this.#worker.stderr.resume();
    this.#worker.on("message", ({ id, value }: Answer) => this.#asked.get(id)?.(value));
    this.#worker.on("error", (error) => void this.end(messageOf(error)));
    this.#worker.on("exit", (code) => void this.end(`it ended with exit code ${code}`));
  }

  get isAlive(): boolean {
    return this.#cause === undefined;
  }

  /** Once the thread has ended, each answer is the cause. */
  async ask(order: Order["do"]): Promise<unknown> {
    if (!this.isAlive) return this.#cause;
    const id = ++this.#count;
    const answered = new Promise((resolve) => this.#asked.set(id, resolve));
    const limit =
      order === "launch"
        ? undefined
        : setTimeout(() => void this.end("its code blocked the process"), FROZEN);
    this.#worker.postMessage({ id, do: order } satisfies Order);
    return answered.finally(() => {
      clearTimeout(limit);
      this.#asked.delete(id);
    });
  }

  async end(cause: string): Promise<void> {
    this.#cause ??= cause;
    for (const resolve of this.#asked.values()) resolve(this.#cause);
    await this.#worker.terminate();
  }
}
