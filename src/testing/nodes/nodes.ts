import { execFileSync } from "node:child_process";
import { Resolver } from "node:dns/promises";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Client } from "../../client/api.ts";
import { Node } from "../../kinds/index.ts";
import { writeProgramImage } from "../../packaging/image/programs.ts";
import { startOperator } from "../../runtime/start.ts";
import { createAuthority, issueCertificate } from "../../wire/certificates.ts";
import { SetpointError } from "../../wire/errors.ts";
import { type ControlPlane, startControlPlane } from "../plane/control-plane.ts";
import { untilUp } from "../plane/until-up.ts";
import { OwnedProcess } from "../process.ts";
import { API_ADDRESS, BRIDGE, DNS_ADDRESS, type Seat, seatsFor } from "./addresses.ts";
import type { Cgroup } from "./cgroups.ts";
import { PAUSE_IMAGE } from "./config.ts";
import { Machine } from "./machine.ts";
import type { NodePrograms } from "./programs.ts";
import { localStorage, STORAGE_CLASS } from "./storage.ts";

export interface NodesOptions {
  readonly count: number;
  readonly folder: string;
  readonly cgroup: Cgroup;
  readonly programs: NodePrograms;
  readonly progress: (message: string) => void;
}

const LIFETIME = "8760h";

/**
 * Starts a control plane with nodes. The caller must be alone in new network, mount and PID namespaces:
 * everything ends with those.
 */
export async function startWithNodes(
  options: NodesOptions,
): Promise<{ plane: ControlPlane; machines: Machine[] }> {
  const { folder, cgroup, programs, progress } = options;
  const seats = seatsFor(options.count);
  makeNetwork(seats, programs);
  const authority = await createAuthority({ name: "setpoint-nodes", lifetime: LIFETIME });
  const caller = await issueCertificate(authority, {
    name: "kube-apiserver",
    groups: ["system:masters"],
    lifetime: LIFETIME,
  });
  const written = async (name: string, text: string): Promise<string> => {
    await writeFile(join(folder, name), text, { mode: 0o600 });
    return join(folder, name);
  };
  const plane = await startControlPlane({
    progress,
    apiServerFlags: [
      "--bind-address=0.0.0.0",
      `--advertise-address=${API_ADDRESS}`,
      "--endpoint-reconciler-type=lease",
      // No kube-proxy runs here, so webhooks are reached by their Pods' addresses.
      "--enable-aggregator-routing",
      "--kubelet-preferred-address-types=InternalIP",
      `--kubelet-certificate-authority=${await written("nodes.crt", authority.cert)}`,
      `--kubelet-client-certificate=${await written("kubelet-client.crt", caller.cert)}`,
      `--kubelet-client-key=${await written("kubelet-client.key", caller.key)}`,
    ],
  });
  const { client, config, kubeconfig } = plane;

  progress(`Starting the scheduler, DNS and ${seats.length === 1 ? "1 node" : `${seats.length} nodes`}`);
  const launch = (name: string, program: string, args: string[]): OwnedProcess =>
    new OwnedProcess(program, args, { log: join(folder, `${name}.log`), cwd: folder });
  const scheduler = launch("kube-scheduler", programs.scheduler, [
    `--kubeconfig=${kubeconfig}`,
    "--leader-elect=false",
    "--secure-port=0",
  ]);
  const dns = launch("coredns", programs.coredns, ["-conf", await written("Corefile", corefile(kubeconfig))]);
  const pauseArchive = join(folder, "pause.tar");
  await writeProgramImage(pauseArchive, {
    name: PAUSE_IMAGE,
    programs: { "/bin/sleep": programs.busybox },
    entrypoint: ["/bin/sleep", "2147483647"],
  });

  const server = `https://${API_ADDRESS}:${new URL(config.server).port}`;
  const machines = await Promise.all(
    seats.map(async (seat) => {
      const { name, address, podRange } = seat;
      const peers = seats.filter((other) => other !== seat);
      const machine = new Machine({
        seat,
        peers,
        disk: join(folder, name),
        cgroup: cgroup.child(name),
        programs,
        pauseArchive,
      });
      const serving = await issueCertificate(authority, { name, hosts: [name, address], lifetime: LIFETIME });
      const settings = {
        seat,
        serving,
        cniFolder: programs.cniFolder,
        clientCa: `${authority.cert}\n${config.ca}`,
      };
      await machine.install(settings, { ...config, server, tlsServerName: "localhost" });
      await client.create(Node, { metadata: { name }, spec: { podCIDR: podRange } });
      return machine;
    }),
  );
  await client.applyObject(STORAGE_CLASS);
  const storage = localStorage((node, path) => machineNamed(machines, node).hostPath(path));
  await startOperator(storage, { client });

  const never = new AbortController().signal;
  await Promise.all(
    machines.map(async (machine, at) => {
      const logs = ["containerd", "kube-proxy", "kubelet"].map((name) =>
        machine.hostPath(`/var/log/${name}.log`),
      );
      const check = (signal: AbortSignal): Promise<boolean> => isUsable(client, seats[at] as Seat, signal);
      await untilUp([scheduler, await machine.start()], never, check, logs);
    }),
  );
  const resolver = new Resolver({ timeout: 500, tries: 1 });
  resolver.setServers([DNS_ADDRESS]);
  await untilUp([dns], never, () => resolver.resolve4("kubernetes.default.svc.cluster.local"));
  return { plane, machines };
}

export function machineNamed(machines: readonly Machine[], name: string): Machine {
  const machine = machines.find((each) => each.name === name);
  if (machine) return machine;
  throw new SetpointError(`The cluster has no node named ${JSON.stringify(name)}.`);
}

function makeNetwork(seats: readonly Seat[], { env }: NodePrograms): void {
  const commands = [
    "link set lo up",
    // A bridge otherwise takes the address of a port, and changes it when that node restarts.
    `link add ${BRIDGE} address 02:00:0a:c8:00:01 up type bridge`,
    ...[API_ADDRESS, DNS_ADDRESS].map((address) => `address add ${address}/24 dev ${BRIDGE}`),
    ...seats.map(({ podRange, address }) => `route add ${podRange} via ${address}`),
  ];
  execFileSync("ip", ["-batch", "-"], { input: `${commands.join("\n")}\n`, env });
}

function corefile(kubeconfig: string): string {
  return `cluster.local:53 in-addr.arpa:53 {
  bind ${DNS_ADDRESS}
  errors
  kubernetes {
    kubeconfig ${JSON.stringify(kubeconfig)} setpoint
    pods insecure
  }
}
.:53 {
  bind ${DNS_ADDRESS}
  template ANY ANY {
    rcode NXDOMAIN
  }
}
`;
}

async function isUsable(client: Client, { name, address }: Seat, signal: AbortSignal): Promise<boolean> {
  const { spec, status } = await client.get(Node, name, { signal });
  const ready = status?.conditions?.some((each) => each.type === "Ready" && each.status === "True");
  if (!ready || spec?.taints?.length) return false;
  const proxy = await fetch(`http://${address}:10256/healthz`, { signal });
  await proxy.arrayBuffer();
  return proxy.ok;
}
