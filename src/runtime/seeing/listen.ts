import { once } from "node:events";
import type { AddressInfo, Server, Socket } from "node:net";
import { messageOf, SetpointError } from "../../wire/errors.ts";

/** A server that is listening. */
export interface Listening {
  /** "host:port", or a socket's path. */
  readonly address: string;
  close(): Promise<void>;
}

/** Reads "host:port", "[::1]:port" or ":port". No host means every interface, and port 0 any free one. */
export function parseAddress(address: string): { readonly host?: string; readonly port: number } {
  const [, bracketed, plain, port] = /^(?:\[([\da-f:.]+)\]|([\w.-]*)):(\d{1,5})$/i.exec(address) ?? [];
  if (port === undefined || Number(port) > 65535) {
    throw new SetpointError(
      `${JSON.stringify(address)} is not an address: give host:port, such as 127.0.0.1:8080, or :8080.`,
    );
  }
  return { host: bracketed ?? (plain || undefined), port: Number(port) };
}

/** `purpose` completes "Cannot serve …". */
export async function listen(
  server: Server,
  where: string | { readonly path: string },
  purpose: string,
): Promise<Listening> {
  const sockets = new Set<Socket>();
  server.on("connection", (socket: Socket) =>
    sockets.add(socket.once("close", () => sockets.delete(socket))),
  );
  const options = typeof where === "string" ? parseAddress(where) : where;
  try {
    await once(server.listen(options), "listening");
  } catch (error) {
    const place = typeof where === "string" ? where : where.path;
    throw new SetpointError(
      `Cannot serve ${purpose} at ${place} (${messageOf(error)}): choose another address.`,
    );
  }
  // A failure to accept one connection, such as for want of file descriptors, must not end the process.
  server.on("error", () => undefined);
  const bound = server.address() as AddressInfo | string;
  return {
    address:
      typeof bound === "string"
        ? bound
        : `${bound.family === "IPv6" ? `[${bound.address}]` : bound.address}:${bound.port}`,
    async close(): Promise<void> {
      const closed = new Promise((resolve) => server.close(resolve));
      for (const socket of sockets) socket.destroy();
      await closed;
    },
  };
}
