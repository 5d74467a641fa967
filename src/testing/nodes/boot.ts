import { shellWord } from "../../wire/text.ts";
import { BRIDGE, SERVICE_RANGE, type Seat } from "./addresses.ts";
import type { Cgroup } from "./cgroups.ts";
import { CONFIG_FOLDER } from "./config.ts";
import type { NodePrograms } from "./programs.ts";

export interface Boot {
  readonly seat: Seat;
  readonly peers: readonly Seat[];
  /** The folder that outlasts a restart. */
  readonly disk: string;
  readonly cgroup: Cgroup;
  readonly programs: NodePrograms;
  readonly pauseArchive: string;
}

/** The kubelet insists on these, and they are host-wide, so it is shown private files that hold them. */
const TUNABLES = {
  "vm/overcommit_memory": 1,
  "vm/panic_on_oom": 0,
  "kernel/panic": 10,
  "kernel/panic_on_oops": 1,
  "kernel/keys/root_maxkeys": 1_000_000,
  "kernel/keys/root_maxbytes": 25_000_000,
};

/** The command that is a node. Its PID 1 is a shell, so killing it ends every Pod, mount and rule. */
export function bootCommand(boot: Boot): string[] {
  const shell = (lines: string[]): string[] => ["/bin/sh", "-ec", lines.join("\n"), "setpoint"];
  const machine = ["--mount", "--pid", "--uts", "--ipc", "--fork", "--kill-child", "--mount-proc"];
  return boot.cgroup.around([
    ...["unshare", "--net", "--cgroup", "--mount"],
    ...shell([...network(boot), ...cgroups(boot.cgroup), 'exec "$@"']),
    ...["unshare", ...machine],
    ...shell([...mounts(boot), ...services(boot)]),
  ]);
}

/** Runs while PID 1 is still the control plane's. */
function network({ seat, peers }: Boot): string[] {
  return [
    `nsenter --net --target 1 ip link delete ${seat.name} 2>/dev/null || true`,
    `ip link add eth0 address ${seat.mac} type veth peer name ${seat.name} netns 1`,
    `nsenter --net --target 1 ip link set ${seat.name} master ${BRIDGE} up`,
    `ip address add ${seat.address}/24 dev eth0`,
    "ip link set lo up",
    "ip link set eth0 up",
    `ip route add ${SERVICE_RANGE} dev eth0`,
    ...peers.map(({ podRange, address }) => `ip route add ${podRange} via ${address}`),
    "echo 1 >/proc/sys/net/ipv4/ip_forward",
    "echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables",
  ];
}

function mounts({ seat, disk, programs }: Boot): string[] {
  const iptables = ["iptables", "ip6tables"].flatMap((name) => [name, `${name}-save`, `${name}-restore`]);
  return [
    `echo ${seat.name} >/proc/sys/kernel/hostname`,
    "mount -t tmpfs tmpfs /run",
    "mkdir -p /run/bin /run/tmp /run/cni/net.d",
    `mount --bind ${shellWord(`${disk}/lib`)} /var/lib`,
    `mount --bind ${shellWord(`${disk}/log`)} /var/log`,
    ...["vm", "kernel"].map((part) => `mount --bind -o ro /proc/sys/${part} /proc/sys/${part}`),
    ...Object.entries(TUNABLES).map(
      ([path, value], at) =>
        `echo ${value} >/run/tunable-${at}; mount --bind /run/tunable-${at} /proc/sys/${path}`,
    ),
    // Shared among this node's processes only: unshare has cut the mounts off from the host's.
    "mount --make-rshared /",
    ...iptables.map((name) => `ln -s ${shellWord(programs.xtables)} /run/bin/${name}`),
    `cp ${CONFIG_FOLDER}/pods.conflist /run/cni/net.d`,
  ];
}

function cgroups(cgroup: Cgroup): string[] {
  const sysfs = ["umount --lazy /sys", "mount -t sysfs -o ro sysfs /sys"];
  if (cgroup.isUnified) {
    return [
      ...sysfs,
      "mount -t cgroup2 cgroup2 /sys/fs/cgroup",
      "cd /sys/fs/cgroup",
      // A cgroup hands on controllers only once it has no processes.
      "mkdir init",
      "echo 0 >init/cgroup.procs",
      'sed "s/[a-z_]\\+/+&/g" cgroup.controllers >cgroup.subtree_control',
    ];
  }
  return [
    ...sysfs,
    "mount -t tmpfs tmpfs /sys/fs/cgroup",
    ...cgroup.places.flatMap(({ controllers }) => {
      const folder = `/sys/fs/cgroup/${controllers.replace("name=", "")}`;
      const options = controllers.startsWith("name=") ? `none,${controllers}` : controllers;
      const aliases = controllers.includes(",") ? controllers.split(",") : [];
      return [
        `mkdir ${folder}`,
        `mount -t cgroup -o ${options} cgroup ${folder}`,
        ...aliases.map((alias) => `ln -s ${controllers} /sys/fs/cgroup/${alias}`),
      ];
    }),
  ];
}

function services({ seat, programs, pauseArchive }: Boot): string[] {
  const kubelet = `--config=${CONFIG_FOLDER}/kubelet.json --kubeconfig=${CONFIG_FOLDER}/kubeconfig --node-ip=${seat.address}`;
  return [
    "cd /",
    'keep() { log=/var/log/$1.log; shift; while :; do "$@" >>"$log" 2>&1 || true; sleep 1; done & }',
    `keep containerd containerd --config ${CONFIG_FOLDER}/containerd.toml`,
    `keep kube-proxy ${shellWord(programs.kubeProxy)} --config=${CONFIG_FOLDER}/kube-proxy.json`,
    "until [ -S /run/containerd/containerd.sock ]; do sleep 0.1; done",
    `ctr --connect-timeout 60s --namespace k8s.io images import ${shellWord(pauseArchive)}`,
    `keep kubelet ${shellWord(programs.kubelet)} ${kubelet}`,
    "wait",
  ];
}
