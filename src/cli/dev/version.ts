import { type ChildProcess, fork } from "node:child_process";
import { SetpointError } from "../../wire/errors.ts";
import type { Job, Needs, Report } from "./worker.ts";

/** How long a version may take to stop, since the author's code can loop for ever. */
const STOP_GRACE = 3000;

/** One version of the operator, in a process of its own, so that nothing of it outlives a reload. */
export class Version {
  /** Resolves once the operator's file has loaded. */
  readonly needs: Promise<Needs>;
  /** Resolves, to the reason, once the process has gone. */
  readonly ended: Promise<string>;
  readonly #child: ChildProcess;

  constructor(job: Job) {
    // In a group of its own, so that Ctrl-C reaches only `dev`, which stops things in order.
    this.#child = fork(new URL("./worker.js", import.meta.url), [JSON.stringify(job)], {
      detached: true,
      stdio: ["ignore", "inherit", "inherit", "ipc"],
    });
    let error: string | undefined;
    this.#child.on("message", (report: Report) => {
      if ("error" in report) error = report.error;
    });
    this.ended = new Promise((resolve) => {
      this.#child.on("error", ({ message }) => resolve(message));
      this.#child.on("close", (code, signal) => resolve(error ?? `The operator exited (${signal ?? code}).`));
    });
    this.needs = this.#next((report) => ("needs" in report ? report.needs : undefined));
  }

  /** Resolves once the operator is at work with these credentials. */
  start(kubeconfig: string): Promise<true> {
    this.#child.send(kubeconfig, () => {});
    return this.#next((report) => ("started" in report ? true : undefined));
  }

  async stop(): Promise<void> {
    this.#child.kill("SIGTERM");
    const force = setTimeout(() => this.#child.kill("SIGKILL"), STOP_GRACE);
    await this.ended;
    clearTimeout(force);
  }

  #next<T>(pick: (report: Report) => T | undefined): Promise<T> {
    return new Promise((resolve, reject) => {
      this.#child.on("message", (report: Report) => {
        const picked = pick(report);
        if (picked !== undefined) resolve(picked);
      });
      void this.ended.then((reason) => reject(new SetpointError(reason)));
    });
  }
}
