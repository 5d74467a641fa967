import { timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, request } from "node:http";
import type { Server } from "node:net";
import { json } from "node:stream/consumers";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { digest } from "../../wire/names.ts";
import { LOOPBACK } from "../ports.ts";
import type { ClusterRecord } from "./record.ts";

/** What another process can ask of a running local cluster. */
export type Order =
  | { readonly do: "answer" }
  | { readonly do: "load"; readonly archive: string }
  | { readonly do: "start" | "kill" | "freeze" | "thaw"; readonly node: string }
  | { readonly do: "exec"; readonly node: string; readonly command: readonly string[] };

/** Takes orders from those who can read the cluster's record. */
export function takeOrders(listener: Server, token: string, obey: (order: Order) => Promise<unknown>): void {
  const hashed = (text = ""): Buffer => Buffer.from(digest(text, 64));
  const server = createServer((incoming, response) => {
    if (!timingSafeEqual(hashed(incoming.headers.authorization), hashed(token))) {
      response.writeHead(401, { connection: "close" }).end('"Another cluster has this port now."');
      return;
    }
    void json(incoming)
      .then((order) => obey(order as Order))
      .then(
        (result) => response.end(JSON.stringify(typeof result === "string" ? result : "")),
        (error: unknown) => response.writeHead(500).end(JSON.stringify(messageOf(error))),
      );
  });
  listener.on("connection", (socket) => server.emit("connection", socket));
}

/** Resolves to the order's output. */
export async function give({ control }: ClusterRecord, order: Order, signal?: AbortSignal): Promise<string> {
  const headers = { authorization: control.token };
  const sent = request({ host: LOOPBACK, port: control.port, method: "POST", headers, signal, agent: false });
  const [response] = (await once(sent.end(JSON.stringify(order)), "response").catch((error: unknown) => {
    throw new SetpointError(
      `The local cluster does not answer (${messageOf(error)}): run "setpoint cluster up".`,
    );
  })) as [IncomingMessage];
  const text = String(await json(response));
  if (response.statusCode !== 200) throw new SetpointError(text);
  return text;
}
