import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { devNull } from "node:os";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { environment } from "../../client/environment.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { programCache, type Setting } from "./cache.ts";
import { findConda, installFromConda, isFile, onPath } from "./conda.ts";
import { downloadEtcd, downloadKubernetes, ETCD_RELEASE } from "./download.ts";

const DEFAULT_VERSION = "1.34.3";
const OLDEST_MINOR = 29;

/** Where the Kubernetes programs come from. */
export interface ProgramOptions {
  /** A folder to take programs from first. Defaults to SETPOINT_ASSETS. */
  readonly assets?: string;
  /** Such as "1.34.3" or "1.33". Defaults to SETPOINT_KUBERNETES_VERSION. */
  readonly version?: string;
  /** Hears of each step. By default, installing is reported on standard error. */
  readonly progress?: (message: string) => void;
  readonly signal?: AbortSignal;
}

export interface Programs {
  readonly etcd: Found;
  readonly apiServer: string;
  readonly controllerManager: string;
}

interface Found {
  readonly path: string;
  readonly version: string;
}

interface Need {
  readonly program: string;
  /** Completes "…is needed". */
  readonly wanted: string;
  accepts(version: string, chosenByUser: boolean): boolean;
  /** A folder to try before PATH. */
  readonly beside?: string;
  /** Whether an installation must be of the very version asked for, and not just its minor. */
  readonly exact?: boolean;
}

/** The environment, with the options in place of the variables that they override. */
export function settingOf({ assets, version, progress, signal }: ProgramOptions = {}): Setting {
  const env = { ...environment() };
  if (assets !== undefined) env.SETPOINT_ASSETS = assets;
  if (version !== undefined) env.SETPOINT_KUBERNETES_VERSION = version;
  return { env, signal, progress: progress ?? ((message) => process.stderr.write(`${message}\n`)) };
}

/** Finds the programs of a control plane, and installs those that are missing. */
export async function findPrograms(setting: Setting): Promise<Programs> {
  if (process.platform === "win32") {
    throw new SetpointError(
      "kube-apiserver does not run on Windows: use WSL, or name a cluster in SETPOINT_TEST_KUBECONFIG.",
    );
  }
  const server = await findApiServer(setting);
  const minor = minorOf(server.version);
  const controllerManager = await findKubernetes(server.version, setting, {
    program: "kube-controller-manager",
    wanted: `1.${minor - 1} or 1.${minor}, to suit kube-apiserver ${server.version},`,
    accepts: (version) => [minor - 1, minor].includes(minorOf(version)),
    beside: dirname(server.path),
  });
  return { apiServer: server.path, controllerManager: controllerManager.path, etcd: await findEtcd(setting) };
}

/** A kubectl for a server of the given version, or else for the local control plane. */
export async function findKubectl(setting: Setting, serverVersion?: string): Promise<string> {
  const server = serverVersion ? undefined : await findApiServer(setting);
  const minor = minorOf(serverVersion ?? server?.version ?? DEFAULT_VERSION);
  const version = server?.version ?? (minor === minorOf(DEFAULT_VERSION) ? DEFAULT_VERSION : `1.${minor}`);
  const kubectl = await findKubernetes(version, setting, {
    program: "kubectl",
    wanted: `1.${minor}, to suit the server,`,
    accepts: (found, chosenByUser) => Math.abs(minorOf(found) - minor) <= (chosenByUser ? 1 : 0),
    beside: server ? dirname(server.path) : join(programCache(setting), `kubernetes-${version}`, "bin"),
  });
  return kubectl.path;
}

function findApiServer(setting: Setting): Promise<Found> {
  const asked = setting.env.SETPOINT_KUBERNETES_VERSION?.trim().replace(/^v/, "") || undefined;
  if (asked && !(/^1\.\d+(\.\d+)?$/.test(asked) && minorOf(asked) >= OLDEST_MINOR)) {
    throw new SetpointError(
      `${JSON.stringify(asked)} is not a supported Kubernetes version: ask for 1.${OLDEST_MINOR} or later, as in "${DEFAULT_VERSION}".`,
    );
  }
  return findKubernetes(asked ?? DEFAULT_VERSION, setting, {
    program: "kube-apiserver",
    wanted: asked ?? `1.${OLDEST_MINOR} or later`,
    accepts: (version) => (asked ? `${version}.`.startsWith(`${asked}.`) : minorOf(version) >= OLDEST_MINOR),
    exact: true,
  });
}

async function findKubernetes(version: string, setting: Setting, need: Need): Promise<Found> {
  const { program } = need;
  // conda-forge has only some patch releases, and any of them suits a server of the same minor.
  const loose = minorOf(version) === minorOf(DEFAULT_VERSION) ? DEFAULT_VERSION : `1.${minorOf(version)}`;
  const condaVersion = need.exact ? version : loose;
  const parts = program === "kubectl" ? ["client"] : ["server", "client"];
  const name = `${program === "kubectl" ? "kubectl" : "kubernetes"}-${condaVersion}`;
  const folders = [name, `${program}-${version}`];
  const path = await find(need, folders, setting, async () => {
    if (!usesConda(setting)) return downloadKubernetes(program, version, setting);
    const packages = parts.map((part) => `kubernetes-${part}=${condaVersion}`);
    return join(
      await installFromConda({ name, packages, programs: [program], remedy: CONDA_REMEDY }, setting),
      program,
    );
  });
  return { version, ...path };
}

async function findEtcd(setting: Setting): Promise<Found> {
  const need: Need = {
    program: "etcd",
    wanted: "3.4.14 or later",
    accepts: (version) =>
      version.startsWith("3.") && version.localeCompare("3.4.14", "en", { numeric: true }) >= 0,
  };
  const { path, version } = await find(need, [`etcd-${ETCD_RELEASE}`, "etcd"], setting, async () => {
    if (!usesConda(setting)) return downloadEtcd(setting);
    const packages = { name: "etcd", packages: ["etcd>=3.4"], programs: ["etcd"], remedy: CONDA_REMEDY };
    return join(await installFromConda(packages, setting), "etcd");
  });
  if (version) return { path, version };
  const installed = await examine(path, need, false, setting);
  if (!installed.problem) return { path, version: installed.version };
  throw new SetpointError(
    `${path} ${installed.problem}: delete ${dirname(dirname(path))} to have it installed again.`,
  );
}

const CONDA_REMEDY =
  "choose a version that conda-forge has, or set SETPOINT_INSTALLER=download to use the upstream releases";

function usesConda(setting: Setting): boolean {
  const choice = setting.env.SETPOINT_INSTALLER;
  if (!choice) return findConda(setting) !== undefined;
  if (choice === "conda" || choice === "download") return choice === "conda";
  throw new SetpointError(
    `SETPOINT_INSTALLER is ${JSON.stringify(choice)}: set it to "conda" or "download".`,
  );
}

async function find(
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

async function examine(
  path: string,
  need: Need,
  chosenByUser: boolean,
  { env, signal }: Setting,
): Promise<{ version: string; problem?: string }> {
  const args = need.program === "kubectl" ? ["version", "--client"] : ["--version"];
  try {
    const { stdout } = await promisify(execFile)(path, args, {
      // Some kubectl wrappers ask the current cluster which version to run.
      env: { PATH: env.PATH, HOME: env.HOME, KUBECONFIG: devNull },
      timeout: 30_000,
      killSignal: "SIGKILL",
      signal,
    });
    const version = /\d+\.\d+\.\d+/.exec(stdout)?.[0];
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

function minorOf(version: string): number {
  return Number.parseInt(version.split(".")[1] ?? "", 10);
}
