import type { Client } from "../client/api.ts";
import { connect } from "../client/index.ts";
import { messageOf } from "../wire/errors.ts";
import { jsonLines, Log } from "./log.ts";
import type { Operator } from "./operator.ts";
import { ReconcileError } from "./outcome.ts";
import { type StartOptions, startOperator } from "./start.ts";

export interface ProcessOptions extends Omit<StartOptions, "client" | "signal"> {
  readonly kubeconfig?: string;
  readonly context?: string;
  onStarted?(): void;
}

const STOP_SIGNALS = ["SIGTERM", "SIGINT"] as const;

/** Runs an operator as this process's one job, until SIGTERM or SIGINT. A second signal ends it at once. */
export async function runProcess(operator: Operator, options: ProcessOptions = {}): Promise<void> {
  const log = new Log(options.log ?? jsonLines, options.logLevel ?? "info", { operator: operator.name });
  const stopping = new AbortController();
  const stop = (signal: NodeJS.Signals): void => {
    log.info("Stopping", { signal });
    for (const each of STOP_SIGNALS) process.off(each, stop);
    stopping.abort();
  };
  // One object's stray promise must not stop the others. Its text is left out: no redactor is known for it.
  const survive = (error: unknown): void => {
    const at =
      error instanceof Error ? error.stack?.split("\n").filter((line) => /^\s+at /.test(line)) : undefined;
    log.error('A promise failed and nothing awaited it. Add "await".', {
      error:
        error instanceof ReconcileError
          ? messageOf(error)
          : error instanceof Error
            ? error.name
            : typeof error,
      at: at?.map((line) => line.trim()),
    });
  };
  for (const signal of STOP_SIGNALS) process.on(signal, stop);
  process.on("unhandledRejection", survive);
  // The client's sockets do not keep the process alive, and an idle operator has no timer that would.
  const keepAlive = setInterval(() => undefined, 2 ** 30);
  let client: Client | undefined;
  try {
    client = await connect({ kubeconfig: options.kubeconfig, context: options.context });
    const running = await startOperator(operator, {
      whyAddress: "local",
      ...options,
      client,
      signal: stopping.signal,
    });
    options.onStarted?.();
    await running.done;
  } catch (error) {
    if (!stopping.signal.aborted) throw error;
  } finally {
    clearInterval(keepAlive);
    client?.close();
    for (const signal of STOP_SIGNALS) process.off(signal, stop);
    process.off("unhandledRejection", survive);
  }
}
