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

type Result = Readonly<Record<string, unknown>>;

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
  /** The outcome of a loop's item whose text runs over several lines, until its result comes. */
  let unfinished: string | undefined;
  for (const line of stdout.split("\n")) {
    const banner = BANNER.exec(line)?.[1];
    const word = RESULT.exec(line)?.[1] ?? unfinished;
    if (banner !== undefined) {
      task = banner.endsWith("*") ? banner.slice(0, banner.lastIndexOf("]")) : banner;
      [taskStart, inRecap, unfinished] = [results.length, false, undefined];
    } else if (line.startsWith("PLAY RECAP *")) {
      [counts, inRecap, unfinished] = [undefined, true, undefined];
    } else if (word) {
      const result = resultIn(line);
      unfinished = !result && (unfinished || line.includes("(item=")) ? word : undefined;
      if (unfinished) continue;
      const read = taskResult(task ?? "", word, result ?? {}, EXCEPTION.exec(previous)?.[1]);
      results.push(read);
      const isRequeue = read.outcome !== "failed" && Object.keys(result ?? {}).join() === "changed,period";
      if (isRequeue) requeueAfter = textOf(result?.period);
    } else if (line === "...ignoring") {
      for (; taskStart < results.length; taskStart++) {
        const result = results[taskStart];
        if (result?.outcome === "failed") result.outcome = "ignored";
      }
    } else if (inRecap && line.includes(" ok=")) {
      counts = withHost(counts, line);
    }
    previous = line;
  }
  return { results, lastTask: task, counts, requeueAfter };
}

function taskResult(task: string, word: string, result: Result, exception: string | undefined): TaskResult {
  const outcome = word === "ok" || word === "changed" ? word : "failed";
  const more = outcome === "failed" ? [result.stderr, result.module_stderr, exception] : [];
  const detail = [result.msg, ...more].filter(Boolean).map(textOf).join("\n") || undefined;
  return { task, outcome, message: messageIn(result, exception), detail };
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

function resultIn(line: string): Result | undefined {
  let at = line.length;
  for (let tries = 0; tries < MAX_ARROWS && at > 0; tries++) {
    at = line.lastIndexOf(" => {", at - 1);
    const result = at < 0 ? undefined : parsed(line.slice(at + 4));
    if (result) return result;
  }
  return undefined;
}

function parsed(text: string): Result | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isRecord(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** A result's command line, output and loop item are left out, since a role may put any secret there. */
function messageIn(result: Result, exception?: string): string | undefined {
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

/** kubernetes.core quotes the server's whole Status: as JSON, or as Python bytes, whose escapes would hide a secret. */
function withServersWords(message: string): string {
  const start = message.search(/b['"]\{/);
  if (start < 0) {
    const at = message.indexOf('{"');
    const status = at < 0 ? undefined : parsed(message.slice(at, message.lastIndexOf("}") + 1));
    return status?.kind === "Status" && typeof status.message === "string"
      ? message.slice(0, at) + status.message
      : message;
  }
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
  // ansible-core 2.19 changed these words.
  const [, file, line] =
    /^The error appears to be in '(.*)': line (\d+)/m.exec(error) ??
    /^Origin: (.*?):(\d+)/m.exec(error) ??
    [];
  const cause = /^Syntax Error while loading YAML\.\n(.*)/m.exec(error)?.[1] ?? error;
  return `${file ? `${redact(file)}:${line}: ` : ""}${gist(cause)}`;
}
