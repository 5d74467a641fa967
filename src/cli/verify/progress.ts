import { say } from "../terminal.ts";

const WIDTH = 24;
const CLEAR = "\r\u001b[K";

/** A bar on a terminal. Anywhere else, a line for each tenth of the trials. */
export class Progress {
  readonly #began = performance.now();
  #drawn = false;
  #tenths = -1;

  readonly say = (line: string): void => {
    this.clear();
    say(line);
  };

  readonly count = (done: number, total: number): void => {
    const part = total === 0 ? 1 : done / total;
    const text = `${done} of ${total} trials, ${Math.round((performance.now() - this.#began) / 1000)} s`;
    if (process.stderr.isTTY) {
      process.stderr.write(`${CLEAR}[${"#".repeat(Math.floor(part * WIDTH)).padEnd(WIDTH, ".")}] ${text}`);
      this.#drawn = true;
    } else if (Math.floor(part * 10) > this.#tenths) {
      this.#tenths = Math.floor(part * 10);
      say(text);
    }
  };

  clear(): void {
    if (this.#drawn) process.stderr.write(CLEAR);
    this.#drawn = false;
  }
}
