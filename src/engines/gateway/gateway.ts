import { randomBytes, timingSafeEqual } from "node:crypto";
import { setMaxListeners } from "node:events";
import { createServer } from "node:http";
import { parseTarget } from "../../client/target.ts";
import { listen } from "../../runtime/seeing/listen.ts";
import { answer, send } from "./answer.ts";
import type { GatewayOptions } from "./request.ts";

/** An endpoint on loopback that lives for one run of a program. */
export interface Gateway {
  /** The text of a kubeconfig. It holds the run's token, so write it only to a private folder. */
  readonly kubeconfig: string;
  /** Why requests were refused for reaching beyond what was declared, each reason once. */
  readonly refusals: readonly string[];
  /** The text without the endpoint's address and token, which differ in every run. */
  scrub(text: string): string;
}

const MAX_REFUSALS = 20;

/** Serves a gateway while `use` runs. When this settles, no request is under way, and none can follow. */
export async function withGateway<T>(
  options: GatewayOptions,
  use: (gateway: Gateway) => Promise<T>,
): Promise<T> {
  // The token is in the path, for Go clients send no credentials over plain HTTP.
  const prefix = `/${randomBytes(16).toString("hex")}`;
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const underWay = new Set<Promise<void>>();
  const refusals: string[] = [];
  const refused = (message: string): void => {
    if (refusals.length < MAX_REFUSALS && !refusals.includes(message)) refusals.push(message);
  };

  const server = createServer({ keepAliveTimeout: 0 }, (incoming, outgoing) => {
    const url = incoming.url ?? "";
    // A program that has gone is no fault of the operator's.
    outgoing.on("error", () => undefined);
    if (!startsWithSecret(url, `${prefix}/`)) {
      const status = { status: "Failure", code: 401, reason: "Unauthorized", message: "Unauthorized" };
      return send(outgoing, 401, { apiVersion: "v1", kind: "Status", ...status });
    }
    const gone = new AbortController();
    const leave = (): void => gone.abort();
    closing.signal.addEventListener("abort", leave);
    outgoing.once("close", leave);
    const target = parseTarget(incoming.method ?? "GET", url.slice(prefix.length));
    const answered = answer(options, { target, incoming, outgoing, signal: gone.signal, refused }).finally(
      () => {
        closing.signal.removeEventListener("abort", leave);
        underWay.delete(answered);
      },
    );
    underWay.add(answered);
  });
  const listening = await listen(server, "127.0.0.1:0", "the gateway to the API server");
  const { address } = listening;
  const [host, port] = address.split(":");
  const scrub = (text: string): string =>
    text
      .replaceAll(`http://${address}${prefix}`, "")
      .replaceAll(prefix, "")
      .replaceAll(address, "the gateway")
      .replaceAll(`host='${host}', port=${port}`, "the gateway");
  try {
    return await use({
      kubeconfig: kubeconfigOf(`http://${address}${prefix}`, options.client.namespace),
      refusals,
      scrub,
    });
  } finally {
    closing.abort();
    await listening.close();
    await Promise.all(underWay);
  }
}

function startsWithSecret(text: string, secret: string): boolean {
  const [given, wanted] = [Buffer.from(text.slice(0, secret.length)), Buffer.from(secret)];
  return given.length === wanted.length && timingSafeEqual(given, wanted);
}

function kubeconfigOf(server: string, namespace: string): string {
  const name = "setpoint";
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    clusters: [{ name, cluster: { server } }],
    users: [{ name, user: {} }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
  });
}
