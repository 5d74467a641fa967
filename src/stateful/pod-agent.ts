import { Agent as HttpAgent } from "node:http";
import { Agent as HttpsAgent } from "node:https";
import { connect } from "node:net";
import type { Duplex } from "node:stream";
import { connect as connectTls } from "node:tls";
import { environment } from "../client/environment.ts";
import type { Pod } from "../kinds/index.ts";
import type { Context } from "../runtime/context.ts";
import { SetpointError } from "../wire/errors.ts";
import { digest } from "../wire/names.ts";

/** As PEM. `servername` is what the Pod's certificate must name. */
export interface PodTls {
  readonly servername: string;
  readonly ca: string;
  readonly cert?: string;
  readonly key?: string;
}

/**
 * An agent for `node:http` or, with `tls`, `node:https`, with one connection to a Pod's port. Inside a cluster
 * it dials the Pod's address; outside, it needs the right to port-forward. Given a reconcile's `ctx`, it is
 * kept for the next one. Given only `{ client }`, it is yours to destroy.
 */
export function podAgent(
  ctx: Pick<Context, "client"> & Partial<Pick<Context, "hold">>,
  { metadata: { name = "", namespace, uid } = {}, status: { podIP, containerStatuses } = {} }: Pod,
  port: number,
  tls?: PodTls,
): HttpAgent {
  const identity = [uid, podIP, containerStatuses?.map(({ containerID }) => containerID), port, tls];
  const make = (): Line => new Line(tls);
  const line = ctx.hold?.(`Pod ${digest(JSON.stringify(identity), 20)}`, make) ?? make();
  // A reconcile's client ends with it, so each one brings its own.
  line.open = async () => {
    if (!podIP) throw new SetpointError(`Pod "${name}" has no address yet.`);
    return environment().KUBERNETES_SERVICE_HOST
      ? connect({ port, host: podIP, noDelay: true })
      : ctx.client.portForward(name, port, { namespace });
  };
  return line.agent;
}

class Line implements Disposable {
  readonly agent: HttpAgent;
  open?: () => Promise<Duplex>;
  readonly #sockets = new Set<Duplex>();
  #closed = false;

  constructor(tls: PodTls | undefined) {
    const options = { keepAlive: true, maxSockets: 1 };
    this.agent = Object.assign(tls ? new HttpsAgent(options) : new HttpAgent(options), {
      destroy: (): void => this[Symbol.dispose](),
      createConnection: (_options: unknown, done: (error: unknown, socket?: Duplex) => void): void =>
        void this.open?.().then((socket) => {
          this.#track(socket);
          done(null, tls ? this.#track(connectTls({ ...tls, socket })) : socket);
        }, done),
    });
  }

  #track(socket: Duplex): Duplex {
    this.#sockets.add(socket);
    // A request that has timed out is no longer listening.
    socket.on("error", () => {}).once("close", () => this.#sockets.delete(socket));
    return this.#closed ? socket.destroy() : socket;
  }

  [Symbol.dispose](): void {
    this.#closed = true;
    for (const socket of this.#sockets) socket.destroy();
  }
}
