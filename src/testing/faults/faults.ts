import type { CallOptions, Client } from "../../client/api.ts";
import { Lease, Node, PersistentVolume, PersistentVolumeClaim, Pod } from "../../kinds/index.ts";
import type { ObjectOf } from "../../schema/kind.ts";
import { SetpointError } from "../../wire/errors.ts";
import { eventually } from "../wait.ts";
import { type CutOffFrom, planCut } from "./firewall.ts";
import type { Machines } from "./machines.ts";

/** A fault that lasts until it is released, or until its test namespace or cluster goes. */
export interface Fault extends AsyncDisposable {
  release(): Promise<void>;
}

/** What can be done to a Pod. */
export interface PodFaults {
  /** Sends SIGKILL to every process of its containers, which the kubelet then starts again. */
  kill(): Promise<void>;
  /** Stops its containers with SIGTERM, or with SIGKILL after the grace period, and waits until they run again. */
  restart(): Promise<void>;
  /** Stops every process of its containers with SIGSTOP. */
  freeze(): Promise<Fault>;
  cutOff(from: CutOffFrom): Promise<Fault>;
}

/** What can be done to a node. */
export interface NodeFaults {
  /** Pulls its plug. Releasing the fault boots it again, with its disk. */
  kill(): Promise<Fault>;
  /** Pulls its plug, boots it, and waits until its kubelet is back. */
  restart(): Promise<void>;
  freeze(): Promise<Fault>;
  cutOff(from: CutOffFrom): Promise<Fault>;
}

/** Faults of real Pods, nodes and volumes. */
export interface Faults {
  pod(name: string, options?: Pick<CallOptions, "namespace">): PodFaults;
  node(name: string): NodeFaults;
  /** Removes every file from a claim's volume, in use or not, as replacing its disk would. */
  wipeVolume(claim: string, options?: Pick<CallOptions, "namespace">): Promise<void>;
}

interface Means {
  readonly client: Client;
  machines(): Promise<Machines>;
  /** Makes a fault that is released when its owner goes. */
  lasting(undo: () => Promise<unknown>): Fault;
}

export function faultsOf(
  client: Client,
  find: () => Promise<Machines | undefined>,
  onCleanup: (step: () => Promise<void>) => void,
): Faults {
  let found: Promise<Machines | undefined> | undefined;
  const means: Means = {
    client,
    async machines(): Promise<Machines> {
      const machines = await (found ??= find());
      if (machines) return machines;
      throw new SetpointError(
        'Faults need nodes on this machine: run "setpoint cluster up --nodes 3", kind or k3d, and name it in SETPOINT_TEST_KUBECONFIG.',
      );
    },
    lasting(undo): Fault {
      let released: Promise<unknown> | undefined;
      const release = async (): Promise<void> => {
        released ??= undo();
        await released;
      };
      onCleanup(release);
      return { release, [Symbol.asyncDispose]: release };
    },
  };
  return {
    pod: (name, options) => podFaults(means, name, options),
    node: (name) => nodeFaults(means, name),
    wipeVolume: (claim, options) => wipeVolume(means, claim, options),
  };
}

/** Sets $pids to the processes of the containers whose ids are the script's arguments. */
const FIND_PROCESSES = `pids=$(for id; do grep -ls "$id" /proc/[0-9]*/cgroup || true; done | cut -d/ -f3)`;

function runningIn({ status }: ObjectOf<typeof Pod>): string[] {
  const all = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
  return all
    .filter(({ state }) => state?.running)
    .flatMap(({ containerID }) => containerID?.split("//")[1] ?? []);
}

function podFaults(means: Means, name: string, where: Pick<CallOptions, "namespace"> = {}): PodFaults {
  const { client } = means;
  const locate = async (): Promise<{
    pod: ObjectOf<typeof Pod>;
    node: string;
    run: (script: string) => Promise<string>;
  }> => {
    const [machines, pod] = await Promise.all([means.machines(), client.get(Pod, name, where)]);
    const [node = "", ids] = [pod.spec?.nodeName, runningIn(pod)];
    const run = (script: string): Promise<string> =>
      machines.exec(node, ["sh", "-ec", `${FIND_PROCESSES}\n${script}`, "sh", ...ids]);
    if (ids.length > 0 && (await run("echo $pids")).trim()) return { pod, node, run };
    throw new SetpointError(`Pod "${name}" has no running container: wait for it to start.`);
  };
  const signal = (which: string): string => `kill -${which} $pids 2>/dev/null || true`;
  // The second round takes what was forked during the first.
  const signalAll = (which: string): string => `${signal(which)}\n${FIND_PROCESSES}\n${signal(which)}`;
  // A node that has been killed since has ended the fault.
  const unlessDown = (error: unknown): void => {
    if (!/is stopped|is not running/.test(String(error))) throw error;
  };
  return {
    async kill(): Promise<void> {
      await (await locate()).run(signalAll("KILL"));
    },
    async restart(): Promise<void> {
      const { pod, run } = await locate();
      await run(
        `for pid in $pids; do if grep -qs '^NSpid:.*[[:space:]]1$' /proc/$pid/status; then kill $pid; fi; done`,
      );
      const timeout = (pod.spec?.terminationGracePeriodSeconds ?? 30) * 1000;
      await eventually(async () => !(await run("echo $pids")).trim(), { timeout }).catch(() =>
        run(signalAll("KILL")),
      );
      const before = runningIn(pod);
      const again = async (): Promise<boolean> =>
        runningIn(await client.get(Pod, name, where)).filter((id) => !before.includes(id)).length >=
        before.length;
      await eventually(again, { timeout: "6m" });
    },
    async freeze(): Promise<Fault> {
      const { run } = await locate();
      await run(signalAll("STOP"));
      return means.lasting(() => run(signal("CONT")).catch(unlessDown));
    },
    async cutOff(from): Promise<Fault> {
      const { pod, node, run } = await locate();
      if (pod.spec?.hostNetwork)
        throw new SetpointError(`Pod "${name}" uses its node's network: cut off the node.`);
      const { make, undo } = await planCut(client, from, "pod", node);
      // The Pod's network outlasts its containers, so it is known by its namespace.
      const network = (await run("set -- $pids; readlink /proc/$1/ns/net")).trim();
      const inside = (script: string): Promise<string> =>
        run(`for each in /proc/[0-9]*; do
  if [ "$(readlink $each/ns/net)" = '${network}' ]; then exec nsenter --net=$each/ns/net sh -ec '${script}'; fi
done`);
      await inside(make);
      return means.lasting(() => inside(undo).catch(unlessDown));
    },
  };
}

function nodeFaults(means: Means, name: string): NodeFaults {
  const { client } = means;
  const control = async (action: Parameters<Machines["control"]>[1]): Promise<unknown> =>
    (await means.machines()).control(name, action);
  const heartbeat = async (): Promise<string | undefined> =>
    (await client.find(Lease, name, { namespace: "kube-node-lease" }))?.spec?.renewTime;
  const boot = async (): Promise<void> => {
    await control("start");
    const before = await heartbeat();
    await eventually(async () => (await heartbeat()) !== before, { timeout: "3m" });
    const ready = async (): Promise<boolean | undefined> =>
      (await client.get(Node, name)).status?.conditions?.some(
        ({ type, status }) => type === "Ready" && status === "True",
      );
    await eventually(ready, { timeout: "3m" });
  };
  return {
    restart: boot,
    kill: () => control("kill").then(() => means.lasting(boot)),
    freeze: () => control("freeze").then(() => means.lasting(() => control("thaw"))),
    async cutOff(from): Promise<Fault> {
      const machines = await means.machines();
      const { make, undo } = await planCut(client, from, "node", name);
      await machines.exec(name, ["sh", "-ec", make]);
      return means.lasting(() => machines.exec(name, ["sh", "-c", undo]));
    },
  };
}

async function wipeVolume(
  means: Means,
  claim: string,
  where: Pick<CallOptions, "namespace"> = {},
): Promise<void> {
  const { client } = means;
  const volumeName = (await client.get(PersistentVolumeClaim, claim, where)).spec?.volumeName;
  const { spec } = volumeName ? await client.get(PersistentVolume, volumeName) : { spec: undefined };
  const path = spec?.local?.path ?? spec?.hostPath?.path ?? "";
  const node = spec?.nodeAffinity?.required?.nodeSelectorTerms[0]?.matchExpressions?.[0]?.values?.[0];
  // A local node shares most of the host's files, so only a folder that was made for this volume is touched.
  if (
    !volumeName ||
    !node ||
    !/^\/(var|opt)(\/[\w-][\w.-]*)+$/.test(path) ||
    !path.split("/").at(-1)?.startsWith(volumeName)
  ) {
    throw new SetpointError(
      `The claim "${claim}" has no provisioned local volume: wait until a Pod has used it.`,
    );
  }
  const machines = await means.machines();
  // A program that is using it makes and removes files meanwhile.
  await eventually(() => machines.exec(node, ["find", path, "-mindepth", "1", "-delete"]).then(() => true), {
    timeout: "10s",
  });
}
