import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { encodingOf } from "../../wire/text.ts";
import { listAt, textAt } from "../fields.ts";

/** An event holds at most a request and its response. */
const MAX_LINE_MIB = 32;
const NOT_A_LOG = "give the API server's audit log, which has one JSON event a line";

/** Hands over each event of an audit log, which may be gzipped. Resolves to a note of any lines that it could not read. */
export async function readEvents(
  bytes: AsyncIterable<Uint8Array>,
  source: string,
  onEvent: (event: unknown) => void,
): Promise<string | undefined> {
  let [number, events, unread, firstUnread] = [0, 0, 0, 0];
  const take = (line: string): void => {
    number++;
    if (!line.trim()) return;
    const found = eventsIn(line.trim());
    for (const event of found) onEvent(event);
    events += found.length;
    if (found.length > 0) return;
    firstUnread ||= number;
    if (++unread > 100 && events === 0)
      throw new SetpointError(`${source} holds no audit events: ${NOT_A_LOG}.`);
  };
  let rest = "";
  try {
    for await (const text of textOf(bytes)) {
      const lines = text.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      lines.forEach(take);
      if (rest.length > MAX_LINE_MIB * 2 ** 20)
        throw new SetpointError(
          `${source}:${number + 1}: the line is longer than ${MAX_LINE_MIB} MiB: ${NOT_A_LOG}.`,
        );
    }
  } catch (error) {
    if (error instanceof SetpointError) throw error;
    throw new SetpointError(`Cannot read ${source} (${messageOf(error)}): check the file.`);
  }
  take(rest);
  if (events === 0) throw new SetpointError(`${source} holds no audit events: ${NOT_A_LOG}.`);
  if (unread === 0) return undefined;
  const which =
    unread > 1 ? `this line and ${unread - 1} more are no audit events` : "this line is no audit event";
  return `${source}:${firstUnread}: ${which}, so a request may be missing.`;
}

/** The webhook backend sends events in lists. */
function eventsIn(line: string): readonly unknown[] {
  let value: unknown;
  try {
    value = JSON.parse(line);
  } catch {
    return [];
  }
  const events = textAt(value, "kind") === "EventList" ? listAt(value, "items") : [value];
  return events.filter((event) => textAt(event, "verb") && textAt(event, "requestURI"));
}

async function* textOf(input: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const [head, bytes] = await withHead(input);
  if (head[0] === 0x1f && head[1] === 0x8b) {
    // A failure reaches the reader through the stream that it reads.
    yield* textOf(pipeline(Readable.from(bytes), createGunzip(), () => {}));
    return;
  }
  const decoder = new TextDecoder(encodingOf(head));
  for await (const chunk of bytes) yield decoder.decode(chunk, { stream: true });
  yield decoder.decode();
}

/** At least the first two bytes, and then all of them again. */
async function withHead(input: AsyncIterable<Uint8Array>): Promise<[Uint8Array, AsyncIterable<Uint8Array>]> {
  const iterator = input[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  while (head.length < 2) {
    const next = await iterator.next();
    if (next.done) break;
    head = Buffer.concat([head, next.value]);
  }
  async function* all(): AsyncGenerator<Uint8Array> {
    yield head;
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  return [head, all()];
}
