import { spawnSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { SetpointError } from "../../wire/errors.ts";
import { programCache, type Setting } from "../programs/cache.ts";
import { isFile, onPath } from "../programs/conda.ts";
import { debianPrograms, hasApt, SYSTEM_FOLDERS } from "../programs/debian.ts";
import { findNodeProgram } from "../programs/find.ts";
import { findProgram } from "../programs/program.ts";

/** What runs on and beside the nodes. */
export interface NodePrograms {
  readonly kubelet: string;
  readonly kubeProxy: string;
  readonly scheduler: string;
  readonly coredns: string;
  readonly busybox: string;
  readonly cniFolder: string;
  /** The one program behind all of iptables' commands. */
  readonly xtables: string;
  /** It finds containerd, ctr, runc, ip and util-linux. */
  readonly env: Readonly<Record<string, string>>;
}

const PACKAGES = [
  "containerd",
  "runc",
  "containernetworking-plugins",
  "iptables",
  "iproute2",
  "busybox-static",
];
const CNI_FOLDERS = ["/opt/cni/bin", "/usr/lib/cni", "/usr/libexec/cni"];
/** Each node has these to itself, which hides what the host keeps there. */
const PRIVATE_FOLDERS = ["/run", "/var/lib", "/var/log"];

/** Throws unless this machine and user can run nodes, and says what is missing. */
export function demandNodeSupport(
  setting: Setting,
  host = { platform: process.platform, uid: process.getuid?.() },
): void {
  const otherwise = "or leave out --nodes, or name a kind or k3d cluster in SETPOINT_TEST_KUBECONFIG";
  if (host.platform !== "linux")
    throw new SetpointError(`Nodes need Linux: use a Linux machine, ${otherwise}.`);
  if (host.uid !== 0) throw new SetpointError(`Nodes need root: use sudo, ${otherwise}.`);
  const missing = ["unshare", "nsenter", "mount"].filter((program) => !systemProgram(program, setting));
  if (missing.length > 0) throw new SetpointError(`Nodes need ${missing.join(" and ")}: install util-linux.`);
  const flags = ["--net", "--mount", "--pid", "--cgroup", "--fork", "--mount-proc", "true"];
  const { status, stderr } = spawnSync(systemProgram("unshare", setting) ?? "", flags, { encoding: "utf8" });
  if (status !== 0) {
    throw new SetpointError(
      `Nodes need to make namespaces (${stderr.trim()}): use a privileged container, ${otherwise}.`,
    );
  }
  const cache = programCache(setting);
  const real = existsSync(cache) ? realpathSync(cache) : cache;
  const hidden = PRIVATE_FOLDERS.find((folder) => real.startsWith(`${folder}/`));
  if (hidden)
    throw new SetpointError(`Nodes cannot see ${cache}: set SETPOINT_CACHE to a folder outside ${hidden}.`);
}

export async function findNodePrograms(setting: Setting): Promise<NodePrograms> {
  return {
    ...(await findRuntime(setting)),
    kubelet: await findNodeProgram("kubelet", setting),
    kubeProxy: await findNodeProgram("kube-proxy", setting),
    scheduler: await findNodeProgram("kube-scheduler", setting),
    coredns: await findProgram({ program: "coredns", version: "1" }, setting),
  };
}

function systemProgram(program: string, { env }: Setting): string | undefined {
  return onPath(program, { env: { PATH: [env.PATH, ...SYSTEM_FOLDERS].join(delimiter) } })[0];
}

async function findRuntime(
  setting: Setting,
): Promise<Pick<NodePrograms, "busybox" | "cniFolder" | "xtables" | "env">> {
  const cniFolder = CNI_FOLDERS.find((folder) => isFile(join(folder, "bridge")));
  const names = ["busybox", "iptables", "containerd", "ctr", "runc", "ip", "unshare"];
  const found = names.map((program) => systemProgram(program, setting));
  const [busybox, iptables] = found;
  if (cniFolder && busybox && iptables && found.every((path) => path !== undefined)) {
    const PATH = [...new Set([...found.map((path) => dirname(path)), ...SYSTEM_FOLDERS])].join(delimiter);
    return { busybox, cniFolder, xtables: realpathSync(iptables), env: { PATH } };
  }
  if (!hasApt(setting)) {
    const missing = [...names.filter((_, at) => !found[at]), ...(cniFolder ? [] : ["the CNI plugins"])];
    throw new SetpointError(
      `Nodes need ${missing.join(", ")}: install them with this system's package manager.`,
    );
  }
  const debian = await debianPrograms({ packages: PACKAGES }, setting);
  const extensions = debian.libraryPath.map((folder) => join(folder, "xtables")).filter(existsSync);
  return {
    busybox: debian.path("busybox"),
    cniFolder: join(debian.root, "usr/lib/cni"),
    xtables: debian.path("xtables-nft-multi"),
    env: { ...debian.env, XTABLES_LIBDIR: extensions.join(delimiter) },
  };
}
