import { spawn } from "node:child_process";
import { once } from "node:events";
import { createReadStream } from "node:fs";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import type { Client } from "../../client/api.ts";
import { Node } from "../../kinds/index.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { give } from "../local/control.ts";
import { type ClusterRecord, recordServing } from "../local/record.ts";
import type { Setting } from "../programs/cache.ts";

/** Power over the machines that are a cluster's nodes. */
export interface Machines {
  /** Runs a command as the node's root, and resolves to its output. */
  exec(node: string, command: readonly string[]): Promise<string>;
  /** "start" boots it afresh, even if it is running. */
  control(node: string, action: "start" | "kill" | "freeze" | "thaw"): Promise<unknown>;
  /** Puts an archive's images on every node. */
  load(archive: string): Promise<unknown>;
}

/** The machines of a cluster from `setpoint cluster up`, kind or k3d. Those of any other are out of reach. */
export async function machinesOf(client: Client, setting: Setting): Promise<Machines | undefined> {
  const record = recordServing(client.server, setting);
  if (record) return localMachines(record);
  // A container of the same name here is not a node of a cluster elsewhere.
  if (!/^(127\.0\.0\.1|localhost|\[::1\]|0\.0\.0\.0)$/.test(new URL(client.server).hostname))
    return undefined;
  const { items } = await client.list(Node);
  const inDocker = items.every(({ spec }) =>
    /^(kind:\/\/docker\/|k3s:\/\/k3d-)/.test(spec?.providerID ?? ""),
  );
  return inDocker && items.length > 0
    ? dockerMachines(
        items.map(({ metadata }) => metadata.name),
        setting,
      )
    : undefined;
}

export function localMachines(record: ClusterRecord): Machines {
  return {
    exec: (node, command) => give(record, { do: "exec", node, command }),
    control: (node, action) => give(record, { do: action, node }),
    load: (archive) => give(record, { do: "load", archive }),
  };
}

/** In kind and k3d, each node is a container of the same name. */
function dockerMachines(nodes: readonly string[], { env }: Setting): Machines {
  const docker = async (args: readonly string[], input?: string): Promise<string> => {
    const child = spawn("docker", args, { env });
    // If it stops reading, its own error says why.
    void pipeline(input ? createReadStream(input) : [], child.stdin).catch(() => undefined);
    const [output, errors, [code]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, "close"),
    ]).catch((error: unknown) => {
      throw new SetpointError(`The nodes of this cluster are reached with docker: ${messageOf(error)}.`);
    });
    if (code !== 0) throw new SetpointError(`docker ${args[0]} failed: ${errors.trim()}`);
    return output;
  };
  const commands = { start: ["restart", "-t", "0"], kill: ["kill"], freeze: ["pause"], thaw: ["unpause"] };
  const importing = ["ctr", "--namespace", "k8s.io", "images", "import", "-"];
  return {
    exec: (node, command) => docker(["exec", node, ...command]),
    control: (node, action) => docker([...commands[action], node]),
    load: (archive) => Promise.all(nodes.map((node) => docker(["exec", "-i", node, ...importing], archive))),
  };
}
