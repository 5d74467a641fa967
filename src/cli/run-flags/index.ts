// An operator's image takes these flags too, so this folder needs neither commander nor esbuild.
import { parseArgs } from "node:util";
import type { ProcessOptions } from "../../runtime/process.ts";
import { messageOf } from "../../wire/errors.ts";
import { demandClusterNamed, scopeOf } from "../flags.ts";
import { UsageError } from "../terminal.ts";
import { REPLICA_FLAGS, replicaOptions } from "./replicas.ts";
import { SEEING_FLAGS, seeingOptions } from "./seeing.ts";
import { WEBHOOK_FLAGS, webhookOptions } from "./webhooks.ts";

export const RUN_FLAGS = {
  kubeconfig: { type: "string", value: "file", help: "kubeconfig to use (default: as kubectl finds it)" },
  context: { type: "string", value: "name", help: "context of the kubeconfig" },
  namespace: {
    type: "string",
    short: "n",
    multiple: true,
    value: "names",
    help: "watch only these namespaces; repeat it or use commas (default: all)",
  },
  "olm-targets": {
    type: "string",
    value: "names",
    help: "as --namespace, but empty means all: for OLM's olm.targetNamespaces",
  },
  "install-crds": { type: "boolean", help: "install or update the operator's CRDs first" },
  ...REPLICA_FLAGS,
  ...WEBHOOK_FLAGS,
  ...SEEING_FLAGS,
} as const;

export interface RunSettings extends ProcessOptions {
  readonly installCrds: boolean;
}

/** Reads the flags of `run`. Arguments that are not flags are left to the caller. */
export function parseRunFlags(args: readonly string[]): RunSettings {
  try {
    const { values } = parseArgs({ args: [...args], options: RUN_FLAGS, allowPositionals: true });
    demandClusterNamed(values);
    const targets = values["olm-targets"];
    if (targets !== undefined && values.namespace)
      throw new Error("--namespace and --olm-targets exclude each other: choose one.");
    return {
      kubeconfig: values.kubeconfig,
      context: values.context,
      namespaces:
        scopeOf("--namespace", values.namespace) ?? scopeOf("--olm-targets", targets ? [targets] : undefined),
      installCrds: values["install-crds"] ?? false,
      ...replicaOptions(values),
      ...webhookOptions(values),
      ...seeingOptions(values),
    };
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}
