// A contender's process, as the operating system sees it.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort, LOOPBACK } from "../../dist/testing/ports.js";
import { OwnedProcess } from "../../dist/testing/process.js";
import { SetpointError } from "../../dist/wire/errors.js";
import { now } from "./audit.mjs";

/** Linux reports CPU time in hundredths of a second, whatever its own clock. */
const TICKS = 100;
const PATIENCE = 120_000;

/** Runs `work` beside a new process, which has only a kubeconfig in its environment. */
export async function withRunning({ name, command }, { kubeconfig, folder }, work) {
  const port = await freePort();
  const running = new Running(name, command, port, { KUBECONFIG: kubeconfig, HOME: folder });
  try {
    return await work(running);
  } finally {
    await running.stop();
  }
}

class Running {
  #process;
  #address;

  constructor(name, command, port, env) {
    this.#address = `${LOOPBACK}:${port}`;
    const [program, ...args] = command(this.#address);
    this.name = name;
    this.log = join(env.HOME, `${name}-${port}.log`);
    this.started = now();
    this.#process = new OwnedProcess(program, args, { log: this.log, cwd: env.HOME, env });
    this.ended = this.#process.ended;
  }

  /** Of all its threads, user and system. */
  cpuSeconds() {
    const stat = readFileSync(this.#proc("stat"), "utf8");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return (Number(fields[11]) + Number(fields[12])) / TICKS;
  }

  rssMiB() {
    return this.#memory("VmRSS");
  }

  peakMiB() {
    return this.#memory("VmHWM");
  }

  descriptors() {
    return readdirSync(this.#proc("fd")).length;
  }

  /** The sum of each named metric's series, from one scrape. */
  async metrics(...names) {
    const lines = (await (await fetch(`http://${this.#address}/metrics`)).text()).split("\n");
    return names.map((name) =>
      lines
        .filter((line) => line.startsWith(`${name} `) || line.startsWith(`${name}{`))
        .reduce((sum, line) => sum + Number(line.slice(line.lastIndexOf(" "))), 0),
    );
  }

  /** Waits until `count()` reaches the goal. It fails if the process ends, or the count stands still. */
  async until(what, goal, count, interval = 100) {
    let [best, since] = [0, now()];
    for (;;) {
      const ended = this.#process.isRunning ? undefined : `ended with ${await this.ended}`;
      const reached = ended ? best : Number(await count());
      if (reached >= goal) return;
      if (reached > best) [best, since] = [reached, now()];
      if (ended || now() - since > PATIENCE) {
        throw new SetpointError(
          `${this.name} ${ended ?? "stalled"} at ${best} of ${goal} ${what}.${await this.#process.lastLines()}`,
        );
      }
      await sleep(interval);
    }
  }

  /** SIGTERM first, so that a profile is written. */
  async stop() {
    if (this.#process.isRunning) process.kill(this.#process.pid, "SIGTERM");
    await Promise.race([this.ended, sleep(20_000, undefined, { ref: false })]);
    await this.#process.stop();
  }

  #memory(name) {
    return (
      Number(new RegExp(`^${name}:\\s+(\\d+)`, "m").exec(readFileSync(this.#proc("status"), "utf8"))?.[1]) /
      1024
    );
  }

  #proc(file) {
    if (this.#process.isRunning) return `/proc/${this.#process.pid}/${file}`;
    throw new SetpointError(
      `${this.name} ended while it was measured:\n${readFileSync(this.log, "utf8").slice(-2000)}`,
    );
  }
}
