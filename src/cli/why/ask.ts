import { addAbortSignal } from "node:stream";
import type { ReconcileRecord } from "../../runtime/record.ts";
import type { Answer, Question } from "../../runtime/seeing/why-server.ts";
import { SetpointError } from "../../wire/errors.ts";
import { parseJson } from "../../wire/json.ts";
import type { Source } from "./sources.ts";

const PATIENCE = 5000;
const MAX_ANSWER = 4 * 2 ** 20;

/** A record, and who kept it. */
export type SignedRecord = Pick<Answer, "operator" | "replica"> & ReconcileRecord;

/** The stream is never half closed, since a forwarded port cannot be. */
export async function ask(source: Source, question: Question): Promise<Answer> {
  const signal = AbortSignal.timeout(PATIENCE);
  let received = "";
  try {
    const stream = addAbortSignal(signal, await source.open(signal)).setEncoding("utf8");
    stream.write(`${JSON.stringify(question)}\n`);
    for await (const text of stream) {
      received += text as string;
      if (received.endsWith("\n") || received.length > MAX_ANSWER) break;
    }
  } catch (error) {
    throw signal.aborted ? new SetpointError(`no answer in ${PATIENCE / 1000} s`) : error;
  }
  const answer = answerIn(received);
  if (answer) return { ...answer, replica: source.replica ?? answer.replica };
  throw new SetpointError("what answered is not an operator's --why-address");
}

function answerIn(text: string): Answer | undefined {
  try {
    const answer = parseJson(text) as Answer;
    const whole = ({ startedAt, causes, reads, writes, effects }: ReconcileRecord): boolean =>
      typeof startedAt === "string" && [causes, reads, writes, effects].every(Array.isArray);
    return typeof answer.operator === "string" && answer.records.every(whole) ? answer : undefined;
  } catch {
    return undefined;
  }
}

/** The records of all replicas, oldest first, by each one's own clock. */
export function merged(answers: readonly Answer[]): SignedRecord[] {
  return answers
    .flatMap(({ operator, replica, records }) => records.map((record) => ({ operator, replica, ...record })))
    .sort((a, b) => Date.parse(a.startedAt) - Date.parse(b.startedAt));
}
