import { LOG_LEVELS } from "../../runtime/log.ts";
import { develop } from "../dev/session.ts";
import { namespaceOf, oneOf } from "../flags.ts";
import { UsageError } from "../terminal.ts";

export interface DevFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace?: string;
  readonly logLevel?: string;
}

export function dev(path: string, { namespace, logLevel = "info", ...cluster }: DevFlags): Promise<void> {
  // An unset shell variable must not silently choose another cluster.
  if (cluster.kubeconfig === "" || cluster.context === "")
    throw new UsageError("--kubeconfig and --context cannot be empty.");
  return develop(path, {
    ...cluster,
    namespace: namespace === undefined ? undefined : namespaceOf("--namespace", namespace),
    logLevel: oneOf("--log-level", logLevel, LOG_LEVELS),
  });
}
