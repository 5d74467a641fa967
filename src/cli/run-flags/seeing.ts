import { jsonLines, LOG_LEVELS } from "../../runtime/log.ts";
import type { ProcessOptions } from "../../runtime/process.ts";
import { parseAddress } from "../../runtime/seeing/listen.ts";
import { demandLoopback } from "../../runtime/seeing/why-server.ts";
import { messageOf } from "../../wire/errors.ts";
import { oneOf } from "../flags.ts";
import { logLines } from "../format.ts";
import { say, UsageError } from "../terminal.ts";
import type { Given } from "./table.ts";

export const SEEING_FLAGS = {
  "log-level": { type: "string", value: "level", help: "debug, info, warn or error (default: info)" },
  "log-format": { type: "string", value: "format", help: "json or pretty (default: pretty on a terminal)" },
  "metrics-address": {
    type: "string",
    value: "host:port",
    help: 'serve /metrics, /healthz and /readyz here, or "off" (default: a free loopback port)',
  },
  "why-address": {
    type: "string",
    value: "host:port",
    help: 'answer "setpoint why" at this loopback address, or "off" (default: a socket that only you can open)',
  },
  "audit-log": {
    type: "string",
    value: "file",
    help: 'append each reconcile\'s record as JSON; "-" is standard output',
  },
  tracing: { type: "boolean", help: "send spans to the OpenTelemetry SDK that is registered" },
} as const;

/** The address, checked before anything starts; `undefined` for "off". */
function addressOf(flag: string, given: string, check: (address: string) => unknown): string | undefined {
  try {
    if (given !== "off") check(given);
  } catch (error) {
    throw new UsageError(`${flag}: ${messageOf(error)}`);
  }
  return given === "off" ? undefined : given;
}

export function seeingOptions(given: Given<typeof SEEING_FLAGS>): ProcessOptions {
  const byDefault = process.stderr.isTTY ? "pretty" : "json";
  const format = oneOf("--log-format", given["log-format"] ?? byDefault, ["json", "pretty"]);
  if (given["audit-log"] === "") throw new UsageError('--audit-log cannot be empty: name a file, or "-".');
  const why = given["why-address"];
  return {
    metricsAddress: addressOf("--metrics-address", given["metrics-address"] ?? "127.0.0.1:0", parseAddress),
    whyAddress: why === undefined ? "local" : addressOf("--why-address", why, demandLoopback),
    auditLog: given["audit-log"],
    tracing: given.tracing,
    logLevel: oneOf("--log-level", given["log-level"] ?? "info", LOG_LEVELS),
    log: format === "json" ? jsonLines : (entry) => say(...logLines(entry)),
  };
}
