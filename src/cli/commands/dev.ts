import { LOG_LEVELS } from "../../runtime/log.ts";
import { develop } from "../dev/session.ts";
import { demandClusterNamed, namespaceOf, oneOf } from "../flags.ts";
import { webhookOptions } from "../run-flags/webhooks.ts";
import { UsageError } from "../terminal.ts";

export interface DevFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace?: string;
  readonly standIn?: boolean;
  readonly logLevel?: string;
  readonly webhookUrl?: string;
  readonly webhookAddress?: string;
  readonly skipWebhooks?: boolean;
}

export function dev(path: string, flags: DevFlags): Promise<void> {
  const { namespace, logLevel = "info", webhookUrl, webhookAddress, skipWebhooks, ...cluster } = flags;
  demandClusterNamed(cluster);
  if (cluster.standIn && (cluster.kubeconfig || cluster.context))
    throw new UsageError(
      "--stand-in would fake the state of a real cluster's Pods: use it on the local control plane.",
    );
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
