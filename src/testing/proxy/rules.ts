import { gate } from "../gate.ts";
import { eventually, type WaitOptions } from "../wait.ts";
import { type Match, matches, type ProxiedEvent, type ProxiedRequest } from "./request.ts";

/** Which requests a rule acts on, and how many. */
export interface RuleMatch extends Match {
  /** Let this many matches pass first. */
  readonly skip?: number;
  /** How often to act; `Infinity` for always. Each rule states its default. */
  readonly times?: number;
}

/** Which watch events a rule acts on. `namespace` and `name` are those of the event's object. */
export interface EventMatch extends RuleMatch {
  event?(event: ProxiedEvent): unknown;
}

/** Which watches a rule acts on, and when. */
export interface WatchMatch extends RuleMatch {
  /**
   * Act on a watch that opens later, once it has passed on this many events. Without it, the rule acts
   * on every matching watch that is open now, or else on the next to open.
   */
  readonly afterEvents?: number;
}

/** A fault that is in place. */
export interface FaultRule {
  /** The request, each time that the rule acted. */
  readonly hits: readonly ProxiedRequest[];
  /** Waits until the rule has acted `count` times (once by default), and gives that request. */
  fired(count?: number, options?: WaitOptions): Promise<ProxiedRequest>;
  /** Ends the rule, and lets go whatever it holds. */
  release(): void;
}

export interface Refusal {
  readonly code: number;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string;
}

export type Interruption =
  | { readonly how: "end" | "cut" }
  | { readonly how: "inject"; readonly line: string; readonly thenEnd: boolean };

/** What each type of rule needs to know. */
export interface Faults {
  holdRequest: null;
  reset: { readonly connection: boolean };
  refuse: Refusal;
  rewriteQuery: (query: Readonly<Record<string, string>>) => Readonly<Record<string, string | undefined>>;
  holdReply: null;
  loseReply: { readonly connection: boolean };
  cutReply: { readonly afterBytes: number };
  rewriteReply: (body: never) => unknown;
  warn: string;
  splitChunks: { readonly bytes: number };
  holdEvents: null;
  dropEvents: null;
  interrupt: Interruption;
}

export class ActiveRule<Type extends keyof Faults = keyof Faults> implements FaultRule {
  readonly hits: ProxiedRequest[] = [];
  readonly type: Type;
  readonly match: EventMatch & WatchMatch;
  readonly fault: Faults[Type];
  readonly #release = gate();
  #skip: number;
  #left: number;

  constructor(type: Type, match: EventMatch & WatchMatch, fault: Faults[Type]) {
    this.type = type;
    this.match = match;
    this.fault = fault;
    this.#skip = match.skip ?? 0;
    this.#left = match.times ?? 1;
  }

  get released(): Promise<void> {
    return this.#release.opened;
  }

  get spent(): boolean {
    return this.#left <= 0;
  }

  /** Counts one match, and says whether the rule acts on it. */
  take(request: ProxiedRequest): boolean {
    if (this.spent || this.#skip-- > 0) return false;
    this.#left--;
    this.hits.push(request);
    return true;
  }

  fired(count = 1, options?: WaitOptions): Promise<ProxiedRequest> {
    return eventually(() => {
      const hit = this.hits[count - 1];
      if (hit) return hit;
      const { kind, ...rest } = this.match;
      const shown = JSON.stringify({ resource: kind?.plural, ...rest });
      throw new Error(
        `The proxy's ${this.type} rule for ${shown} acted ${this.hits.length} of ${count} times.`,
      );
    }, options);
  }

  release(): void {
    this.#left = 0;
    this.#release.open();
  }
}

export class Rules {
  #rules: ActiveRule[] = [];

  add<Type extends keyof Faults>(
    type: Type,
    match: EventMatch & WatchMatch,
    fault: Faults[Type],
  ): ActiveRule<Type> {
    const rule = new ActiveRule(type, match, fault);
    this.#rules.push(rule);
    return rule;
  }

  /** The rules of a type that can still act, oldest first. */
  of<Type extends keyof Faults>(type: Type): ActiveRule<Type>[] {
    return this.#rules.filter((rule): rule is ActiveRule<Type> => rule.type === type && !rule.spent);
  }

  /** The oldest rule of a type that acts on the request. Younger ones wait for a later request. */
  take<Type extends keyof Faults>(type: Type, request: ProxiedRequest): ActiveRule<Type> | undefined {
    return this.of(type).find((rule) => matches(rule.match, request) && rule.take(request));
  }

  /** The oldest rule of a type that acts on an event of the watch. */
  takeEvent<Type extends keyof Faults>(
    type: Type,
    watch: ProxiedRequest,
    event: ProxiedEvent,
  ): ActiveRule<Type> | undefined {
    const { name, namespace = watch.namespace } = event.object.metadata ?? {};
    const subject = { ...watch, name, namespace };
    return this.of(type).find(
      (rule) =>
        matches(rule.match, subject) && (!rule.match.event || rule.match.event(event)) && rule.take(watch),
    );
  }

  clear(): void {
    for (const rule of this.#rules) rule.release();
    this.#rules = [];
  }
}
