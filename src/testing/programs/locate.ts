import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { devNull } from "node:os";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { programCache, type Setting } from "./cache.ts";
import { isFile, onPath } from "./conda.ts";

export interface Need {
  readonly program: string;
  /** Completes "…is needed". */
  readonly wanted: string;
  accepts(version: string, chosenByUser: boolean): boolean;
  /** What makes it print its version; `--version` by default. */
  readonly versionArgs?: readonly string[];
  /** A folder to try before PATH. */
  readonly beside?: string;
  /** Whether an installation must be of the very version asked for, and not just its minor. */
  readonly exact?: boolean;
}

/** The first suitable copy: in SETPOINT_ASSETS, on the machine, in the cache, or else newly installed. */
export async function locate(
  need: Need,
  cacheFolders: readonly string[],
  setting: Setting,
  install: () => Promise<string>,
): Promise<{ path: string; version?: string }> {
  const { SETPOINT_ASSETS: assets, KUBEBUILDER_ASSETS: envtest } = setting.env;
  if (assets && !existsSync(assets)) {
    throw new SetpointError(
      `The folder of programs ${assets} does not exist: correct or unset SETPOINT_ASSETS.`,
    );
  }
  const within = (folder: string | undefined): string[] =>
    folder ? [resolve(folder, need.program)].filter(isFile) : [];
  for (const path of within(assets)) {
    const { version, problem } = await examine(path, need, true, setting);
    if (!problem) return { path, version };
    throw new SetpointError(`${path} ${problem}: replace it, or remove it to have one installed.`);
  }
  const cache = programCache(setting);
  const installed = cacheFolders.flatMap((folder) => within(join(cache, folder, "bin")));
  const candidates = [...within(envtest), ...within(need.beside), ...onPath(need.program, setting)];
  for (const path of new Set(candidates)) {
    if (path.startsWith(`${cache}/`)) return { path };
    const { version, problem } = await examine(path, need, false, setting);
    if (!problem) return { path, version };
    // Said once, as the reason for installing, and not at every start.
    if (installed.length === 0) setting.progress?.(`Not using ${path}: it ${problem}`);
  }
  const path = installed[0] ?? (await install());
  if (isFile(path)) return { path };
  throw new SetpointError(
    `${path} has been removed: delete ${dirname(dirname(path))} to have it installed again.`,
  );
}

export async function examine(
  path: string,
  need: Need,
  chosenByUser: boolean,
  { env, signal }: Setting,
): Promise<{ version: string; problem?: string }> {
  try {
    const { stdout } = await promisify(execFile)(path, need.versionArgs ?? ["--version"], {
      // Some kubectl wrappers ask the current cluster which version to run.
      env: { PATH: env.PATH, HOME: env.HOME, KUBECONFIG: devNull },
      timeout: 30_000,
      killSignal: "SIGKILL",
      signal,
    });
    const version = /\d+\.\d+(\.\d+)?/.exec(stdout)?.[0];
    if (!version) return { version: "", problem: "does not say its version" };
    if (need.accepts(version, chosenByUser)) return { version };
    return { version, problem: `is version ${version}, and ${need.wanted} is needed` };
  } catch (error) {
    signal?.throwIfAborted();
    const {
      stderr,
      code,
      signal: killedBy,
    } = error as { stderr?: string; code?: string | number; signal?: string };
    const cause =
      stderr?.trim().split("\n")[0] ||
      killedBy ||
      (typeof code === "number" ? `exit code ${code}` : messageOf(error));
    return { version: "", problem: `does not run (${cause})` };
  }
}
