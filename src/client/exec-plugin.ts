import { messageOf } from "../wire/errors.ts";
import { stringifyJson } from "../wire/json.ts";
import { isRecord } from "../wire/object.ts";
import { oneLine } from "../wire/text.ts";
import { type ClusterConfig, type ExecPlugin, sourceOf } from "./cluster-config.ts";
import { environment } from "./environment.ts";
import { ConfigError } from "./errors.ts";
import { Deadline, onAbort } from "./waiting.ts";

export interface PluginCredential {
  readonly token?: string;
  readonly cert?: string;
  readonly key?: string;
  /** Milliseconds since 1970. */
  readonly expires: number;
}

interface Run {
  readonly plugin: ExecPlugin;
  readonly config: ClusterConfig;
  readonly timeoutMs: number;
  readonly closed: AbortSignal;
}

const MAX_OUTPUT = 2 ** 20;
/** A person may be logging in through a browser. */
const INTERACTIVE_PATIENCE = 10;

export async function runPlugin(run: Run): Promise<PluginCredential> {
  const { apiVersion } = run.plugin;
  const reply = await parse(await output(run));
  // What it printed may be a secret, so none of it is shown.
  if (!isRecord(reply) || reply.kind !== "ExecCredential") {
    throw failure(run, "did not print an ExecCredential: run it by hand to see what it prints");
  }
  if (reply.apiVersion !== apiVersion) {
    const other = oneLine(String(reply.apiVersion), 60);
    throw failure(
      run,
      `answered in ${other}, not ${apiVersion}: change exec.apiVersion or update the plugin`,
    );
  }
  const status = isRecord(reply.status) ? reply.status : {};
  const [token, cert, key, expiry] = [
    "token",
    "clientCertificateData",
    "clientKeyData",
    "expirationTimestamp",
  ]
    .map((field) => status[field])
    .map((value) => (typeof value === "string" && value ? value : undefined));
  if (!cert !== !key || !(token || cert)) {
    throw failure(run, "gave neither a token nor both a certificate and a key: log in again");
  }
  const expires = expiry ? Date.parse(expiry) : Number.POSITIVE_INFINITY;
  if (Number.isNaN(expires)) throw failure(run, "gave an unreadable expirationTimestamp: update the plugin");
  return { token, cert, key, expires };
}

function failure({ plugin, config }: Run, problem: string): ConfigError {
  return new ConfigError(
    `The credential plugin ${JSON.stringify(plugin.command)} of ${sourceOf(config)} ${problem.replace(/\.$/, "")}.`,
  );
}

async function parse(printed: Buffer): Promise<unknown> {
  try {
    return JSON.parse(printed.toString());
  } catch {
    const { readYaml } = await import("../wire/yaml.ts");
    try {
      return readYaml(printed, "output")[0];
    } catch {
      return undefined;
    }
  }
}

function execInfo({ plugin, config }: Run, interactive: boolean): string {
  const cluster = {
    server: config.server,
    "tls-server-name": config.tlsServerName,
    "insecure-skip-tls-verify": config.insecure || undefined,
    "certificate-authority-data": config.ca && Buffer.from(config.ca).toString("base64"),
    "proxy-url": config.proxy,
    config: plugin.clusterExtension,
  };
  const spec = { interactive, cluster: plugin.provideClusterInfo ? cluster : undefined };
  return stringifyJson({ kind: "ExecCredential", apiVersion: plugin.apiVersion, spec });
}

async function output(run: Run): Promise<Buffer> {
  const { plugin, closed } = run;
  const [{ spawn }, { isatty }] = await Promise.all([import("node:child_process"), import("node:tty")]);
  const interactive = plugin.interactiveMode !== "Never" && isatty(0);
  if (plugin.interactiveMode === "Always" && !interactive) {
    throw failure(run, "needs a terminal, and there is none: run from one, or change its interactiveMode");
  }
  closed.throwIfAborted();
  const child = spawn(plugin.command, plugin.args ?? [], {
    env: { ...(plugin.env ?? environment()), KUBERNETES_EXEC_INFO: execInfo(run, interactive) },
    stdio: [interactive ? "inherit" : "ignore", "pipe", interactive ? "inherit" : "pipe"],
  });
  const timeoutMs = run.timeoutMs * (interactive ? INTERACTIVE_PATIENCE : 1);
  let deadline: Deadline | undefined;
  let stopListening: (() => void) | undefined;
  try {
    return await new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      let size = 0;
      let complaints = "";
      const fail = (problem: string, remedy: string): void => {
        const said = oneLine(complaints, 500);
        reject(failure(run, `${problem}${said && ` (${said})`}: ${remedy}`));
      };
      stopListening = onAbort([closed], reject);
      deadline = new Deadline(timeoutMs, () =>
        fail(`did not finish in ${timeoutMs / 1000} s`, "run it by hand to see what it waits for"),
      );
      child.stdout?.on("data", (chunk: Buffer) => {
        chunks.push(chunk);
        size += chunk.length;
        if (size > MAX_OUTPUT) fail("printed more than 1 MiB", "check its command");
      });
      child.stderr?.setEncoding("utf8").on("data", (text: string) => {
        complaints = (complaints + text).slice(-500);
        // It may be a login link, which someone at a terminal needs now.
        if (isatty(2)) process.stderr.write(text);
      });
      child.on("error", (error: NodeJS.ErrnoException) => {
        if (error.code !== "ENOENT") return fail(`cannot be run (${messageOf(error)})`, "make it executable");
        fail("is not installed", oneLine(plugin.installHint ?? "install it, or put it on the PATH", 600));
      });
      const finish = (): void => {
        if (child.exitCode === 0) return resolve(Buffer.concat(chunks));
        fail(`ended with ${child.signalCode ?? `code ${child.exitCode}`}`, "log in again, or run it by hand");
      };
      child.on("close", finish);
      // A browser or agent that the plugin started can hold its pipes open long after it has gone.
      child.on("exit", () => {
        deadline?.cancel();
        if (!child.killed) deadline = new Deadline(500, finish);
      });
    });
  } finally {
    deadline?.cancel();
    stopListening?.();
    child.kill("SIGKILL");
    child.stdout?.destroy();
    child.stderr?.destroy();
  }
}
