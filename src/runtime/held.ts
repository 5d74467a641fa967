import { messageOf } from "../wire/errors.ts";
import type { Logger } from "./log.ts";

/** What one object's reconciles keep open between them, such as connections to its application. */
export class Held {
  readonly #things = new Map<string, Partial<Disposable>>();
  readonly #asked = new Set<string>();
  readonly #log: Logger;

  constructor(log: Logger) {
    this.#log = log;
  }

  get<T extends object>(key: string, make: () => T): T {
    this.#asked.add(key);
    if (!this.#things.has(key)) this.#things.set(key, make());
    return this.#things.get(key) as T;
  }

  /** Disposes of what was not asked for since the last sweep. */
  sweep(): void {
    for (const [key, thing] of this.#things) {
      if (this.#asked.has(key)) continue;
      this.#things.delete(key);
      try {
        thing[Symbol.dispose]?.();
      } catch (error) {
        this.#log.warn("Could not dispose of what ctx.hold kept", { error: messageOf(error) });
      }
    }
    this.#asked.clear();
  }

  close(): void {
    this.#asked.clear();
    this.sweep();
  }
}
