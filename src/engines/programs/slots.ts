/** A cap on how many jobs run at once. Urgent ones go first, but the others still get one turn in ten. */
export class Slots {
  #free: number;
  #turn = 0;
  readonly #urgent = new Set<() => void>();
  readonly #ordinary = new Set<() => void>();

  constructor(count: number) {
    this.#free = count;
  }

  /** Waits for a slot, and resolves to what gives it back. */
  async take(urgent: boolean, signal?: AbortSignal): Promise<() => void> {
    signal?.throwIfAborted();
    if (this.#free > 0) this.#free--;
    else await this.#wait(urgent ? this.#urgent : this.#ordinary, signal);
    let held = true;
    return () => {
      if (held) this.#pass();
      held = false;
    };
  }

  #wait(line: Set<() => void>, signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        line.delete(enter);
        reject(signal?.reason);
      };
      const enter = (): void => {
        line.delete(enter);
        signal?.removeEventListener("abort", leave);
        resolve();
      };
      line.add(enter);
      signal?.addEventListener("abort", leave, { once: true });
    });
  }

  #pass(): void {
    const [urgent] = this.#urgent;
    const [ordinary] = this.#ordinary;
    const next = ++this.#turn % 10 === 0 ? (ordinary ?? urgent) : (urgent ?? ordinary);
    if (next) next();
    else this.#free++;
  }
}
