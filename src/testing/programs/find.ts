import { dirname, join } from "node:path";
import { environment } from "../../client/environment.ts";
import { SetpointError } from "../../wire/errors.ts";
import { programCache, type Setting } from "./cache.ts";
import { findConda, installFromConda } from "./conda.ts";
import { downloadEtcd, downloadKubernetes, ETCD_RELEASE } from "./download.ts";
import { examine, locate, type Need } from "./locate.ts";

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
    versionArgs: ["version", "--client"],
    wanted: `1.${minor}, to suit the server,`,
    accepts: (found, chosenByUser) => Math.abs(minorOf(found) - minor) <= (chosenByUser ? 1 : 0),
    beside: server ? dirname(server.path) : join(programCache(setting), `kubernetes-${version}`, "bin"),
  });
  return kubectl.path;
}

/** The kubelet, kube-proxy or kube-scheduler of the API server's minor version. */
export async function findNodeProgram(program: string, setting: Setting): Promise<string> {
  const server = await findApiServer(setting);
  const found = await findKubernetes(server.version, setting, {
    program,
    wanted: `1.${minorOf(server.version)}, to suit kube-apiserver,`,
    accepts: (version) => minorOf(version) === minorOf(server.version),
    beside: dirname(server.path),
  });
  return found.path;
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
  const path = await locate(need, folders, setting, async () => {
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
  const { path, version } = await locate(need, [`etcd-${ETCD_RELEASE}`, "etcd"], setting, async () => {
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

function minorOf(version: string): number {
  return Number.parseInt(version.split(".")[1] ?? "", 10);
}
