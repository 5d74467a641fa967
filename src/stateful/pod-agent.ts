import { Agent as HttpAgent } from "node:http";
import { Agent as HttpsAgent } from "node:https";
import { connect } from "node:net";
import type { Duplex } from "node:stream";
import { type ConnectionOptions, connect as connectTls } from "node:tls";
import type { Client } from "../client/api.ts";
import { environment } from "../client/environment.ts";
import type { Pod } from "../kinds/index.ts";
import { SetpointError } from "../wire/errors.ts";

/**
 * An agent for `node:http` or, with `tls`, `node:https`, which keeps one connection to a Pod's port. Destroy
 * it after use. Inside a cluster it dials the Pod's address; outside, it needs the right to port-forward.
 */
export function podAgent(
  client: Pick<Client, "portForward">,
  { metadata, status }: Pod,
  port: number,
  tls?: ConnectionOptions,
): HttpAgent {
  const options = { keepAlive: true, maxSockets: 1 };
  const agent = tls ? new HttpsAgent(options) : new HttpAgent(options);
  const open = async (): Promise<Duplex> => {
    const { name = "", namespace } = metadata ?? {};
    if (!status?.podIP) throw new SetpointError(`Pod "${name}" has no address yet.`);
    return environment().KUBERNETES_SERVICE_HOST
      ? connect(port, status.podIP)
      : client.portForward(name, port, { namespace });
  };
  const sockets: Duplex[] = [];
  let destroyed = false;
  return Object.assign(agent, {
    createConnection(_options: unknown, done: (error: unknown, socket?: Duplex) => void): undefined {
      open().then((socket) => {
        const top = tls ? connectTls({ ...tls, socket }) : socket;
        // A request that has timed out is no longer listening.
        sockets.push(
          top.on("error", () => {}),
          socket.on("error", () => {}),
        );
        if (destroyed) agent.destroy();
        done(null, top);
      }, done);
    },
    destroy(): void {
      destroyed = true;
      for (const socket of sockets.splice(0)) socket.destroy();
    },
  });
}
