// The process that runs a local cluster after `cluster up` has returned. With nodes it is in their namespaces.
import { once } from "node:events";
import { type AddressInfo, connect, type Server } from "node:net";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { writeKubeconfig } from "../kubeconfig.ts";
import { Cgroup, type Place } from "../nodes/cgroups.ts";
import type { Machine } from "../nodes/machine.ts";
import { machineNamed, startWithNodes } from "../nodes/nodes.ts";
import type { NodePrograms } from "../nodes/programs.ts";
import { startControlPlane } from "../plane/control-plane.ts";
import { LOOPBACK } from "../ports.ts";
import { type Order, takeOrders } from "./control.ts";
import { kubeconfigIn } from "./record.ts";

export interface Job {
  readonly token: string;
  readonly nodes?: {
    readonly count: number;
    readonly cgroup: readonly Place[];
    readonly programs: NodePrograms;
  };
}

export type Report =
  | { readonly next: true }
  | { readonly progress: string }
  | { readonly server: string }
  | { readonly error: string };

const folder = process.argv[2] ?? "";

function report(message: Report): Promise<unknown> {
  return new Promise((sent) => process.send?.(message, undefined, undefined, sent));
}

/** A listening socket stays in the network namespace that made it, so it is the host's only way in. */
async function receive(): Promise<[Job, Server]> {
  const message = once(process, "message");
  await report({ next: true });
  return (await message) as [Job, Server];
}

function relay(listener: Server, port: number): string {
  listener.on("connection", (outer) => {
    const inner = connect({ host: LOOPBACK, port, noDelay: true });
    outer.setNoDelay();
    for (const [from, to] of [
      [outer, inner],
      [inner, outer],
    ] as const)
      from.on("error", () => to.destroy()).pipe(to);
  });
  return `https://${LOOPBACK}:${(listener.address() as AddressInfo).port}`;
}

async function load(machines: readonly Machine[], archive: string): Promise<string> {
  if (machines.length === 0) throw new SetpointError('The cluster has no nodes: start it with "--nodes".');
  const unfit = machines.find(({ state }) => state !== "running");
  if (unfit) throw new SetpointError(`${unfit.name} is ${unfit.state}, so no node was given the image.`);
  const command = ["ctr", "--namespace", "k8s.io", "images", "import", "-"];
  return (await Promise.all(machines.map((machine) => machine.exec(command, archive))))[0] ?? "";
}

async function obey(machines: readonly Machine[], order: Order): Promise<unknown> {
  if (order.do === "answer") return "";
  if (order.do === "load") return load(machines, order.archive);
  const machine = machineNamed(machines, order.node);
  return order.do === "exec" ? machine.exec(order.command) : machine[order.do]();
}

async function keep(): Promise<void> {
  const [{ token, nodes }, control] = await receive();
  const progress = (message: string): void => void report({ progress: message });
  const front = nodes && (await receive())[1];
  const { plane, machines = [] } = nodes
    ? await startWithNodes({ ...nodes, cgroup: new Cgroup(nodes.cgroup), folder, progress })
    : { plane: await startControlPlane({ progress }) };
  const server = front ? relay(front, Number(new URL(plane.config.server).port)) : plane.config.server;
  await writeKubeconfig(kubeconfigIn(folder), { ...plane.config, server });
  takeOrders(control, token, (order) => obey(machines, order));
  process.once("SIGTERM", () => void plane.stop().then(() => process.exit()));
  process.off("disconnect", giveUp);
  await report({ server });
}

/** Nobody would know of a cluster whose `up` was killed. */
function giveUp(): never {
  process.exit(1);
}

process.once("disconnect", giveUp);
await keep().catch((error: unknown) => report({ error: messageOf(error) }).then(giveUp));
