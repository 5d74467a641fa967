import type { Duplex } from "node:stream";
import { SetpointError } from "../../wire/errors.ts";
import { oneLine } from "../../wire/text.ts";
import type { CallOptions } from "../api.ts";
import { ConnectionError } from "../errors.ts";
import type { Scope } from "../scope.ts";
import type { Sender } from "../sender.ts";
import { podCall } from "./call.ts";
import { message, openChannels } from "./channels.ts";
import { Forwarded } from "./forwarded.ts";

const [DATA, ERROR] = [0, 1];

export async function portForward(
  sender: Sender,
  scope: Scope,
  pod: string,
  port: number,
  options: CallOptions,
): Promise<Duplex> {
  if (!Number.isInteger(port) || port < 1 || port > 65_535) {
    throw new SetpointError(`${String(port)} is not a port: give a whole number from 1 to 65535.`);
  }
  const call = podCall(scope, pod, "portforward", options, { ports: String(port) });
  const { messages } = await openChannels(sender, scope, call, ["v4.channel.k8s.io"], options.signal);
  const connection = new Forwarded({
    allowHalfOpen: false,
    read: () => void messages.resume(),
    write(chunk: Buffer, _encoding, done): void {
      connection.stir();
      messages.write(message(DATA, chunk), done);
    },
    final: (done) => void messages.end(() => done()),
    destroy(error, done): void {
      messages.destroy();
      done(error);
    },
  });
  const greeted = new Set<number | undefined>();
  messages.on("data", (received: Buffer) => {
    const [channel] = received;
    // Each channel begins with the port's number.
    const data = received.subarray(greeted.has(channel) ? 1 : 3);
    greeted.add(channel);
    if (data.length === 0) return;
    connection.stir();
    if (channel === ERROR) {
      connection.destroy(
        new ConnectionError(`Cannot reach port ${port} of Pod "${pod}": ${oneLine(data.toString(), 1000)}`),
      );
    } else if (!connection.push(data)) messages.pause();
  });
  messages.on("end", () => connection.push(null)).on("error", (error) => connection.destroy(error));
  return connection;
}
