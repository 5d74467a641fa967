import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { get, type IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { App } from "../names.ts";

/** A reload waits for the rules that are being evaluated, and for the queues of remote writes. */
const LONGEST_RELOAD = 600_000;
/** A second failure in a row changes no metric, so it is known only by the lack of a success. */
const LONGEST_RETRY = 30_000;

/** The server in this Pod. */
export class LocalServer {
  readonly #app: App;
  readonly #port: number;
  readonly #flag: string;

  constructor(app: App, port: number, configFile: string) {
    this.#app = app;
    this.#port = port;
    this.#flag = `--config.file=${configFile}`;
  }

  /** Gives `undefined` unless it answers with success. */
  async get(path: string): Promise<string | undefined> {
    try {
      const signal = AbortSignal.timeout(30_000);
      const request = get({ host: "127.0.0.1", port: this.#port, path, signal, agent: false });
      // An error after the headers also fails the reading of the body.
      const [reply] = (await once(
        request.on("error", () => {}),
        "response",
      )) as [IncomingMessage];
      const body = await text(reply);
      return reply.statusCode === 200 ? body : undefined;
    } catch {
      return undefined;
    }
  }

  async isReady(): Promise<boolean> {
    return (await this.get("/-/ready")) !== undefined;
  }

  /** The values of some of its own metrics, which have no labels. NaN stands for one that it did not give. */
  async gauges(...names: string[]): Promise<number[]> {
    const metrics = (await this.get("/metrics")) ?? "";
    return names.map((name) => Number(new RegExp(`^${this.#app}_${name} (\\S+)$`, "m").exec(metrics)?.[1]));
  }

  /** Has it read its files again, and waits for the outcome. */
  async reload(signal: AbortSignal): Promise<"loaded" | "failed" | "absent"> {
    const pid = this.#pid();
    // The signal would end a process that has only just begun.
    if (pid === undefined || !(await this.isReady())) return "absent";
    const last = (): Promise<number[]> =>
      this.gauges("config_last_reload_successful", "config_last_reload_success_timestamp_seconds");
    const [wasGood, before = NaN] = await last();
    if (Number.isNaN(before)) return "absent";
    process.kill(pid, "SIGHUP");
    const deadline = performance.now() + (wasGood ? LONGEST_RELOAD : LONGEST_RETRY);
    for (let pause = 20; performance.now() < deadline; pause = Math.min(pause * 2, 500)) {
      await sleep(pause, undefined, { signal });
      const [isGood, at = NaN] = await last();
      if (this.#pid() !== pid) return "absent";
      if (isGood === 1 && at !== before) return "loaded";
      if (isGood === 0 && wasGood) return "failed";
    }
    return wasGood ? "absent" : "failed";
  }

  #pid(): number | undefined {
    const found = readdirSync("/proc").find((entry) => {
      try {
        return (
          /^\d+$/.test(entry) &&
          readFileSync(`/proc/${entry}/cmdline`, "utf8").split("\0").includes(this.#flag)
        );
      } catch {
        // It has just ended.
        return false;
      }
    });
    return found === undefined ? undefined : Number(found);
  }
}
