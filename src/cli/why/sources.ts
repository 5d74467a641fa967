import { once } from "node:events";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { connect, type NetConnectOpts } from "node:net";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import type { Client } from "../../client/api.ts";
import { parseAddress } from "../../runtime/seeing/listen.ts";
import { demandPrivate, socketPrefix, whyFolder } from "../../runtime/seeing/why-folder.ts";

/** A way to reach one replica of one operator. */
export interface Source {
  /** For messages, such as "process 4321". */
  readonly name: string;
  open(signal: AbortSignal): Promise<Duplex>;
}

/** Each way of finding the operators of a cluster. */
const FINDERS: readonly ((client: Client) => Source[] | Promise<Source[]>)[] = [onThisMachine];

export async function findSources(client: Client): Promise<Source[]> {
  return (await Promise.all(FINDERS.map(async (find) => find(client)))).flat();
}

export function sourceAt(address: string): Source {
  const { host = "127.0.0.1", port } = parseAddress(address);
  return { name: address, open: (signal) => dial({ host, port, signal }) };
}

/** The operators that this user runs against the cluster. */
function onThisMachine({ server }: Client): Source[] {
  const folder = whyFolder();
  if (!existsSync(folder)) return [];
  demandPrivate(folder);
  const prefix = socketPrefix(server);
  return readdirSync(folder)
    .filter((file) => file.startsWith(prefix))
    .flatMap((file) => {
      const [path, pid] = [join(folder, file), Number.parseInt(file.slice(prefix.length), 10)];
      if (isRunning(pid))
        return [{ name: `process ${pid}`, open: (signal: AbortSignal) => dial({ path, signal }) }];
      // A process that was killed leaves its socket behind.
      rmSync(path, { force: true });
      return [];
    });
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

async function dial(options: NetConnectOpts): Promise<Duplex> {
  const socket = connect(options);
  await once(socket, "connect");
  return socket;
}
