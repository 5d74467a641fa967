import { type ClusterConfig, createClient } from "../client/index.ts";
import type { LogEntry } from "../runtime/log.ts";
import type { Operator } from "../runtime/operator.ts";
import type { ReconcileRecord } from "../runtime/record.ts";
import type { RunningOperator, startOperator } from "../runtime/start.ts";
import type { FaultProxy } from "./proxy/proxy.ts";

type StartOptions = Parameters<typeof startOperator>[1];

/** How to run an operator in a test. */
export interface RunOptions extends Omit<StartOptions, "client"> {
  /** Send the operator's requests through this proxy, still under its own identity. */
  readonly proxy?: FaultProxy;
}

/** An operator that runs in the test's process, under its generated RBAC. */
export interface TestOperator extends Pick<RunningOperator, "stop" | "done" | "idle">, AsyncDisposable {
  /** Each reconcile of this run. */
  readonly records: readonly ReconcileRecord[];
  /** Each log entry of this run. */
  readonly logs: readonly LogEntry[];
  /** Stops this run if need be, and starts another with the same options and empty caches. */
  restart(): Promise<TestOperator>;
}

export async function runOperator(
  operator: Operator,
  config: ClusterConfig,
  { proxy, log, onReconcile, ...options }: RunOptions,
  again: () => Promise<TestOperator>,
): Promise<TestOperator> {
  const { startOperator } = await import("../runtime/start.ts");
  const records: ReconcileRecord[] = [];
  const logs: LogEntry[] = [];
  const client = createClient(proxy ? proxy.configFor(config) : config);
  const running = await startOperator(operator, {
    ...options,
    client,
    log(entry): void {
      logs.push(entry);
      log?.(entry);
    },
    onReconcile(record): void {
      records.push(record);
      onReconcile?.(record);
    },
  }).catch((error: unknown) => {
    client.close();
    throw error;
  });
  let stopped: Promise<void> | undefined;
  const stop = (): Promise<void> => {
    stopped ??= running.stop().finally(() => client.close());
    return stopped;
  };
  return {
    records,
    logs,
    done: running.done,
    idle: () => running.idle(),
    stop,
    restart: () => stop().then(again),
    [Symbol.asyncDispose]: stop,
  };
}
