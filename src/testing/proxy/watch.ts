import type { Readable } from "node:stream";
import { isRecord, type UnknownObject } from "../../wire/object.ts";
import type { Reply } from "./reply.ts";
import { matches, type ProxiedEvent, type ProxiedRequest } from "./request.ts";
import type { ActiveRule, Interruption, Rules } from "./rules.ts";

const NEWLINE = 0x0a;

/** Passes one watch on, event by event. */
export class WatchRelay {
  readonly request: ProxiedRequest;
  readonly #reply: Reply;
  readonly #rules: Rules;
  /** Only rules older than the watch may act on it after a number of events. */
  readonly #planned: readonly ActiveRule<"interrupt">[];
  #initial: boolean;
  #passed = 0;
  #over = false;

  constructor(request: ProxiedRequest, reply: Reply, rules: Rules) {
    this.request = request;
    this.#reply = reply;
    this.#rules = rules;
    this.#planned = rules.of("interrupt").filter((rule) => matches(rule.match, request));
    this.#initial = request.query.sendInitialEvents === "true";
  }

  get open(): boolean {
    return !this.#over && this.#reply.open;
  }

  /** Acts at once, ahead of any events that are being held. */
  interrupt(interruption: Interruption): void {
    if (interruption.how === "inject") void this.#reply.write(Buffer.from(`${interruption.line}\n`));
    if (interruption.how === "inject" && !interruption.thenEnd) return;
    this.#over = true;
    void (interruption.how === "cut" ? this.#reply.cut() : this.#reply.end());
  }

  async relay(upstream: Readable): Promise<void> {
    this.#interruptIfDue();
    // The server ends a watch that is read slowly, so held events wait here and not in the socket.
    let queue = Promise.resolve();
    let rest: Buffer = Buffer.alloc(0);
    let broken = false;
    let failure: { error: unknown } | undefined;
    try {
      for await (const chunk of upstream as AsyncIterable<Buffer>) {
        rest = Buffer.concat([rest, chunk]);
        for (let end = rest.indexOf(NEWLINE); end >= 0; end = rest.indexOf(NEWLINE)) {
          const line = rest.subarray(0, end + 1);
          rest = rest.subarray(end + 1);
          queue = queue
            .then(() => this.#pass(line))
            .catch((error: unknown) => {
              failure ??= { error };
              this.interrupt({ how: "cut" });
            });
        }
      }
    } catch {
      broken = true;
    }
    await queue;
    if (failure) throw failure.error;
    await this.#reply.write(rest);
    this.interrupt({ how: broken ? "cut" : "end" });
  }

  async #pass(line: Buffer): Promise<void> {
    if (!this.open) return;
    const event = this.#read(line);
    if (event) {
      if (this.#rules.takeEvent("dropEvents", this.request, event)) return;
      const hold = this.#rules.takeEvent("holdEvents", this.request, event);
      if (hold) await Promise.race([hold.released, this.#reply.closed]);
    }
    if (!this.open) return;
    const split = this.#rules.take("splitChunks", this.request);
    this.#reply.chunkSize = split?.fault.bytes ?? Number.POSITIVE_INFINITY;
    await this.#reply.write(line);
    this.#passed++;
    this.#interruptIfDue();
  }

  #read(line: Buffer): ProxiedEvent | undefined {
    let parsed: unknown;
    try {
      parsed = JSON.parse(line.toString());
    } catch {
      return undefined;
    }
    if (!isRecord(parsed) || !isRecord(parsed.object)) return undefined;
    const event = {
      type: String(parsed.type),
      object: parsed.object as UnknownObject,
      initial: this.#initial,
    };
    if (event.type === "BOOKMARK" && event.object.metadata?.annotations?.["k8s.io/initial-events-end"])
      this.#initial = false;
    return event;
  }

  #interruptIfDue(): void {
    for (const rule of this.#planned) {
      const due = (rule.match.afterEvents ?? 0) === this.#passed;
      if (due && this.open && rule.take(this.request)) this.interrupt(rule.fault);
    }
  }
}
