import { type IncomingMessage, request as plainRequest } from "node:http";
import { request as tlsRequest } from "node:https";
import { Deadline } from "../../../client/waiting.ts";
import { ReconcileError } from "../../../runtime/outcome.ts";
import { parseJson, stringifyJson } from "../../../wire/json.ts";
import { plainJson } from "../../../wire/plain-json.ts";
import type { Hook } from "../declaration.ts";
import type { HookProgram } from "./program.ts";

export interface CallerOptions {
  readonly maxBytes: number;
  /** Takes the place of each URL's scheme, host and port. */
  readonly origin?: URL;
  /** So does the address of this. */
  readonly program?: HookProgram;
}

const EXCERPT = 200;

/** Posts requests to hooks. Each call is bounded in time and size, and follows no redirect. */
export class Caller {
  readonly #options: CallerOptions;

  constructor(options: CallerOptions) {
    this.#options = options;
  }

  /** Resolves to the answer as plain JSON. */
  async call(hook: Hook, request: object, signal: AbortSignal): Promise<unknown> {
    const { origin, program, maxBytes } = this.#options;
    const send = async (to: URL | undefined): Promise<unknown> => {
      const url = new URL(to ?? hook.url);
      url.pathname = hook.url.pathname;
      url.search = hook.url.search;
      return decode(hook, await post(hook, url, stringifyJson(request), maxBytes, signal));
    };
    return program ? program.use(send, signal) : send(origin);
  }
}

export function hookError(reason: string, { name }: Pick<Hook, "name">, problem: string): ReconcileError {
  return new ReconcileError(reason, `The ${name} hook ${problem}`);
}

async function post(
  hook: Hook,
  url: URL,
  body: string,
  maxBytes: number,
  signal: AbortSignal,
): Promise<string> {
  const late = new AbortController();
  const deadline = new Deadline(hook.timeout, () => late.abort());
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const headers = { "content-type": "application/json", "content-length": Buffer.byteLength(body) };
      // A kept connection that the hook has just closed would fail a call for no reason.
      const options = { method: "POST", headers, agent: false, ca: hook.ca };
      const send = url.protocol === "https:" ? tlsRequest : plainRequest;
      send(url, { ...options, signal: AbortSignal.any([signal, late.signal]) }, resolve)
        .on("error", reject)
        .end(body);
    });
    if (response.statusCode !== 200) {
      const said = excerpt((await read(response, 4 * EXCERPT)).text);
      throw hookError("HookFailed", hook, `answered ${response.statusCode}${said ? `: ${said}` : "."}`);
    }
    const { text, whole } = await read(response, maxBytes);
    if (whole) return text;
    const remedy = "Send less, or raise hooks.maxAnswerMiB in setpoint.yaml.";
    throw hookError("HookAnswerTooLarge", hook, `answered more than ${maxBytes / 2 ** 20} MiB. ${remedy}`);
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof ReconcileError) throw error;
    if (late.signal.aborted)
      throw hookError("HookTimedOut", hook, `did not answer within ${hook.timeout / 1000} s.`);
    // The URL may hold a password or a token, and tenants read the status.
    const { code = "no whole answer" } = error as NodeJS.ErrnoException;
    throw hookError(
      "HookUnreachable",
      hook,
      `at ${url.hostname} cannot be reached (${code}). ${remedyFor(code)}`,
    );
  } finally {
    deadline.cancel();
  }
}

function remedyFor(code: string): string {
  if (/^UNABLE_TO_|SELF_SIGNED/.test(code)) return "Give its authority as caBundle.inline.";
  if (code.includes("CERT")) return "Check its certificate.";
  if (code !== "ENOTFOUND" && code !== "EAI_AGAIN") return "Check that it runs.";
  return "Outside its cluster, set hooks.command in setpoint.yaml, or SETPOINT_HOOKS_URL.";
}

async function read(response: IncomingMessage, most: number): Promise<{ text: string; whole: boolean }> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > most) break;
  }
  return { text: new TextDecoder().decode(Buffer.concat(chunks)), whole: size <= most };
}

function excerpt(text: string): string {
  const line = text.replace(/[\s\p{Cc}]+/gu, " ").trim();
  return line.length > EXCERPT ? `${line.slice(0, EXCERPT)}…` : line;
}

function decode(hook: Hook, text: string): unknown {
  try {
    return plainJson(parseJson(text), "the answer");
  } catch (error) {
    // Broken JSON may hold a Secret that nobody has seen yet, so none of it is quoted.
    const problem =
      error instanceof SyntaxError
        ? `answered ${text.length} characters that are not JSON.`
        : "answered JSON that is nested too deeply, or holds a number that is too large.";
    throw hookError("HookAnswerInvalid", hook, problem);
  }
}
