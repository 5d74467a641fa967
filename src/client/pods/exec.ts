import type { Duplex } from "node:stream";
import { SetpointError } from "../../wire/errors.ts";
import { oneLine } from "../../wire/text.ts";
import type { Call, ExecOptions, ExecResult } from "../api.ts";
import type { Status } from "../errors.ts";
import { withQuery } from "../paths.ts";
import type { Scope } from "../scope.ts";
import type { Sender } from "../sender.ts";
import { podCall } from "./call.ts";
import { broken, message, openChannels } from "./channels.ts";

const [STDIN, STDOUT, STDERR, STATUS, CLOSE] = [0, 1, 2, 3, 255];
/** The first version that can end the input. */
const V5 = "v5.channel.k8s.io";
const MAX_OUTPUT_MIB = 64;
const PIECE = 32 * 1024;

export async function exec(
  sender: Sender,
  scope: Scope,
  pod: string,
  command: readonly string[],
  options: ExecOptions,
): Promise<ExecResult> {
  if (!Array.isArray(command) || command.length === 0) {
    throw new SetpointError('exec needs a program and its arguments as a list, such as ["ls", "/"].');
  }
  const { container, stdin, signal } = options;
  const query = { container, stdin: String(stdin !== undefined), stdout: "true", stderr: "true" };
  const base = podCall(scope, pod, "exec", options, query);
  const call = {
    ...base,
    path: command.reduce((path, word) => withQuery(path, { command: word }), base.path),
  };
  const { messages } = await openChannels(
    sender,
    scope,
    call,
    stdin === undefined ? [V5, "v4.channel.k8s.io"] : [V5],
    signal,
  );
  // A source that fails must not look like the end of the input.
  if (stdin !== undefined) void feed(messages, stdin).catch((error: Error) => messages.destroy(error));
  const kept: Record<number, Buffer[]> = { [STDOUT]: [], [STDERR]: [], [STATUS]: [] };
  let size = 0;
  for await (const received of messages as AsyncIterable<Buffer>) {
    const [channel = -1, data] = [received[0], received.subarray(1)];
    if (data.length === 0) continue;
    if (channel === STDOUT && options.onStdout) await options.onStdout(data);
    else if (kept[channel]?.push(data)) size += data.length;
    if (size > MAX_OUTPUT_MIB * 2 ** 20) {
      throw new SetpointError(
        `${command[0]} wrote over ${MAX_OUTPUT_MIB} MiB: take its output with onStdout.`,
      );
    }
  }
  const textOf = (channel: number): string => Buffer.concat(kept[channel] ?? []).toString();
  return { exitCode: exitCodeIn(textOf(STATUS), call), stdout: textOf(STDOUT), stderr: textOf(STDERR) };
}

async function feed(messages: Duplex, input: NonNullable<ExecOptions["stdin"]>): Promise<void> {
  const send = (data: Buffer): Promise<boolean> =>
    new Promise((sent) => messages.write(data, (error) => sent(!error)));
  for await (const chunk of typeof input === "string" || input instanceof Uint8Array ? [input] : input) {
    const bytes = typeof chunk === "string" ? Buffer.from(chunk) : chunk;
    for (let at = 0; at < bytes.length; at += PIECE) {
      if (!(await send(message(STDIN, bytes.subarray(at, at + PIECE))))) return;
    }
  }
  await send(Buffer.of(CLOSE, STDIN));
}

function exitCodeIn(text: string, call: Call): number {
  let report: Partial<Status> & { readonly status?: string };
  try {
    report = JSON.parse(text);
  } catch {
    throw broken(call, "it closed with no exit code, so the command may still be running");
  }
  if (report.status === "Success") return 0;
  const code = report.details?.causes?.find(({ reason }) => reason === "ExitCode")?.message;
  if (code !== undefined) return Number(code);
  throw new SetpointError(
    `The command could not run in Pod "${call.name}": ${oneLine(report.message ?? text, 1000)}`,
  );
}
