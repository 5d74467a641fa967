import { execFile } from "node:child_process";
import { createReadStream } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import type { Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import type { ClusterConfig } from "../../client/index.ts";
import { SetpointError } from "../../wire/errors.ts";
import { writeKubeconfig } from "../kubeconfig.ts";
import { OwnedProcess } from "../process.ts";
import { type Boot, bootCommand } from "./boot.ts";
import { CONFIG_FOLDER, configFiles, type NodeSettings } from "./config.ts";

/** One node: a set of namespaces with a disk, which can be started, frozen and killed like a machine. */
export class Machine {
  readonly name: string;
  readonly #boot: Boot;
  #process: OwnedProcess | undefined;
  #frozen = false;

  constructor(boot: Boot) {
    this.name = boot.seat.name;
    this.#boot = boot;
  }

  get state(): "running" | "frozen" | "stopped" {
    if (!this.#process?.isRunning) return "stopped";
    return this.#frozen ? "frozen" : "running";
  }

  /** Where the host keeps a path of the node's /var/lib or /var/log. */
  hostPath(path: string): string {
    return join(this.#boot.disk, path.replace(/^\/var\//, ""));
  }

  async install(settings: NodeSettings, access: ClusterConfig): Promise<void> {
    const folder = this.hostPath(CONFIG_FOLDER);
    for (const each of [folder, this.hostPath("/var/log")]) await mkdir(each, { recursive: true });
    for (const [name, text] of Object.entries(configFiles(settings)))
      await writeFile(join(folder, name), text, { mode: 0o600 });
    await writeKubeconfig(join(folder, "kubeconfig"), access);
  }

  /** Starts it afresh, with the disk that it had. */
  async start(): Promise<OwnedProcess> {
    await this.kill();
    await this.#boot.cgroup.create("leaf");
    const [program = "", ...args] = bootCommand(this.#boot);
    const log = this.hostPath("/var/log/boot.log");
    this.#process = new OwnedProcess(program, args, { name: this.name, log, env: this.#env });
    return this.#process;
  }

  async kill(): Promise<void> {
    await this.#boot.cgroup.destroy();
    await this.#process?.ended;
    this.#frozen = false;
  }

  async freeze(): Promise<void> {
    this.#demandStarted();
    await this.#boot.cgroup.freeze();
    this.#frozen = true;
  }

  async thaw(): Promise<void> {
    if (this.state === "frozen") await this.#boot.cgroup.thaw();
    this.#frozen = false;
  }

  /** Runs a command as the node's root, and resolves to its output. */
  async exec(command: readonly string[], inputFile?: string): Promise<string> {
    const { pid } = this.#demandStarted();
    const enter = [`--target=${pid}`, "--mount", "--net", "--uts", `--pid=/proc/${pid}/ns/pid_for_children`];
    try {
      const options = { env: this.#env, maxBuffer: 16 * 2 ** 20 };
      const running = promisify(execFile)("nsenter", [...enter, "--", ...command], options);
      // If it stops reading, its own error says why.
      void pipeline(inputFile ? createReadStream(inputFile) : [], running.child.stdin as Writable).catch(
        () => undefined,
      );
      return (await running).stdout;
    } catch (error) {
      const { stderr, code } = error as { stderr?: string; code?: unknown };
      throw new SetpointError(
        `${command[0]} failed on ${this.name}: ${stderr?.trim() || `exit code ${String(code)}`}`,
      );
    }
  }

  get #env(): Record<string, string> {
    const { env } = this.#boot.programs;
    return { ...env, PATH: `/run/bin${delimiter}${env.PATH}`, TMPDIR: "/run/tmp" };
  }

  #demandStarted(): OwnedProcess {
    if (this.#process?.isRunning) return this.#process;
    throw new SetpointError(`${this.name} is stopped: restart it first.`);
  }
}
