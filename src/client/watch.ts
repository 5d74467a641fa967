import type { Kind } from "../schema/kind.ts";
import { parseJson } from "../wire/json.ts";
import { isRecord } from "../wire/object.ts";
import type { Call, WatchEvent, WatchOptions } from "./api.ts";
import { ConnectionError, isApiError } from "./errors.ts";
import { LineBuffer } from "./lines.ts";
import { selectorQuery, withQuery } from "./paths.ts";
import { describe, watchRefusal } from "./refusals.ts";
import { type AnyObject, accept, asObject } from "./replies.ts";
import type { Scope } from "./scope.ts";
import type { Sender, Stream } from "./sender.ts";
import type { Timing } from "./waiting.ts";

const MAX_EVENT_MIB = 32;

export interface Watch {
  /** Its path has no query yet. */
  readonly call: Call & { readonly kind: Kind };
  readonly options: WatchOptions & { onOpen?(): void };
  onEvent(event: WatchEvent<AnyObject>): void;
}

export async function watch(sender: Sender, scope: Scope, watched: Watch): Promise<void> {
  const { call, options } = watched;
  const { resourceVersion, sendInitialEvents = false, signal } = options;
  const path = withQuery(call.path, {
    watch: "true",
    allowWatchBookmarks: "true",
    ...selectorQuery(options),
    resourceVersion: resourceVersion || undefined,
    ...(sendInitialEvents && { sendInitialEvents: "true", resourceVersionMatch: "NotOlderThan" }),
  });
  const lines = new LineBuffer();
  let leftEarly = false;

  const stream = (multiplexed: boolean): Stream => {
    const { seconds, ...deadlines } = watchTimes(sender.timing, multiplexed, sendInitialEvents);
    const data = (chunk: Buffer, wanted: () => boolean): boolean => {
      for (const line of lines.push(chunk)) {
        if (!wanted()) return false;
        if (!line.trim()) continue;
        const event = parseEvent(line, call);
        watched.onEvent(event);
        // From here on, quiet would be normal, and only a short watch can tell quiet from dead.
        leftEarly = !multiplexed && event.type === "BOOKMARK" && event.initialEventsEnd;
        if (leftEarly) return true;
      }
      if (lines.size > MAX_EVENT_MIB * 2 ** 20) throw badEvent(call, `is over ${MAX_EVENT_MIB} MiB`);
      return false;
    };
    const sink = { open: () => options.onOpen?.(), data };
    return { ...deadlines, path: `${path}&timeoutSeconds=${seconds}`, sink };
  };

  const headers = { accept: accept(call.metadataOnly) };
  await sender.send(scope, { call: { ...call, path }, headers, signal, stream });
  if (lines.size > 0 && !leftEarly) throw badEvent(call, "was cut short");
}

export function cannotStreamLists(error: unknown): boolean {
  return isApiError(error, 500) && error.message.includes("RequestWatchProgress");
}

/** HTTP/1.1 has no PING. There the server is asked to end the watch soon, and that is its sign of life. */
export function watchTimes(
  { watchMs, silenceMs }: Timing,
  multiplexed: boolean,
  streamingList: boolean,
): { seconds: number; quietMs: number; totalMs: number } {
  const long = watchMs * (1 + Math.random());
  const short = silenceMs * (0.45 + Math.random() * 0.25);
  const seconds = Math.max(
    1,
    Math.floor((multiplexed || streamingList ? long : Math.min(long, short)) / 1000),
  );
  const totalMs = seconds * 1000 + silenceMs / 2;
  // A deadline that is restarted can fire up to one tick early, so this one stays clear of the total.
  return { seconds, quietMs: multiplexed ? totalMs * 1.2 : silenceMs, totalMs };
}

function parseEvent(line: string, call: Watch["call"]): WatchEvent<AnyObject> {
  let event: unknown;
  try {
    event = parseJson(line);
  } catch {
    throw badEvent(call, "is not JSON");
  }
  const { type, object: sent } = isRecord(event) ? event : ({} as Record<string, unknown>);
  if (type === "ERROR" && isRecord(sent)) throw watchRefusal(sent);
  const object = asObject(sent, call.kind, call.metadataOnly);
  if (object && (type === "ADDED" || type === "MODIFIED" || type === "DELETED")) return { type, object };
  if (type !== "BOOKMARK" || !object?.metadata.resourceVersion) throw badEvent(call, "is not a watch event");
  const { resourceVersion, annotations } = object.metadata;
  return { type, resourceVersion, initialEventsEnd: annotations?.["k8s.io/initial-events-end"] === "true" };
}

function badEvent(call: Call, problem: string): ConnectionError {
  return new ConnectionError(
    `A line in the answer to ${describe(call)} ${problem}: watch again, and check any proxy before the server.`,
  );
}
