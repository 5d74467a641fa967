// etcd's JSON gateway. It leaves out zero and false, and gives 64-bit numbers as text, which they must stay.
import { once } from "node:events";
import type { Agent, IncomingMessage } from "node:http";
import { request } from "node:https";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { PORTS } from "./names.ts";

export interface Header {
  readonly cluster_id: string;
  readonly member_id: string;
  readonly revision?: string;
}

export interface Status {
  readonly header: Header;
  readonly version: string;
  readonly leader?: string;
  readonly dbSize?: string;
  readonly dbSizeInUse?: string;
  readonly raftAppliedIndex?: string;
  readonly isLearner?: boolean;
  /** Alarms among them. */
  readonly errors?: readonly string[];
  readonly storageVersion?: string;
  readonly downgradeInfo?: { readonly enabled?: boolean; readonly targetVersion?: string };
}

/** etcd answered, and said no. After any other error, the outcome is unknown. */
export class Refusal extends Error {
  override name = "Refusal";
}

/** The key that etcdctl reads to judge health. */
const PROBE = Buffer.from("health").toString("base64");

export class Gateway {
  readonly #agent: Agent;
  readonly #host: string;
  readonly #port: number;

  constructor(agent: Agent, host: string, port: number = PORTS.client) {
    this.#agent = agent;
    this.#host = host;
    this.#port = port;
  }

  /** A POST below /v3/, or with no body a GET below /. */
  async call<Reply>(path: string, body: object | undefined, timeout: number): Promise<Reply> {
    const signal = AbortSignal.timeout(timeout);
    try {
      return JSON.parse(await text(await this.#send(path, body, signal))) as Reply;
    } catch (error) {
      throw signal.aborted ? new Error(`no answer in ${timeout / 1000} s`, { cause: error }) : error;
    }
  }

  status(timeout: number): Promise<Status> {
    return this.call("maintenance/status", {}, timeout);
  }

  /** A linearizable read, which only a member that is caught up with a quorum answers. */
  async read(timeout: number, revision?: string): Promise<Header> {
    return (await this.call<{ header: Header }>("kv/range", { key: PROBE, revision }, timeout)).header;
  }

  /** The database and its SHA-256. The stream can fail long after it has begun well. */
  async *snapshot(): AsyncIterable<Buffer> {
    const reply = await this.#send("maintenance/snapshot", {});
    reply.setTimeout(120_000, () => reply.destroy(new Error("etcd stopped sending its snapshot")));
    for await (const line of createInterface({ input: reply })) {
      const { result, error } = JSON.parse(line) as {
        result?: { blob?: string };
        error?: { message?: string };
      };
      if (!result) throw new Refusal(`etcd broke off its snapshot: ${error?.message}`);
      yield Buffer.from(result.blob ?? "", "base64");
    }
  }

  close(): void {
    this.#agent.destroy();
  }

  async #send(path: string, body: object | undefined, signal?: AbortSignal): Promise<IncomingMessage> {
    const sending = request({
      agent: this.#agent,
      host: this.#host,
      port: this.#port,
      method: body ? "POST" : "GET",
      path: body ? `/v3/${path}` : `/${path}`,
      signal,
    });
    sending.on("error", () => {}).end(body && JSON.stringify(body));
    const [reply] = (await once(sending, "response", { signal })) as [IncomingMessage];
    if (reply.statusCode === 200) return reply;
    throw new Refusal(reasonIn(await text(reply)));
  }
}

function reasonIn(answer: string): string {
  if (answer.includes("CommonName"))
    return "etcd's own authentication is on, which the operator does not support";
  return /"message": ?"((?:[^"\\]|\\.)*)"/.exec(answer)?.[1] ?? answer.trim().slice(0, 200);
}
