import { LOG_LEVELS } from "../../runtime/log.ts";
import { develop } from "../dev/session.ts";
import { namespaceOf, oneOf } from "../flags.ts";
import { webhookOptions } from "../run-flags/webhooks.ts";
import { UsageError } from "../terminal.ts";

export interface DevFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace?: string;
  readonly logLevel?: string;
  readonly webhookUrl?: string;
  readonly webhookAddress?: string;
  readonly skipWebhooks?: boolean;
}

export function dev(path: string, flags: DevFlags): Promise<void> {
  const { namespace, logLevel = "info", webhookUrl, webhookAddress, skipWebhooks, ...cluster } = flags;
  // An unset shell variable must not silently choose another cluster.
  if (cluster.kubeconfig === "" || cluster.context === "")
    throw new UsageError("--kubeconfig and --context cannot be empty.");
  return develop(path, {
    ...cluster,
    ...webhookOptions({
      "webhook-url": webhookUrl,
      "webhook-address": webhookAddress,
      "skip-webhooks": skipWebhooks,
    }),
    namespace: namespace === undefined ? undefined : namespaceOf("--namespace", namespace),
    logLevel: oneOf("--log-level", logLevel, LOG_LEVELS),
  });
}
