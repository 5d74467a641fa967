import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve, sep } from "node:path";
import { type Environment, environment } from "../../client/environment.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { Janitor } from "./janitor.ts";
import { type Finished, type RunOptions, runProgram } from "./run.ts";
import { Slots } from "./slots.ts";

/** A private folder, and the right to run programs. Disposing of it ends them and removes it. */
export interface Workspace extends AsyncDisposable {
  readonly path: string;
  /** Writes a file inside, and resolves to its full path. */
  write(name: string, content: string | Uint8Array): Promise<string>;
  /**
   * Runs a program with no shell, by default in this folder. Its environment is PATH, LANG, this folder as HOME
   * and TMPDIR, and `env`. An exit code other than 0 is no error.
   */
  run(program: string, args: readonly string[], options: RunOptions): Promise<Finished>;
}

export interface ProgramsOptions {
  /** How many workspaces may be open at once. */
  readonly concurrency: number;
  readonly env?: Environment;
}

export interface OpenOptions {
  /** Ends the wait for a slot, and later the programs. */
  readonly signal?: AbortSignal | undefined;
  /** Goes ahead of those that are not. */
  readonly urgent?: boolean;
}

/** The child programs of one operator. None outlives its reconcile, or the operator. */
export class Programs {
  readonly #slots: Slots;
  readonly #env: Environment;
  readonly #janitor = new Janitor();

  constructor({ concurrency, env = environment() }: ProgramsOptions) {
    this.#slots = new Slots(concurrency);
    this.#env = env;
  }

  /** Waits for a free slot. */
  async open({ signal, urgent = false }: OpenOptions = {}): Promise<Workspace> {
    const release = await this.#slots.take(urgent, signal);
    try {
      return this.#workspace(await mkdtemp(join(resolve(tmpdir()), "setpoint-run-")), release, signal);
    } catch (error) {
      release();
      throw new SetpointError(
        `Cannot make a temporary folder (${messageOf(error)}): set TMPDIR to a folder that can be written to.`,
      );
    }
  }

  #workspace(path: string, release: () => void, outer: AbortSignal | undefined): Workspace {
    const janitor = this.#janitor;
    const forget = janitor.mind(path);
    const closing = new AbortController();
    const signal = outer ? AbortSignal.any([outer, closing.signal]) : closing.signal;
    const base = { PATH: this.#env.PATH, LANG: "C.UTF-8", HOME: path, TMPDIR: path };
    const runs: Promise<unknown>[] = [];
    return {
      path,
      async write(name: string, content: string | Uint8Array): Promise<string> {
        const file = resolve(path, name);
        if (!file.startsWith(path + sep))
          throw new SetpointError(
            `The file name ${JSON.stringify(name)} leads out of its folder: use a plain one.`,
          );
        await mkdir(dirname(file), { recursive: true });
        await writeFile(file, content, { mode: 0o600 });
        return file;
      },
      run(program: string, args: readonly string[], options: RunOptions): Promise<Finished> {
        const env = { ...base, ...options.env };
        const run = runProgram(program, args, { ...options, cwd: options.cwd ?? path, env, signal, janitor });
        runs.push(run.catch(() => {}));
        return run;
      },
      async [Symbol.asyncDispose](): Promise<void> {
        closing.abort(new SetpointError("The program was stopped, because its workspace was closed."));
        await Promise.all(runs);
        try {
          await rm(path, { recursive: true, force: true, maxRetries: 3 });
        } finally {
          forget();
          release();
        }
      },
    };
  }
}
