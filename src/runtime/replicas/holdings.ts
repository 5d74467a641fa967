import type { KeyFilter, Permit, Workload } from "./authority.ts";
import { numbersIn, type Shares, shareOf, sharesFrom } from "./shares.ts";
import type { Term } from "./term.ts";

/** How long a reconcile under way may go on once its share is to move. */
const DRAIN = 1000;

/** One stretch of holding one share. */
class Holding implements Permit {
  stage: "loading" | "working" | "draining" | "gone" = "loading";
  readonly #term: Term;

  constructor(term: Term) {
    this.#term = term;
  }

  isValid(): boolean {
    return this.stage !== "gone" && this.#term.isValid();
  }
}

/** The shares that a replica has to itself during one term, from loading their objects to letting them go. */
export class Holdings {
  readonly #held = new Map<number, Holding>();
  readonly #term: Term;
  readonly #workload: Workload;
  readonly #onChange: () => void;

  constructor(term: Term, workload: Workload, onChange: () => void) {
    this.#term = term;
    this.#workload = workload;
    this.#onChange = onChange;
  }

  /** Those that no other replica may take yet. */
  get shares(): Shares {
    return sharesFrom(this.#held.keys());
  }

  count(stage: Holding["stage"]): number {
    return [...this.#held.values()].filter((holding) => holding.stage === stage).length;
  }

  caches(key: string): boolean {
    return this.#held.has(shareOf(key));
  }

  permitFor(key: string): Permit | undefined {
    const holding = this.#held.get(shareOf(key));
    return holding?.stage === "working" && holding.isValid() ? holding : undefined;
  }

  /** Starts work on shares that nobody else claims, once the caches have their objects. */
  async gain(shares: Shares): Promise<void> {
    const gained = new Map(numbersIn(shares).map((share) => [share, new Holding(this.#term)]));
    if (gained.size === 0) return;
    for (const [share, holding] of gained) this.#held.set(share, holding);
    await this.#workload.catchUp(this.#term.signal);
    if (!this.#term.isValid()) return;
    for (const [share, holding] of gained) {
      if (holding.stage === "loading") holding.stage = "working";
      else gained.delete(share);
    }
    this.#workload.begin(among(gained));
    this.#onChange();
  }

  /** Stops work on shares, and lets them go once their reconciles have ended. */
  async lose(shares: Shares): Promise<void> {
    const numbers = new Set(numbersIn(shares));
    const lost = new Map(
      [...this.#held].filter(([share, { stage }]) => numbers.has(share) && stage !== "draining"),
    );
    if (lost.size === 0) return;
    for (const holding of lost.values()) holding.stage = "draining";
    await this.#workload.end(among(lost), DRAIN);
    this.#drop(lost);
  }

  /** Aborts all work at once. */
  async abandon(): Promise<void> {
    for (const holding of this.#held.values()) holding.stage = "gone";
    await this.#workload.end(() => true, 0);
    this.#drop(this.#held);
  }

  #drop(holdings: ReadonlyMap<number, Holding>): void {
    for (const [share, holding] of holdings) {
      holding.stage = "gone";
      this.#held.delete(share);
    }
    this.#workload.evict();
    this.#onChange();
  }
}

function among(shares: ReadonlyMap<number, unknown>): KeyFilter {
  return (key) => shares.has(shareOf(key));
}
