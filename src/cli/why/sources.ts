import { once } from "node:events";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { connect, type NetConnectOpts } from "node:net";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import type { Client } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import { Pod } from "../../kinds/index.ts";
import { WHY_PORT_LABEL } from "../../packaging/deployment.ts";
import { parseAddress } from "../../runtime/seeing/listen.ts";
import { demandPrivate, socketPrefix, whyFolder } from "../../runtime/seeing/why-folder.ts";

const WHY_PORT_SELECTOR = { matchExpressions: [{ key: WHY_PORT_LABEL, operator: "Exists" }] };

/** A way to reach one replica of one operator. */
export interface Source {
  /** For messages, such as "process 4321". */
  readonly name: string;
  /** Who answers, where the cluster says so. Anyone can label a Pod, so its own word does not count. */
  readonly replica?: string;
  open(signal: AbortSignal): Promise<Duplex>;
}

/** The replicas on this machine, and those in Pods: of one namespace, or else of all that the caller may list. */
export async function findSources(client: Client, home: string | undefined): Promise<Source[]> {
  return [...onThisMachine(client), ...(await inPods(client, home))];
}

async function inPods(client: Client, home: string | undefined): Promise<Source[]> {
  const place = home ? { namespace: home } : { allNamespaces: true };
  const { items } = await client
    .list(Pod, { ...place, labels: WHY_PORT_SELECTOR, fields: "status.phase=Running", metadataOnly: true })
    .catch((error: unknown) => {
      if (home || !isApiError(error, 403)) throw error;
      return { items: [] };
    });
  return items.map(({ metadata: { name, namespace, labels } }) => ({
    name: `Pod ${namespace}/${name}`,
    replica: `${namespace}/${name}`,
    open: (signal: AbortSignal) =>
      client.portForward(name, Number(labels?.[WHY_PORT_LABEL]), { namespace, signal }),
  }));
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
