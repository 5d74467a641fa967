// Reads what ansible-playbook's default callback prints at -v. Its exit code alone says whether it succeeded.
import { isRecord } from "../../wire/object.ts";
import { oneLine } from "../../wire/text.ts";

export interface Counts {
  readonly ok: number;
  readonly changed: number;
  readonly skipped: number;
  readonly failures: number;
}

export interface TaskResult {
  readonly task: string;
  readonly outcome: "ok" | "changed" | "failed" | "ignored";
  /** Why it failed, for the status. It may hold secrets. */
  readonly message?: string;
  /** All that it said, for the debug log. */
  readonly detail?: string;
}

export interface Output {
  readonly results: readonly TaskResult[];
  /** The last task to start. */
  readonly lastTask?: string;
  /** Absent if the playbook did not reach its end, or matched no host. */
  readonly counts?: Counts;
  /** What operator_sdk.util.requeue_after asked for. */
  readonly requeueAfter?: string;
}

const BANNER = /^(?:TASK|RUNNING HANDLER) \[(.*)/s;
const EXCEPTION = /^An exception occurred during task execution\. .*? The error was: (.*)/;
const RESULT = /^(ok|changed|fatal|failed): \[/;
/** A loop's item is printed before the result, and may hold the same arrow. */
const MAX_ARROWS = 8;

export function readOutput(stdout: string): Output {
  const results: { -readonly [Key in keyof TaskResult]: TaskResult[Key] }[] = [];
  let task: string | undefined;
  let taskStart = 0;
  let counts: Counts | undefined;
  let requeueAfter: string | undefined;
  let inRecap = false;
  let previous = "";
  for (const line of stdout.split("\n")) {
    const banner = BANNER.exec(line)?.[1];
    const word = RESULT.exec(line)?.[1];
    if (banner !== undefined) {
      task = banner.endsWith("*") ? banner.slice(0, banner.lastIndexOf("]")) : banner;
      [taskStart, inRecap] = [results.length, false];
    } else if (word) {
      const result = resultIn(line);
      const outcome = word === "ok" || word === "changed" ? word : "failed";
      const exception = EXCEPTION.exec(previous)?.[1];
      const texts = [
        result.msg,
        ...(outcome === "failed" ? [result.stderr, result.module_stderr, exception] : []),
      ];
      const detail = texts.filter(Boolean).map(textOf).join("\n") || undefined;
      results.push({ task: task ?? "", outcome, message: messageIn(result, exception), detail });
      const isRequeue = outcome !== "failed" && Object.keys(result).join() === "changed,period";
      if (isRequeue) requeueAfter = String(result.period);
    } else if (line === "...ignoring") {
      for (; taskStart < results.length; taskStart++) {
        const result = results[taskStart];
        if (result?.outcome === "failed") result.outcome = "ignored";
      }
    } else if (line.startsWith("PLAY RECAP *")) {
      [counts, inRecap] = [undefined, true];
    } else if (inRecap && line.includes(" ok=")) {
      counts = withHost(counts, line);
    }
    previous = line;
  }
  return { results, lastTask: task, counts, requeueAfter };
}

function withHost(counts: Counts | undefined, line: string): Counts {
  const count = (name: string): number => Number(new RegExp(` ${name}=(\\d+)`).exec(line)?.[1] ?? 0);
  return {
    ok: (counts?.ok ?? 0) + count("ok"),
    changed: (counts?.changed ?? 0) + count("changed"),
    skipped: (counts?.skipped ?? 0) + count("skipped"),
    failures: (counts?.failures ?? 0) + count("failed") + count("unreachable"),
  };
}

function resultIn(line: string): Readonly<Record<string, unknown>> {
  let at = line.length;
  for (let tries = 0; tries < MAX_ARROWS && at > 0; tries++) {
    at = line.lastIndexOf(" => {", at - 1);
    const result = at < 0 ? undefined : parsed(line.slice(at + 4));
    if (result) return result;
  }
  return {};
}

function parsed(text: string): Readonly<Record<string, unknown>> | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isRecord(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** A result's command line, output and loop item are left out, since a role may put any secret there. */
function messageIn(result: Readonly<Record<string, unknown>>, exception?: string): string | undefined {
  const { msg, censored, rc, module_stderr: trace } = result;
  if (censored !== undefined) return "Its output is hidden by no_log.";
  if (msg === undefined) return exception === undefined ? undefined : crash(exception);
  if (typeof msg !== "string") return JSON.stringify(msg);
  if (typeof trace === "string" && msg.startsWith("MODULE FAILURE")) return crash(trace);
  if (typeof rc === "number" && rc !== 0) return `Its command ended with the code ${rc}.`;
  return withServersWords(msg);
}

function crash(trace: string): string {
  const error = /^[\w.]+(?=:|$)/.exec(trace.trim().split("\n").at(-1) ?? "")?.[0];
  return `It crashed${error ? ` with ${error}` : ""}; the debug log has more.`;
}

function textOf(said: unknown): string {
  return typeof said === "string" ? withServersWords(said) : JSON.stringify(said);
}

/** kubernetes.core quotes the server's Status as Python bytes, whose escapes would hide a secret from redaction. */
function withServersWords(message: string): string {
  const start = message.search(/b['"]\{/);
  if (start < 0) return message;
  const bytes = message
    .slice(start + 2, message.lastIndexOf("}") + 1)
    .replace(/\\(?:x([\da-f]{2})|(.))/g, (_, hex?: string, plain = "") =>
      hex ? String.fromCharCode(Number.parseInt(hex, 16)) : plain,
    );
  const words = parsed(Buffer.from(bytes, "latin1").toString())?.message;
  return message.slice(0, start) + (typeof words === "string" ? words : "(bytes left out)");
}

/** Why a run failed, fit for a status. Text is cut only after `redact`, which cannot know half a secret. */
export function failureOf({ results }: Output, stderr: string, redact: (text: string) => string): string {
  // Later lines quote source and rendered templates, in fragments.
  const gist = (text: string): string => oneLine(redact(text).trim().split("\n", 1)[0] ?? "", 1000);
  const failure = results.findLast(({ outcome }) => outcome === "failed");
  const error = /^(?:ERROR!|\[ERROR\]:) (.*)/ms.exec(stderr)?.[1];
  if (failure && (error === undefined || failure === results.at(-1)))
    return `The task "${gist(failure.task)}" failed: ${gist(failure.message ?? "") || "it gave no message."}`;
  if (error === undefined) {
    return `ansible-playbook failed: ${gist(redact(stderr).trim().split("\n").at(-1) ?? "") || "it gave no reason."}`;
  }
  const [, file, line] = /^The error appears to be in '(.*)': line (\d+)/m.exec(error) ?? [];
  return `${file ? `${redact(file)}:${line}: ` : ""}${gist(error)}`;
}
