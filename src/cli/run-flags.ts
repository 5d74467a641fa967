// An operator's image takes these flags too, so this file needs neither commander nor esbuild.
import { parseArgs } from "node:util";
import { LOG_LEVELS, type LogLevel } from "../runtime/log.ts";
import { messageOf } from "../wire/errors.ts";
import { oneOf, scopeOf } from "./flags.ts";
import { UsageError } from "./terminal.ts";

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
  "install-crds": { type: "boolean", help: "install or update the operator's CRDs first" },
  "log-level": { type: "string", value: "level", help: "debug, info, warn or error (default: info)" },
  "log-format": { type: "string", value: "format", help: "json or pretty (default: pretty on a terminal)" },
} as const;

export interface RunSettings {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespaces?: readonly string[];
  readonly installCrds: boolean;
  readonly logLevel: LogLevel;
  readonly logFormat: "json" | "pretty";
}

/** Reads the flags of `run`. Arguments that are not flags are left to the caller. */
export function parseRunFlags(args: readonly string[]): RunSettings {
  try {
    const { values } = parseArgs({ args: [...args], options: RUN_FLAGS, allowPositionals: true });
    // An unset shell variable must not silently choose the current cluster.
    if (values.kubeconfig === "" || values.context === "")
      throw new Error("--kubeconfig and --context cannot be empty.");
    const format = values["log-format"] ?? (process.stderr.isTTY ? "pretty" : "json");
    return {
      kubeconfig: values.kubeconfig,
      context: values.context,
      namespaces: scopeOf("--namespace", values.namespace),
      installCrds: values["install-crds"] ?? false,
      logLevel: oneOf("--log-level", values["log-level"] ?? "info", LOG_LEVELS),
      logFormat: oneOf("--log-format", format, ["json", "pretty"]),
    };
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}
