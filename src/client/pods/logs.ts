import type { Call, LogOptions } from "../api.ts";
import { LineBuffer } from "../lines.ts";
import type { Scope } from "../scope.ts";
import type { Sender, Stream } from "../sender.ts";
import { podCall } from "./call.ts";

/** A longer line is handed over in pieces. */
const MAX_LINE = 2 ** 20;
/** A container may say nothing for as long as it likes. */
const A_MONTH = 30 * 86_400_000;
const NEWLINE = Buffer.from("\n");

function logCall(scope: Scope, pod: string, options: LogOptions, follow?: true): Call {
  const { container, previous, tailLines, sinceSeconds, limitBytes, timestamps } = options;
  const asked = Object.entries({
    container,
    previous,
    tailLines,
    sinceSeconds,
    limitBytes,
    timestamps,
    follow,
  });
  return podCall(
    scope,
    pod,
    "log",
    options,
    Object.fromEntries(asked.map(([key, value]) => [key, value?.toString()])),
  );
}

export async function logs(sender: Sender, scope: Scope, pod: string, options: LogOptions): Promise<string> {
  const request = { call: logCall(scope, pod, options), headers: {}, signal: options.signal };
  return (await sender.send(scope, request)) as string;
}

export async function followLogs(
  sender: Sender,
  scope: Scope,
  pod: string,
  options: LogOptions,
  onLine: (line: string) => void,
): Promise<void> {
  const call = logCall(scope, pod, options, true);
  const lines = new LineBuffer();
  const data = (chunk: Buffer, wanted: () => boolean): boolean => {
    for (const line of lines.push(chunk)) if (wanted()) onLine(line);
    return lines.size > MAX_LINE && data(NEWLINE, wanted);
  };
  const stream = (): Stream => ({ path: call.path, quietMs: A_MONTH, sink: { open: () => undefined, data } });
  await sender.send(scope, { call, headers: {}, signal: options.signal, stream });
  if (lines.size > 0) data(NEWLINE, () => true);
}
