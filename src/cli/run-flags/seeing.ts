import { jsonLines, LOG_LEVELS } from "../../runtime/log.ts";
import type { ProcessOptions } from "../../runtime/process.ts";
import { oneOf } from "../flags.ts";
import { logLines } from "../format.ts";
import { say } from "../terminal.ts";
import type { Given } from "./table.ts";

export const SEEING_FLAGS = {
  "log-level": { type: "string", value: "level", help: "debug, info, warn or error (default: info)" },
  "log-format": { type: "string", value: "format", help: "json or pretty (default: pretty on a terminal)" },
} as const;

export function seeingOptions(given: Given<typeof SEEING_FLAGS>): ProcessOptions {
  const byDefault = process.stderr.isTTY ? "pretty" : "json";
  const format = oneOf("--log-format", given["log-format"] ?? byDefault, ["json", "pretty"]);
  return {
    logLevel: oneOf("--log-level", given["log-level"] ?? "info", LOG_LEVELS),
    log: format === "json" ? jsonLines : (entry) => say(...logLines(entry)),
  };
}
