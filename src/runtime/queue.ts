/** "fresh" is a change that someone is waiting on; "backlog" is what was found at start-up, and periodic work. */
export type Priority = "fresh" | "backlog";

/** The backlog gets one turn in this many, so that constant change cannot starve it. */
const BACKLOG_TURN = 10;
/** The longest delay that setTimeout takes. */
const MAX_DELAY = 2 ** 31 - 1;

/** A first-in, first-out set of keys, with the time at which each joined. */
class Lane {
  readonly since = new Map<string, number>();
  // A fresh iterator would step over every deleted entry again.
  readonly #cursor = this.since.entries();

  shift(): [key: string, since: number] {
    const entry = this.#cursor.next().value as [string, number];
    this.since.delete(entry[0]);
    return entry;
  }
}

/** Runs keys with bounded concurrency: each queued once, never twice at a time, and again if added mid-run. */
export class WorkQueue {
  readonly #lanes = { fresh: new Lane(), backlog: new Lane() };
  readonly #running = new Map<string, { again?: Priority; readonly since: number }>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #concurrency: number;
  readonly #work: (key: string, waited: number) => Promise<void>;
  #idlers: (() => void)[] = [];
  #state: "held" | "open" | "closed" = "held";
  #turn = 0;
  #scheduled = false;
  #added = 0;

  /** `work` must not reject. Nothing runs before `open`. */
  constructor(concurrency: number, work: (key: string, waited: number) => Promise<void>) {
    this.#concurrency = concurrency;
    this.#work = work;
  }

  get isIdle(): boolean {
    return this.#running.size === 0 && this.#depth === 0;
  }

  /** How often a key has joined the queue. */
  get added(): number {
    return this.#added;
  }

  /** For how many milliseconds each running key has run, longest first. */
  get ages(): number[] {
    const now = performance.now();
    return [...this.#running.values()].map(({ since }) => now - since);
  }

  depthOf(priority: Priority): number {
    return this.#lanes[priority].since.size;
  }

  add(key: string, priority: Priority = "fresh"): void {
    if (this.#state === "closed") return;
    const running = this.#running.get(key);
    const { fresh, backlog } = this.#lanes;
    if (running) {
      running.again = running.again === "fresh" ? "fresh" : priority;
    } else if (!fresh.since.has(key)) {
      if (!backlog.since.has(key)) this.#added++;
      const since = backlog.since.get(key) ?? performance.now();
      if (priority === "fresh") backlog.since.delete(key);
      this.#lanes[priority].since.set(key, since);
      this.#schedule();
    }
  }

  /** Calls `due` after the delay, unless the key runs before then. */
  after(key: string, delay: number, due: () => void): void {
    if (this.#state === "closed") return;
    this.cancelTimer(key);
    const fire = (): void => {
      this.#timers.delete(key);
      due();
    };
    this.#timers.set(key, setTimeout(fire, Math.min(delay, MAX_DELAY)));
  }

  cancelTimer(key: string): void {
    clearTimeout(this.#timers.get(key));
    this.#timers.delete(key);
  }

  open(): void {
    if (this.#state === "held") this.#state = "open";
    this.#schedule();
  }

  /** Drops all that waits. What is running goes on. */
  close(): void {
    this.#state = "closed";
    for (const key of this.#timers.keys()) this.cancelTimer(key);
    for (const lane of Object.values(this.#lanes)) lane.since.clear();
    this.#schedule();
  }

  /** Resolves when nothing runs or is queued. Timers do not count. */
  idle(): Promise<void> {
    return this.isIdle ? Promise.resolve() : new Promise((resolve) => this.#idlers.push(resolve));
  }

  get #depth(): number {
    return this.#lanes.fresh.since.size + this.#lanes.backlog.since.size;
  }

  // Starting later lets the cache take a whole batch of events first.
  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    queueMicrotask(() => {
      this.#scheduled = false;
      while (this.#state === "open" && this.#depth > 0 && this.#running.size < this.#concurrency)
        this.#startNext();
      if (!this.isIdle) return;
      for (const resolve of this.#idlers) resolve();
      this.#idlers = [];
    });
  }

  #startNext(): void {
    const { fresh, backlog } = this.#lanes;
    const contested = fresh.since.size > 0 && backlog.since.size > 0;
    const backlogNext = contested ? ++this.#turn % BACKLOG_TURN === 0 : fresh.since.size === 0;
    const [key, queuedAt] = (backlogNext ? backlog : fresh).shift();
    const running: { again?: Priority; since: number } = { since: performance.now() };
    this.#running.set(key, running);
    this.cancelTimer(key);
    void this.#work(key, running.since - queuedAt).then(() => {
      this.#running.delete(key);
      if (running.again) this.add(key, running.again);
      this.#schedule();
    });
  }
}
