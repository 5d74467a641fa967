import { STATUS_CODES } from "node:http";
import type { Status } from "../../client/errors.ts";
import { SetpointError } from "../../wire/errors.ts";
import type { UnknownObject } from "../../wire/object.ts";
import { matches, type ProxiedEvent } from "./request.ts";
import type { EventMatch, FaultRule, Interruption, Refusal, RuleMatch, Rules, WatchMatch } from "./rules.ts";
import type { WatchRelay } from "./watch.ts";

/** A made-up failure. What is left out of the Status is filled in as the server would. */
export interface Failure extends Status {
  /** The `Retry-After` header, in seconds. */
  readonly retryAfter?: number;
  /** Sent in place of a Status: text as it is, anything else as JSON. */
  readonly body?: unknown;
}

/** How far a cut reaches. */
export interface CutOptions {
  /** Reset the whole TCP connection, and not only this request's stream. */
  readonly connection?: boolean;
}

/** Faults in single requests and watches. A rule acts once, unless `times` or its comment says otherwise. */
export interface FaultRules {
  /** Answers in the server's place. */
  refuse(match: RuleMatch, failure: number | Failure): FaultRule;
  /** Answers a request for a later page of a list with 410 Expired. */
  expireContinue(match?: RuleMatch): FaultRule;
  /** Cuts the request before the server sees it. */
  reset(match: RuleMatch, options?: CutOptions): FaultRule;
  /** Lets the request land, and cuts it before any of the reply. */
  loseReply(match: RuleMatch, options?: CutOptions): FaultRule;
  /** Cuts a reply, other than a watch, partway through its body. */
  cutReply(match: RuleMatch, afterBytes: number): FaultRule;
  /** Keeps the request from the server until the rule is released. */
  holdRequest(match: RuleMatch): FaultRule;
  /** Lets the request land, and keeps the reply until the rule is released. */
  holdReply(match: RuleMatch): FaultRule;
  /** Adds a `Warning` header. */
  warn(match: RuleMatch, text: string): FaultRule;
  /** Changes the query that the server sees, for instance to serve an old resourceVersion. */
  rewriteQuery(
    match: RuleMatch,
    rewrite: (query: Readonly<Record<string, string>>) => Readonly<Record<string, string | undefined>>,
  ): FaultRule;
  /** Changes the body of a reply other than a watch. */
  rewriteReply<T = UnknownObject>(match: RuleMatch, rewrite: (body: T) => unknown): FaultRule;
  /** Sends replies and events in pieces of this many bytes, until released. */
  splitChunks(match: RuleMatch, bytes: number): FaultRule;
  /** Holds each watch at its first matching event, and so all after it, until released. */
  holdEvents(match: EventMatch): FaultRule;
  /** Loses changes until released. Initial events, bookmarks and errors pass unless `event` picks them. */
  dropEvents(match: EventMatch): FaultRule;
  /** Ends watches cleanly, as the server does at its timeout. */
  endWatches(match?: WatchMatch): FaultRule;
  /** Breaks watches off. */
  cutWatches(match?: WatchMatch): FaultRule;
  /** Sends an `ERROR` event, and ends the watch. */
  failWatches(match: WatchMatch, failure: number | Status): FaultRule;
  /** Puts a line of any text into watches, which then go on. */
  injectLine(match: WatchMatch, line: string): FaultRule;
}

const REASONS: Readonly<Record<number, string>> = {
  410: "Expired",
  422: "Invalid",
  500: "InternalError",
  504: "Timeout",
};
const ALWAYS = Number.POSITIVE_INFINITY;

export function faultRules(rules: Rules, watches: ReadonlySet<WatchRelay>): FaultRules {
  const interrupt = (match: WatchMatch, interruption: Interruption): FaultRule => {
    const now = match.afterEvents === undefined;
    const open = now ? [...watches].filter((watch) => watch.open && matches(match, watch.request)) : [];
    const rule = rules.add(
      "interrupt",
      { ...match, times: match.times ?? Math.max(open.length, 1) },
      interruption,
    );
    for (const watch of open) if (rule.take(watch.request)) watch.interrupt(interruption);
    return rule;
  };
  return {
    refuse: (match, failure) => rules.add("refuse", match, refusalOf(failure)),
    expireContinue: (match = {}) =>
      rules.add(
        "refuse",
        { ...match, where: (request) => request.query.continue && (!match.where || match.where(request)) },
        refusalOf({ code: 410, message: "The continue token is too old." }),
      ),
    reset: (match, { connection = false } = {}) => rules.add("reset", match, { connection }),
    loseReply: (match, { connection = false } = {}) => rules.add("loseReply", match, { connection }),
    cutReply: (match, afterBytes) =>
      rules.add("cutReply", match, { afterBytes: whole(afterBytes, 0, "byte count") }),
    holdRequest: (match) => rules.add("holdRequest", match, null),
    holdReply: (match) => rules.add("holdReply", match, null),
    warn: (match, text) => rules.add("warn", match, text.replace(/\p{Cc}/gu, " ")),
    rewriteQuery: (match, rewrite) => rules.add("rewriteQuery", match, rewrite),
    rewriteReply: (match, rewrite) => rules.add("rewriteReply", match, rewrite),
    splitChunks: (match, bytes) =>
      rules.add("splitChunks", { times: ALWAYS, ...match }, { bytes: whole(bytes, 1, "chunk size") }),
    holdEvents: (match) => rules.add("holdEvents", { times: ALWAYS, ...match }, null),
    dropEvents: (match) => rules.add("dropEvents", { times: ALWAYS, event: isChange, ...match }, null),
    endWatches: (match = {}) => interrupt(match, { how: "end" }),
    cutWatches: (match = {}) => interrupt(match, { how: "cut" }),
    failWatches: (match, failure) => {
      const line = JSON.stringify({
        type: "ERROR",
        object: statusOf(typeof failure === "number" ? { code: failure } : failure),
      });
      return interrupt(match, { how: "inject", line, thenEnd: true });
    },
    injectLine: (match, line) => interrupt(match, { how: "inject", line, thenEnd: false }),
  };
}

function isChange({ type, initial }: ProxiedEvent): boolean {
  return !initial && type !== "BOOKMARK" && type !== "ERROR";
}

function whole(value: number, least: number, what: string, most = Number.POSITIVE_INFINITY): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  throw new SetpointError(
    `${value} is not a ${what}: give a whole number from ${least}${Number.isFinite(most) ? ` to ${most}` : ""}.`,
  );
}

function statusOf(status: Status): object {
  const reason = REASONS[status.code] ?? STATUS_CODES[status.code]?.replace(/\W/g, "");
  const message = `The fault proxy answered ${status.code}.`;
  return { kind: "Status", apiVersion: "v1", metadata: {}, status: "Failure", reason, message, ...status };
}

function refusalOf(failure: number | Failure): Refusal {
  const { retryAfter, body, ...status }: Failure = typeof failure === "number" ? { code: failure } : failure;
  const headers = {
    "content-type": typeof body === "string" ? "text/plain; charset=utf-8" : "application/json",
    ...(retryAfter !== undefined && { "retry-after": String(retryAfter) }),
  };
  const text = typeof body === "string" ? body : JSON.stringify(body ?? statusOf(status));
  return { code: whole(status.code, 200, "status code", 599), headers, body: text };
}
