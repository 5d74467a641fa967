import { randomBytes } from "node:crypto";
import { mkdirSync, rmdirSync } from "node:fs";
import { createServer, isIPv4, type Server } from "node:net";
import { join } from "node:path";
import { SetpointError } from "../../wire/errors.ts";
import { isRecord } from "../../wire/object.ts";
import type { ReconcileRecord } from "../record.ts";
import { type Listening, listen, parseAddress } from "./listen.ts";
import { demandPrivate, socketPrefix, whyFolder } from "./why-folder.ts";

/** One line of JSON from `setpoint why`. `resource` is as RBAC names it, such as "deployments.apps". */
export interface Question {
  readonly resource: string;
  readonly namespace?: string;
  readonly name: string;
}

/** The one line of JSON that comes back. */
export interface Answer {
  readonly operator: string;
  readonly replica: string;
  /** Whether it has a controller for the resource. */
  readonly controls: boolean;
  readonly records: readonly ReconcileRecord[];
}

const MAX_QUESTION = 4096;
const PATIENCE = 10_000;
/** On macOS; Linux allows 107. A longer path would be cut short in silence. */
const MAX_SOCKET_PATH = 103;

/** Throws unless only this host, or Pod, can reach the address. */
export function demandLoopback(address: string): void {
  const { host = "" } = parseAddress(address);
  if (host === "::1" || (isIPv4(host) && host.startsWith("127."))) return;
  throw new SetpointError(
    `The record cannot be served at ${address}, where other hosts could read it: use a loopback address, such as 127.0.0.1:8081.`,
  );
}

/** Serves the record at a loopback address or, for "local", on a socket in the user's private folder. */
export async function serveWhy(
  address: string,
  cluster: string,
  answer: (question: Question) => string,
): Promise<Listening> {
  const server = answering(answer);
  if (address !== "local") {
    demandLoopback(address);
    return listen(server, address, "the record");
  }
  const folder = whyFolder();
  const path = join(folder, `${socketPrefix(cluster)}${process.pid}-${randomBytes(2).toString("hex")}`);
  if (Buffer.byteLength(path) > MAX_SOCKET_PATH) {
    throw new SetpointError(`${folder} is too long a path for a socket: set TMPDIR to a shorter one.`);
  }
  mkdirSync(folder, { mode: 0o700, recursive: true });
  demandPrivate(folder);
  const listening = await listen(server, { path }, "the record");
  return { address: path, close: () => listening.close().then(() => removeIfEmpty(folder)) };
}

function removeIfEmpty(folder: string): void {
  try {
    rmdirSync(folder);
  } catch {
    // Another operator is using it.
  }
}

function answering(answer: (question: Question) => string): Server {
  return createServer((socket) => {
    const limit = setTimeout(() => socket.destroy(), PATIENCE);
    let received = "";
    const take = (text: string): void => {
      received += text;
      const end = received.indexOf("\n");
      if (end < 0 && received.length <= MAX_QUESTION) return;
      socket.off("data", take);
      const question = end >= 0 && end <= MAX_QUESTION && questionIn(received.slice(0, end));
      if (question) socket.end(`${answer(question)}\n`);
      else socket.destroy();
    };
    socket.setEncoding("utf8").on("data", take);
    socket.on("error", () => socket.destroy()).on("close", () => clearTimeout(limit));
  });
}

function questionIn(line: string): Question | undefined {
  try {
    const parsed: unknown = JSON.parse(line);
    const { resource, name, namespace = "" } = isRecord(parsed) ? parsed : ({} as Record<string, unknown>);
    const valid = typeof resource === "string" && typeof name === "string" && typeof namespace === "string";
    return valid ? { resource, name, namespace } : undefined;
  } catch {
    return undefined;
  }
}
